"""Between a run's checkpoints and its ONNX file."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import yaml

from qw_jax.control.export import controller_onnx, file_bytes, stored_weights
from qw_jax.control.flat import flat_form
from qw_jax.control.network import prefixed, within
from qw_jax.control.onnx_graph import Arrays
from qw_jax.control.selector import Selector, Survey
from qw_jax.errors import InputError
from qw_jax.files import write_whole
from qw_jax.learn.checkpoints import arranged
from qw_jax.learn.loop import checkpoints_of
from qw_jax.recipes import config, stages
from qw_jax.recipes.assemble import make_controller
from qw_jax.recipes.freezing import frozen_stages, survey_as_data
from qw_jax.recipes.policy import Policy, open_policy
from qw_jax.recipes.recipe import Recipe
from qw_jax.recipes.run_folder import RunFolder
from qw_jax.sim.robot import Robot

SHAPING = ("hidden", "sets_gains", "switches", "gyro", "impatience", "history", "encoder", "expert_speeds_m_s")


def policy_bytes(
    recipe: Recipe, robot: Robot, weights: Arrays, log_std: Any, steps: int, survey: Survey | None = None
) -> bytes:
    """With a selector, `weights` and `log_std` have each gait's under its name."""
    controller = make_controller(recipe, robot)
    selector = Selector(controller, survey) if survey else None
    about = {
        "robot": robot.name,
        "config": config.as_data(recipe),
        "steps_trained": steps,
        "action_log_std": log_std,
        "mjcf": robot.xml,
    }
    return file_bytes(controller_onnx(controller, weights, about | survey_as_data(selector), selector))


def export_checkpoint(run: RunFolder, file: Path) -> Path:
    arrays, recipe, robot = checkpoints_of(run.path).newest(), run.recipe(), run.robot()
    if arrays is None and (stages.last_iterations(recipe) or not run.survey_file.exists()):
        raise InputError(f"{run.path} has no checkpoint yet; go on with `qw train --resume {run.path}`.")
    controller, key = make_controller(recipe, robot), jax.random.PRNGKey(0)

    def stored(part: str, name: str, network: Any) -> Arrays:
        return arranged(arrays or {}, {part: {name: jax.eval_shape(network.init, key)}})[part][name]

    iterations = int(arrays["iteration"]) if arrays else 0
    if recipe.controller.selector:
        weights, survey = frozen_stages(run)
        weights |= prefixed({"selector": stored("params", "actor", Selector(controller).network)} if arrays else {})
        gaits = {name: open_policy(run.stage(name).path).controller.metadata for name in recipe.controller.gaits}
        log_std: Any = {name: about["action_log_std"] for name, about in gaits.items()}
        steps = iterations * stages.selector_ppo(recipe).steps_per_iteration * recipe.controller.steps_per_choice
        steps += sum(about["steps_trained"] for about in gaits.values())
    else:
        assert arrays
        weights, survey, log_std = stored("params", "actor", controller.actor), None, arrays["params-log_std"]
        weights |= stored("encoder", "weights", controller.encoder) if controller.encoder else {}
        steps = iterations * recipe.ppo.steps_per_iteration
    write_whole(file, policy_bytes(recipe, robot, weights, log_std, steps, survey))
    return file


def flat_files(policy: Policy) -> tuple[bytes, bytes]:
    """The ONNX and the YAML of a policy's flat form."""
    model, layout = flat_form(make_controller(policy.recipe, policy.robot), stored_weights(policy.file))
    return model.SerializeToString(), yaml.safe_dump(layout, sort_keys=False, default_flow_style=None).encode()


def trained_actor(policy: Policy, recipe: Recipe) -> tuple[Arrays, np.ndarray]:
    """A policy's weights and log standard deviation, for `recipe` to start from.

    Of several gaits it gives the one of the same name, and for a new gait the one with the nearest swing share.
    """
    theirs, ours = policy.recipe.controller, recipe.controller
    for name in SHAPING:
        if getattr(theirs, name) != getattr(ours, name):
            raise InputError(
                f"{policy.name} has controller.{name} = {getattr(theirs, name)} and this run {getattr(ours, name)}; "
                f"start from it with its own recipe, '{policy.recipe.recipe}'."
            )
    for name, part in {"gait": "a gait clock", "gaits": "a gait clock", "dial": "a dial"}.items():
        if bool(getattr(theirs, name)) != bool(getattr(ours, name)):
            raise InputError(f"Only one of {policy.name} and this run has {part}; use '{policy.recipe.recipe}'.")
    if recipe.ppo.symmetry and not policy.recipe.ppo.symmetry:
        raise InputError(f"{policy.name} is not left-right symmetric; start from it with --ppo.symmetry false.")
    weights, log_std = stored_weights(policy.file), policy.controller.metadata["action_log_std"]
    if theirs.selector:
        ((name, gait),) = ours.gaits.items()
        apart = {n: abs(np.mean(g.swing_share) - np.mean(gait.swing_share)) for n, g in theirs.gaits.items()}
        name = name if name in apart else min(apart, key=apart.__getitem__)
        weights, log_std = within(weights, name), log_std[name]
    return weights, np.array(log_std, np.float32)
