"""Starting a run from a policy that is trained already."""

import numpy as np

from qw_jax.control.network import within
from qw_jax.errors import InputError
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.learn.checkpoints import Arrays
from qw_jax.runs.policy import StoredPolicy
from qw_jax.runs.recipe import Recipe

# The controller's settings that decide the size or the meaning of its weights: by their value, or by being on.
SHAPING = (
    "hidden",
    "sets_gains",
    "switches",
    "gyro",
    "impatience",
    "history",
    "encoder",
    "expert_speeds_m_s",
    "observations",
)
SWITCHED = {"gait": "a gait clock", "gaits": "a gait clock", "dial": "a dial", "alarm": "an alarm"}


def check_same_form(name: str, source: Recipe, recipe: Recipe) -> None:
    """Refuse weights of `source`, which `name` describes, if they would not fit `recipe`."""
    theirs, ours = source.controller, recipe.controller
    for setting in SHAPING:
        if getattr(theirs, setting) != getattr(ours, setting):
            raise InputError(
                f"{name} has controller.{setting} = {getattr(theirs, setting)} and this run {getattr(ours, setting)}; "
                f"start from it with its own recipe, '{source.recipe}'."
            )
    for setting, part in SWITCHED.items():
        if bool(getattr(theirs, setting)) != bool(getattr(ours, setting)):
            raise InputError(f"Only one of {name} and this run has {part}; use '{source.recipe}'.")
    if recipe.ppo.symmetry and not source.ppo.symmetry:
        raise InputError(f"{name} is not left-right symmetric; start from it with --ppo.symmetry false.")


def trained_actor(policy: StoredPolicy, recipe: Recipe) -> tuple[Arrays, np.ndarray]:
    """A policy's weights and log standard deviation, for `recipe` to start from.

    Of several gaits it gives the one of the same name, and for a new gait the one with the nearest swing share.
    """
    theirs, ours = policy.recipe.controller, recipe.controller
    check_same_form(policy.name, policy.recipe, recipe)
    weights, log_std = stored_weights(policy.file), policy.controller.metadata["action_log_std"]
    if theirs.selector:
        ((name, gait),) = ours.gaits.items()
        apart = {n: abs(np.mean(g.swing_share) - np.mean(gait.swing_share)) for n, g in theirs.gaits.items()}
        name = name if name in apart else min(apart, key=apart.__getitem__)
        weights, log_std = within(weights, name), log_std[name]
    return weights, np.array(log_std, np.float32)
