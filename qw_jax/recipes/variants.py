"""Other controllers made from a multi-gait policy's parts, with no training. Each is an ONNX file's bytes."""

from dataclasses import replace
from typing import Any

import numpy as np

from qw_jax.control.export import stored_weights
from qw_jax.control.network import within
from qw_jax.control.selector import Survey
from qw_jax.control.settings import SelectorSettings
from qw_jax.errors import InputError, unknown
from qw_jax.recipes.exporting import policy_bytes
from qw_jax.recipes.freezing import survey_from_data
from qw_jax.recipes.policy import Policy
from qw_jax.recipes.stages import gait_stage


def _selector(policy: Policy) -> SelectorSettings:
    if not policy.recipe.controller.selector:
        raise InputError(f"{policy.name} has no selector; name a policy of the recipe 'multigait'.")
    return policy.recipe.controller.selector


def single_gait(policy: Policy, name: str) -> bytes:
    _selector(policy)
    if name not in policy.recipe.controller.gaits:
        raise unknown(f"gait in {policy.name}", name, policy.recipe.controller.gaits)
    weights, log_std = within(stored_weights(policy.file), name), policy.controller.metadata["action_log_std"][name]
    steps = policy.steps_trained
    return policy_bytes(gait_stage(policy.recipe, name), policy.robot, weights, log_std, steps, inherited_steps=steps)


def _with_selector(policy: Policy, name: str, survey: Survey, **changes: Any) -> bytes:
    recipe, about = policy.recipe, policy.controller.metadata
    controller = replace(recipe.controller, selector=replace(_selector(policy), **changes))
    changed = replace(recipe, recipe=name, controller=controller)
    weights = stored_weights(policy.file)
    return policy_bytes(changed, policy.robot, weights, about["action_log_std"], policy.steps_trained, survey)


def state_machine(policy: Policy, frequencies: int = 2) -> bytes:
    """Speed thresholds in the selector's place, over some of the frequencies that it was surveyed at."""
    surveyed, gaits = _selector(policy).frequencies, len(policy.recipe.controller.gaits)
    if frequencies < 2 or (surveyed - 1) % (frequencies - 1):
        raise InputError(f"{policy.name} was surveyed at {surveyed} frequencies, which do not hold {frequencies}.")
    kept = np.arange(gaits * surveyed).reshape(gaits, -1)[:, :: (surveyed - 1) // (frequencies - 1)].ravel()
    survey = Survey(*(values[:, kept] for values in survey_from_data(policy.controller.metadata).tables))
    return _with_selector(policy, "fsm", survey, learned=False, frequencies=frequencies)


def blended(policy: Policy, seconds: float) -> bytes:
    _selector(policy)
    return _with_selector(policy, policy.recipe.recipe, survey_from_data(policy.controller.metadata), blend_s=seconds)
