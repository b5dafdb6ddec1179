"""Between a run's checkpoints and its ONNX file."""

from typing import Any

import jax
import numpy as np

from qw_jax.control.export import controller_onnx, file_bytes, stored_weights
from qw_jax.control.network import prefixed, within
from qw_jax.control.onnx_graph import Arrays
from qw_jax.control.selector import Selector, Survey
from qw_jax.errors import InputError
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
    recipe: Recipe,
    robot: Robot,
    weights: Arrays,
    log_std: Any,
    steps: int,
    survey: Survey | None = None,
    inherited_steps: int = 0,
) -> bytes:
    """With a selector, `weights` and `log_std` have each gait's under its name.

    `steps` is the whole count, and `inherited_steps` the part of it that came with --init-from.
    """
    controller = make_controller(recipe, robot)
    selector = Selector(controller, survey) if survey else None
    about = {
        "robot": robot.name,
        "config": config.as_data(recipe),
        "steps_trained": steps,
        "steps_inherited": inherited_steps,
        "action_log_std": log_std,
        "mjcf": robot.xml,
    }
    return file_bytes(controller_onnx(controller, weights, about | survey_as_data(selector), selector))


def check_exportable(recipe: Recipe, robot: Robot) -> None:
    """Export the untrained controller, so that one which has no ONNX form is refused before its training."""
    controller, key = make_controller(recipe, robot), jax.random.PRNGKey(0)
    shapes = jax.eval_shape(controller.actor.init, key)
    shapes |= jax.eval_shape(controller.encoder.init, key) if controller.encoder else {}
    survey = None
    if settings := recipe.controller.selector:
        selector, gaits = Selector(controller), recipe.controller.gaits
        shapes = prefixed(dict.fromkeys(gaits, shapes) | {"selector": jax.eval_shape(selector.network.init, key)})
        table = np.ones((settings.speeds, len(selector.choices)))
        hand_over = np.zeros((len(gaits), len(gaits))) if settings.learned else None
        survey = Survey(table, table, table, table, table > 0, hand_over)
    weights = {name: np.zeros(array.shape, array.dtype) for name, array in shapes.items()}
    policy_bytes(recipe, robot, weights, [], 0, survey)


def export_checkpoint(run: RunFolder) -> bytes:
    """The controller of a run's newest checkpoint."""
    run.check_unedited()
    return export_state(run, checkpoints_of(run.path).newest())


def export_state(run: RunFolder, arrays: Arrays | None) -> bytes:
    """The controller of a train state, given as a checkpoint's arrays. A state machine trains nothing and has none."""
    recipe, robot = run.recipe(), run.robot()
    if arrays is None and (stages.last_iterations(recipe) or not run.survey_file.exists()):
        raise InputError(f"{run.path} has no checkpoint yet; go on with `qw train --resume` and that folder.")
    controller, key = make_controller(recipe, robot), jax.random.PRNGKey(0)

    def stored(part: str, name: str, network: Any) -> Arrays:
        return arranged(arrays or {}, {part: {name: jax.eval_shape(network.init, key)}})[part][name]

    iterations = int(arrays["iteration"]) if arrays else 0
    earlier = {name: open_policy(run.stage(name).path).controller.metadata for name in stages.earlier_stages(recipe)}
    if recipe.controller.selector:
        weights, survey = frozen_stages(run)
        weights |= prefixed({"selector": stored("params", "actor", Selector(controller).network)} if arrays else {})
        log_std: Any = {name: about["action_log_std"] for name, about in earlier.items()}
        steps = iterations * stages.selector_ppo(recipe).steps_per_iteration * recipe.controller.steps_per_choice
    else:
        assert arrays
        weights, survey, log_std = stored("params", "actor", controller.actor), None, arrays["params-log_std"]
        weights |= stored("encoder", "weights", controller.encoder) if controller.encoder else {}
        steps = iterations * recipe.ppo.steps_per_iteration

    # Every stage starts from the same --init-from policy, whose steps count once.
    inherited = max((about.get("steps_inherited", 0) for about in earlier.values()), default=0)
    if run.initial_policy_file.exists():
        inherited = open_policy(run.initial_policy_file).steps_trained
    steps += sum(about["steps_trained"] - about.get("steps_inherited", 0) for about in earlier.values())
    return policy_bytes(recipe, robot, weights, log_std, inherited + steps, survey, inherited)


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
