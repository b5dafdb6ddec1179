"""Making the folders of new runs."""

from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils

from qw_jax.errors import InputError
from qw_jax.learn import devices
from qw_jax.learn.sweep import check_fits
from qw_jax.physics.engines import choose_engine
from qw_jax.physics.training_model import log_changes
from qw_jax.robots.robot import Robot, load_robot
from qw_jax.robots.springs import with_springs
from qw_jax.runs.exporting import policy_bytes
from qw_jax.runs.policy import StoredPolicy
from qw_jax.runs.recipe import Recipe
from qw_jax.runs.run_folder import RunFolder, claimed_folder
from qw_jax.runs.stages import Plan, Stage


def with_robot(recipe: Recipe) -> tuple[Recipe, Robot]:
    """A new recipe with its engine chosen, and its robot."""
    robot = with_springs(load_robot(recipe.robot), recipe.springs.stiffness_nm_rad, recipe.springs.preload_share)
    return replace(recipe, engine=choose_engine(recipe.engine, robot)), robot


def create_runs(recipe: Recipe, plan: Plan, out: Path | None, seeds: int, initial: StoredPolicy | None) -> Path:
    """Check everything that can be checked, and only then make the folder."""
    recipe, robot = with_robot(recipe)
    _check(stage := plan(recipe), plan, robot, initial)
    first = next((plan(earlier.recipe) for earlier in stage.needs.values()), stage)
    check_fits(first.learner(robot), seeds)
    policy_bytes(recipe, robot, stage.untrained(robot), 0)  # so that one with no ONNX form is refused now
    if out is None and jax.process_count() > 1:
        raise InputError("Several hosts need a folder that all of them can read; give it with --out.")

    refusal: Exception | None = None
    if devices.is_writer():
        try:
            with claimed_folder(out, Path(f"{Path(recipe.robot).stem}-{recipe.recipe}").name) as folder:
                for seed in range(recipe.seed, recipe.seed + seeds):
                    run = RunFolder(folder if seeds == 1 else folder / f"seed-{seed}")
                    _create(run, plan(replace(recipe, seed=seed)), plan, robot, initial)
            out = folder
            log_changes(robot)
        except (InputError, OSError) as error:
            refusal = error
    if jax.process_count() > 1 and multihost_utils.broadcast_one_to_all(np.array(refusal is not None)):
        refusal = refusal or InputError(f"The first host could not start a run in {out}; see its message.")
    if refusal:
        raise refusal
    assert out is not None
    return out


def _check(stage: Stage, plan: Plan, robot: Robot, initial: StoredPolicy | None) -> None:
    stage.check(robot, initial)
    for earlier in stage.needs.values():
        _check(plan(earlier.recipe), plan, robot, None if earlier.starts_from else initial)


def _create(run: RunFolder, stage: Stage, plan: Plan, robot: Robot, initial: StoredPolicy | None) -> None:
    for name, earlier in stage.needs.items():
        if not earlier.starts_from:
            _create(run.stage(name), plan(earlier.recipe), plan, robot, initial)
    stage.create(run, robot, initial)
