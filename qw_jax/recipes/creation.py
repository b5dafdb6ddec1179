"""Making the folders of new runs."""

from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils

from qw_jax.errors import InputError
from qw_jax.files import write_whole
from qw_jax.learn import devices
from qw_jax.learn.sweep import check_fits
from qw_jax.recipes.assemble import make_learner
from qw_jax.recipes.checks import check_recipe
from qw_jax.recipes.exporting import check_exportable, trained_actor
from qw_jax.recipes.policy import Policy, open_policy
from qw_jax.recipes.recipe import Recipe
from qw_jax.recipes.run_folder import RunFolder, claimed_folder
from qw_jax.recipes.stages import earlier_stages
from qw_jax.recipes.variants import single_gait
from qw_jax.sim.engines import choose_engine
from qw_jax.sim.robot import Robot, load_robot
from qw_jax.sim.springs import with_springs
from qw_jax.sim.training_model import log_changes


def create_runs(recipe: Recipe, out: Path | None, seeds: int, init_from: str | Path | None) -> Path:
    """Check everything that can be checked, and only then make the folder."""
    robot = with_springs(load_robot(recipe.robot), recipe.springs.stiffness_nm_rad, recipe.springs.preload_share)
    recipe = replace(recipe, engine=choose_engine(recipe.engine, robot))
    check_recipe(recipe, robot)
    initial, first_stages = open_policy(init_from) if init_from else None, earlier_stages(recipe) or {"": recipe}
    check_fits(make_learner(next(iter(first_stages.values())), robot), recipe.engine, seeds)
    if initial:
        for stage in first_stages.values():
            trained_actor(initial, stage)
    finished = _finished_gaits(recipe, robot, initial)
    check_exportable(recipe, robot)
    if out is None and jax.process_count() > 1:
        raise InputError("Several hosts need a folder that all of them can read; give it with --out.")

    refusal: Exception | None = None
    if devices.is_writer():
        try:
            with claimed_folder(out, Path(f"{Path(recipe.robot).stem}-{recipe.recipe}").name) as folder:
                for seed in range(recipe.seed, recipe.seed + seeds):
                    run = RunFolder(folder if seeds == 1 else folder / f"seed-{seed}")
                    _create(run, replace(recipe, seed=seed), robot, initial.file if initial else None, finished)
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


def _finished_gaits(recipe: Recipe, robot: Robot, initial: Policy | None) -> dict[str, bytes]:
    """The gaits' policies, if they are not to be trained."""
    if recipe.choices.train_gaits or not recipe.controller.selector:
        return {}
    if initial is None:
        raise InputError("This run takes its gaits as they are; name a multi-gait policy with --init-from.")
    theirs = initial.recipe
    same_form = replace(recipe.controller, selector=theirs.controller.selector, gaits=theirs.controller.gaits)
    same_gaits = all(theirs.controller.gaits.get(name) == gait for name, gait in recipe.controller.gaits.items())
    if not same_gaits or same_form != theirs.controller or theirs.commands.limits != recipe.commands.limits:
        raise InputError(f"The gaits or commands of {initial.name} differ from this run's; set choices.train_gaits.")
    if initial.robot.name != robot.name:
        raise InputError(f"{initial.name} is for the {initial.robot.name}; give that --robot.")
    return {name: single_gait(initial, name) for name in recipe.controller.gaits}


def _create(run: RunFolder, recipe: Recipe, robot: Robot, initial: Path | None, finished: dict[str, bytes]) -> None:
    for name, stage in earlier_stages(recipe).items():
        if finished:
            write_whole(run.stage(name).policy_file, finished[name])
        run.stage(name).create(stage, robot, None if finished else initial)
    run.create(recipe, robot, None if recipe.controller.selector else initial)
