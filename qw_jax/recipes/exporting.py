"""Between a run's checkpoints and its ONNX file."""

from pathlib import Path

import jax
import numpy as np
import yaml

from qw_jax.control.controller import Controller
from qw_jax.control.export import controller_onnx, stored_weights
from qw_jax.control.flat import flat_form
from qw_jax.control.onnx_graph import Arrays
from qw_jax.errors import InputError
from qw_jax.files import write_whole
from qw_jax.learn.checkpoints import arranged
from qw_jax.learn.loop import checkpoints_of
from qw_jax.recipes import config
from qw_jax.recipes.assemble import make_controller
from qw_jax.recipes.policy import Policy
from qw_jax.recipes.recipe import Recipe
from qw_jax.recipes.run_folder import RunFolder
from qw_jax.sim.robot import Robot


def policy_bytes(recipe: Recipe, robot: Robot, weights: Arrays, log_std: np.ndarray, steps: int) -> bytes:
    about = {
        "robot": robot.name,
        "config": config.as_data(recipe),
        "steps_trained": steps,
        "action_log_std": log_std,
        "mjcf": robot.xml,
    }
    return controller_onnx(make_controller(recipe, robot), weights, about).SerializeToString()


def export_checkpoint(run: RunFolder, file: Path) -> Path:
    arrays, recipe, robot = checkpoints_of(run.path).newest(), run.recipe(), run.robot()
    if arrays is None:
        raise InputError(f"{run.path} has no checkpoint yet; go on with `qw train --resume {run.path}`.")
    weights = arranged(arrays, {"params": {"actor": _weight_shapes(make_controller(recipe, robot))}})["params"]["actor"]
    steps = int(arrays["iteration"]) * recipe.ppo.steps_per_iteration
    write_whole(file, policy_bytes(recipe, robot, weights, arrays["params-log_std"], steps))
    return file


def flat_files(policy: Policy) -> tuple[bytes, bytes]:
    """The ONNX and the YAML of a policy's flat form."""
    model, layout = flat_form(make_controller(policy.recipe, policy.robot), stored_weights(policy.file))
    return model.SerializeToString(), yaml.safe_dump(layout, sort_keys=False, default_flow_style=None).encode()


def trained_actor(policy: Policy, recipe: Recipe) -> tuple[Arrays, np.ndarray]:
    """A policy's weights and log standard deviation, for `recipe` to start from."""
    theirs, ours = policy.recipe.controller, recipe.controller
    for name in ("hidden", "sets_gains", "switches", "gyro", "impatience", "history"):
        if getattr(theirs, name) != getattr(ours, name):
            raise InputError(
                f"{policy.name} has controller.{name} = {getattr(theirs, name)} and this run {getattr(ours, name)}; "
                f"start from it with its own recipe, '{policy.recipe.recipe}'."
            )
    if bool(theirs.gait) != bool(ours.gait):
        raise InputError(f"Only one of {policy.name} and this run has a gait clock; use '{policy.recipe.recipe}'.")
    if recipe.ppo.symmetry and not policy.recipe.ppo.symmetry:
        raise InputError(f"{policy.name} is not left-right symmetric; start from it with --ppo.symmetry false.")
    return stored_weights(policy.file), np.array(policy.controller.metadata["action_log_std"], np.float32)


def _weight_shapes(controller: Controller) -> dict[str, jax.ShapeDtypeStruct]:
    return jax.eval_shape(controller.actor.init, jax.random.PRNGKey(0))
