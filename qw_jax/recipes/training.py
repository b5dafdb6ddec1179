"""Starting and resuming runs."""

import contextlib
import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils

from qw_jax.errors import InputError
from qw_jax.learn import devices, loop
from qw_jax.learn.checkpoints import Arrays, arranged
from qw_jax.learn.sweep import Sweep, check_fits
from qw_jax.recipes.assemble import make_learner
from qw_jax.recipes.exporting import export_checkpoint, trained_actor
from qw_jax.recipes.policy import open_policy
from qw_jax.recipes.recipe import Recipe
from qw_jax.recipes.run_folder import RunFolder, claim_folder
from qw_jax.sim.engines import choose_engine
from qw_jax.sim.robot import load_robot

log = logging.getLogger(__name__)


def create_runs(recipe: Recipe, out: Path | None, seeds: int, init_from: str | Path | None) -> Path:
    """Check everything that can be checked, and only then make the folder."""
    recipe, robot = replace(recipe, engine=choose_engine(recipe.engine)), load_robot(recipe.robot)
    check_fits(make_learner(recipe, robot), recipe.engine, seeds)
    initial = open_policy(init_from) if init_from else None
    if initial:
        trained_actor(initial, recipe)
    if out is None and jax.process_count() > 1:
        raise InputError("Several hosts need a folder that all of them can read; give it with --out.")

    refusal = None
    if devices.is_writer():
        try:
            out = claim_folder(out, Path(f"{Path(recipe.robot).stem}-{recipe.recipe}").name)
            for seed in range(recipe.seed, recipe.seed + seeds):
                run = RunFolder(out if seeds == 1 else out / f"seed-{seed}")
                run.create(replace(recipe, seed=seed), robot, initial.file if initial else None)
        except InputError as error:
            refusal = error
    if jax.process_count() > 1 and multihost_utils.broadcast_one_to_all(np.array(refusal is not None)):
        refusal = refusal or InputError(f"The first host could not start a run in {out}; see its message.")
    if refusal:
        raise refusal
    assert out is not None
    return out


def finish_runs(runs: list[RunFolder], watch: loop.Watcher) -> None:
    """Train each run from its newest checkpoint to its end, and export it. Seeds of one recipe go together."""
    with contextlib.ExitStack() as locks:
        groups: dict[tuple[str, int], list[tuple[RunFolder, Arrays | None]]] = defaultdict(list)
        with_weights = []
        for run in runs:
            if devices.is_writer():
                locks.enter_context(run.locked())
            saved, recipe = loop.checkpoints_of(run.path).newest(), run.recipe()
            iteration = int(saved["iteration"]) if saved else 0
            if saved is None and run.policy_file.exists():
                continue  # finished, and its checkpoints were deleted
            with_weights.append(run)
            if iteration < recipe.iterations:
                groups[repr(replace(recipe, seed=0)), iteration].append((run, saved))
        for (_, iteration), group in groups.items():
            _train_together([run for run, _ in group], [saved for _, saved in group if saved], iteration, watch)
        for run in with_weights if devices.is_writer() else ():
            export_checkpoint(run, run.policy_file)


def _train_together(runs: list[RunFolder], saved: list[Arrays], iteration: int, watch: loop.Watcher) -> None:
    recipe, robot = runs[0].recipe(), runs[0].robot()
    sweep, engine = Sweep(make_learner(recipe, robot)), choose_engine(recipe.engine)
    check_fits(sweep.ppo, engine, len(runs))
    if devices.is_writer():
        log.info(
            "%s %s on the %s, with the %s engine on %s: %s steps of %s robots, in %s",
            f"Resuming at iteration {iteration}:" if saved else "Training",
            recipe.recipe,
            robot.name,
            engine,
            devices.describe(sweep.ppo.mesh),
            f"{recipe.steps:,}",
            f"{recipe.ppo.robots:,}",
            runs[0].path if len(runs) == 1 else f"{runs[0].path.parent} ({len(runs)} seeds)",
        )
    if len(saved) == len(runs):
        shapes = sweep.shapes()
        state = sweep.to_devices([arranged(arrays, shapes) for arrays in saved])
    else:
        initial = runs[0].initial_policy_file
        trained = trained_actor(open_policy(initial), recipe) if initial.exists() else None
        state = sweep.start([run.recipe().seed for run in runs], trained)
    loop.run(sweep, state, [run.path for run in runs], recipe.checkpoint_every, watch)
