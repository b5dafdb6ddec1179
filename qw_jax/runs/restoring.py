"""A checkpoint's arrays as today's train state, whichever release wrote them."""

import re
from typing import Any

import jax
import numpy as np

from qw_jax.learn.checkpoints import Arrays, arranged, leaf_name, named
from qw_jax.learn.folding import Folding
from qw_jax.learn.ppo import PPO, TrainState

# From the names of formats 1 and 2 to today's, in this order.
RENAMED = (
    (r"^robots-episode-selection-", "robots-episode-carry-selection-"),
    (r"^robots-episode-(episode-)?", "envs-state-"),
    (r"^robots-", "envs-"),
    (r"-carry-aim$", "-carry-command"),
    (r"-state-mapped$", "-state-extras-mapped"),
    (r"-state-ball_n_s$", "-state-world-terrain-ball_n_s"),
)
# What those formats stored only where a recipe used it, or not at all, and the value that leaves it without effect.
NEUTRAL = {"envs-state-gain_factor": 1, "envs-state-torque_nm": 0, "envs-state-encoder_offset_rad": 0}
HISTORY = "envs-state-carry-history"


def restored(arrays: Arrays, ppo: PPO, like: TrainState) -> TrainState:
    if "robots-key" in arrays:
        arrays = upgraded_envs(_with_folded_moments(arrays, ppo), like)
    return arranged(arrays, like)


def upgraded_envs(arrays: Arrays, like: Any) -> Arrays:
    for old, new in RENAMED:
        arrays = {re.sub(old, new, name): x for name, x in arrays.items()}
    wanted = {leaf_name(path): leaf for path, leaf in jax.tree.leaves_with_path(like)}
    neutral = {name: np.full(wanted[name].shape, value, np.float32) for name, value in NEUTRAL.items()}
    if HISTORY in wanted and HISTORY in arrays:  # it now has room for one more reading, which the next step drops
        room = max(0, wanted[HISTORY].shape[1] - arrays[HISTORY].shape[1])
        arrays[HISTORY] = np.pad(arrays[HISTORY], [(0, 0), (0, room)])
    return neutral | arrays


def _with_folded_moments(arrays: Arrays, ppo: PPO) -> Arrays:
    """Up to format 2, the optimisers kept their moments in the shape of the whole weights, and under their names."""
    owners: dict[tuple[str, str], Folding] = dict(
        zip([("optimiser-actor-", ""), ("optimiser-critic-", "")], ppo.foldings, strict=True)
    )
    if ppo.estimator:
        owners |= {("encoder-optimiser-", name): folding for name, folding in ppo.estimator.foldings.items()}
    folded: dict[str, Any] = {}
    for (owner, network), folding in owners.items():
        prefix = f"{network}/" if network else ""
        for first in (name for name in arrays if name.startswith(owner) and name.endswith(f"-{prefix}kernel_0")):
            moment = first.removesuffix(f"-{prefix}kernel_0")
            weights: dict[str, Any] = {name.removeprefix(f"{moment}-{prefix}"): x for name, x in arrays.items()}
            layers = folding.fold(weights, squares=moment.endswith("-nu"))
            folded[f"{moment}-{network}" if network else moment] = layers
    return arrays | named(folded)
