"""A checkpoint's arrays as today's train state, whichever release wrote them."""

from typing import Any

from qw_jax.learn.checkpoints import Arrays, arranged, named
from qw_jax.learn.folding import Folding
from qw_jax.learn.ppo import PPO, TrainState


def restored(arrays: Arrays, ppo: PPO, like: TrainState) -> TrainState:
    return arranged(_with_folded_moments(arrays, ppo), like)


def _with_folded_moments(arrays: Arrays, ppo: PPO) -> Arrays:
    """Up to format 2, the optimisers kept their moments in the shape of the whole weights, and under their names."""
    owners: dict[tuple[str, str], Folding] = dict(
        zip([("optimiser-actor-", ""), ("optimiser-critic-", "")], ppo.foldings, strict=True)
    )
    if ppo.estimation:
        owners |= {("encoder-optimiser-", name): folding for name, folding in ppo.estimation.foldings.items()}
    folded: dict[str, Any] = {}
    for (owner, network), folding in owners.items():
        prefix = f"{network}/" if network else ""
        for first in (name for name in arrays if name.startswith(owner) and name.endswith(f"-{prefix}kernel_0")):
            moment = first.removesuffix(f"-{prefix}kernel_0")
            weights: dict[str, Any] = {name.removeprefix(f"{moment}-{prefix}"): x for name, x in arrays.items()}
            layers = folding.fold(weights, squares=moment.endswith("-nu"))
            folded[f"{moment}-{network}" if network else moment] = layers
    return arrays | named(folded)
