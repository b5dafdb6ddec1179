"""Training every controller of the paper: what is finished is skipped, and the rest is resumed."""

import logging
from dataclasses import replace
from pathlib import Path

from qw_jax.errors import InputError
from qw_jax.learn import devices
from qw_jax.learn.loop import Watcher, checkpoints_of
from qw_jax.recipes.compose import compose
from qw_jax.recipes.creation import create_runs
from qw_jax.recipes.run_folder import RunFolder
from qw_jax.recipes.training import finish_runs
from qw_jax.studies.settings import ReproduceSettings

CORE_STEPS_PER_S = 50_000  # a round figure from docs/performance.md

log = logging.getLogger(__name__)


def train_all(folder: Path, names: list[str], chosen: ReproduceSettings, watch: Watcher) -> list[RunFolder]:
    devices.prepare()
    devices.warn_of_unused_gpu()
    recipes = [compose(name, None, {"steps": chosen.steps} if chosen.steps else {}, devices.on_cpu()) for name in names]
    plan = {
        RunFolder(folder / recipe.recipe / f"seed-{seed}"): replace(recipe, seed=seed)
        for recipe in recipes
        for seed in range(chosen.seeds)
    }
    steps_left = {}
    for run, recipe in plan.items():
        if run.config_file.exists() and run.recipe().steps != recipe.steps:
            raise InputError(
                f"{run.path} is a run of {run.recipe().steps:,} steps; give those --steps, or another --out."
            )
        if not run.policy_file.exists():
            done = max(checkpoints_of(run.path).iterations(), default=0) * recipe.ppo.steps_per_iteration
            steps_left[run] = max(0, recipe.steps - done)
    cost = f"{len(steps_left)} of {len(plan)} runs are left to train: {sum(steps_left.values()):,} steps"
    cores = devices.make_mesh(recipes[0].ppo).size
    minutes = sum(steps_left.values()) / (CORE_STEPS_PER_S * cores) / 60
    log.info(f"{cost}, roughly {minutes:.0f} minutes on {cores} CPU core(s)." if devices.on_cpu() else f"{cost}.")

    for name in names:
        unfinished = [run for run in steps_left if plan[run].recipe == name]
        for run in unfinished:
            if not run.config_file.exists():
                create_runs(plan[run], run.path, 1, None)
        finish_runs(unfinished, watch)
    return list(plan)
