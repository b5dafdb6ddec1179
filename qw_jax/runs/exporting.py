"""From a run's checkpoints to its ONNX file."""

from qw_jax.errors import InputError
from qw_jax.exporter.policy_file import file_bytes, policy_onnx
from qw_jax.learn.checkpoints import Arrays
from qw_jax.learn.loop import checkpoints_of
from qw_jax.robots.robot import Robot
from qw_jax.runs import config
from qw_jax.runs.policy import finished_policy, open_file
from qw_jax.runs.recipe import Recipe
from qw_jax.runs.run_folder import RunFolder
from qw_jax.runs.stages import Plan, Trained


def policy_bytes(recipe: Recipe, robot: Robot, trained: Trained, steps: int, inherited_steps: int = 0) -> bytes:
    """`steps` is the whole count, and `inherited_steps` the part of it that came with --init-from."""
    about = {
        "robot": robot.name,
        "config": config.as_data(recipe),
        "steps_trained": steps,
        "steps_inherited": inherited_steps,
        "action_log_std": trained.log_std,
        "mjcf": robot.xml,
    }
    return file_bytes(policy_onnx(trained.policy, trained.weights, about))


def export_checkpoint(run: RunFolder, plan: Plan) -> bytes:
    """The controller of a run's newest checkpoint."""
    run.check_unedited()
    return export_state(run, plan, checkpoints_of(run.path).newest())


def export_state(run: RunFolder, plan: Plan, arrays: Arrays | None) -> bytes:
    """The controller of a train state, given as a checkpoint's arrays."""
    stage = plan(run.recipe())
    if arrays is None and stage.iterations:
        raise InputError(f"{run.path} has no checkpoint yet; go on with `qw train --resume` and that folder.")
    trained = stage.trained(run, arrays)

    # What --init-from brought counts once, however many stages started from it.
    earlier = [finished_policy(run.stage(name)).controller.metadata for name in stage.needs]
    inherited = min((about.get("steps_inherited", 0) for about in earlier), default=0)
    if run.initial_policy_file.exists():
        inherited = open_file(run.initial_policy_file).steps_trained
    steps = int(arrays["iteration"]) * stage.steps_per_iteration if arrays else 0
    steps += sum(about["steps_trained"] - about.get("steps_inherited", 0) for about in earlier)
    return policy_bytes(stage.recipe, run.robot(), trained, inherited + steps, inherited)
