"""Other controllers made from a multi-gait policy's parts, with no training. Each is an ONNX file's bytes."""

from dataclasses import replace
from typing import Any

import numpy as np

from qw_jax.control.network import within
from qw_jax.control.policy import Policy
from qw_jax.control.settings import SelectorSettings
from qw_jax.errors import InputError, unknown
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.learn.checkpoints import Arrays
from qw_jax.recipes.assemble import make_controller
from qw_jax.recipes.multigait.recipes import gait_stage
from qw_jax.recipes.multigait.selector import Selector, Survey
from qw_jax.runs.exporting import policy_bytes
from qw_jax.runs.policy import StoredPolicy
from qw_jax.runs.stages import Trained


def selector_of(policy: StoredPolicy) -> SelectorSettings:
    if not policy.recipe.controller.selector:
        raise InputError(f"{policy.name} has no selector; name a policy of the recipe 'multigait'.")
    return policy.recipe.controller.selector


def single_gait(policy: StoredPolicy, name: str) -> bytes:
    selector_of(policy)
    if name not in policy.recipe.controller.gaits:
        raise unknown(f"gait in {policy.name}", name, policy.recipe.controller.gaits)
    weights, log_std = within(stored_weights(policy.file), name), policy.controller.metadata["action_log_std"][name]
    recipe, steps = gait_stage(policy.recipe, name), policy.steps_trained
    trained = Trained(Policy(make_controller(recipe, policy.robot)), weights, log_std)
    return policy_bytes(recipe, policy.robot, trained, steps, inherited_steps=steps)


def variant(
    policy: StoredPolicy,
    name: str | None = None,
    survey: Survey | None = None,
    weights: Arrays | None = None,
    **changes: Any,
) -> bytes:
    """The policy with other selector settings, and perhaps another recipe's name, another survey or other weights."""
    recipe, about = policy.recipe, policy.controller.metadata
    controller = replace(recipe.controller, selector=replace(selector_of(policy), **changes))
    changed = replace(recipe, recipe=name or recipe.recipe, controller=controller)
    selector = Selector(make_controller(changed, policy.robot), survey or Survey.from_data(about))
    trained = Trained(selector, weights or stored_weights(policy.file), about["action_log_std"])
    return policy_bytes(changed, policy.robot, trained, policy.steps_trained)


def state_machine(policy: StoredPolicy, frequencies: int = 2) -> bytes:
    """Speed thresholds in the selector's place, over some of the frequencies that it was surveyed at."""
    surveyed, gaits = selector_of(policy).frequencies, len(policy.recipe.controller.gaits)
    if frequencies < 2 or (surveyed - 1) % (frequencies - 1):
        raise InputError(f"{policy.name} was surveyed at {surveyed} frequencies, which do not hold {frequencies}.")
    whole = Survey.from_data(policy.controller.metadata)
    columns = np.arange(whole.cost.shape[1]).reshape(gaits, surveyed, -1)
    kept = columns[:, :: (surveyed - 1) // (frequencies - 1)].ravel()
    survey = Survey._make([*(values[:, kept] for values in whole.tables), whole.hand_over])
    return variant(policy, "fsm", survey, learned=False, table=False, frequencies=frequencies)


def table(policy: StoredPolicy) -> bytes:
    """The survey's table of rewards in the selector's place."""
    return variant(policy, "table", learned=False, table=True)


def zeroed(policy: StoredPolicy) -> bytes:
    """With every weight of the selector's network at zero, which shows what the network adds."""
    weights = {name: x * (not name.startswith("selector/")) for name, x in stored_weights(policy.file).items()}
    return variant(policy, weights=weights)


def blended(policy: StoredPolicy, seconds: float) -> bytes:
    return variant(policy, blend_s=seconds)
