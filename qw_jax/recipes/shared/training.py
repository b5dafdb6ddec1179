"""Training every controller of a paper: what is finished is skipped, and the rest is resumed."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qw_jax.errors import InputError
from qw_jax.evaluation.verdict import with_verdict
from qw_jax.learn import devices
from qw_jax.learn.loop import Watcher, checkpoints_of
from qw_jax.recipes.compose import compose
from qw_jax.recipes.plans import plan
from qw_jax.runs.creation import create_runs
from qw_jax.runs.limits import check_limits
from qw_jax.runs.recipe import Recipe
from qw_jax.runs.run_folder import RunFolder
from qw_jax.runs.training import Trainer

log = logging.getLogger(__name__)


def _steps_left(run: RunFolder, recipe: Recipe) -> int:
    if run.finished:
        return 0
    stage, done = plan(recipe), max(checkpoints_of(run.path).iterations(), default=0)
    earlier = sum(_steps_left(run.stage(name), earlier.recipe) for name, earlier in stage.needs.items())
    return earlier + max(0, stage.iterations - done) * stage.steps_per_iteration


def train_all(
    folder: Path,
    wanted: Mapping[str, tuple[str, dict[str, Any]]],
    steps: int | None,
    seeds: int,
    core_steps_per_s: float,
    watch: Watcher,
) -> dict[str, list[RunFolder]]:
    """Train the recipe and settings that `wanted` has for each subfolder, and return each one's seeds."""
    devices.prepare()
    devices.warn_of_unused_gpu()
    runs = {name: [RunFolder(folder / name / f"seed-{seed}") for seed in range(seeds)] for name in wanted}
    recipes: dict[RunFolder, Recipe] = {}
    for name, (recipe_name, settings) in wanted.items():
        recipe = compose(recipe_name, None, settings | ({"steps": steps} if steps else {}))
        check_limits(recipe, seeds)
        recipes |= {run: replace(recipe, seed=seed) for seed, run in enumerate(runs[name])}
    for run, recipe in recipes.items():
        if run.config_file.exists() and run.recipe().steps != recipe.steps:
            raise InputError(
                f"{run.path} is a run of {run.recipe().steps:,} steps; give those --steps, or another --out."
            )
    steps_left = {run: _steps_left(run, recipe) for run, recipe in recipes.items() if not run.finished}
    cost = f"{len(steps_left)} of {len(recipes)} runs are left to train: {sum(steps_left.values()):,} steps"
    cores = devices.make_mesh(recipe.ppo).size
    minutes = sum(steps_left.values()) / (core_steps_per_s * cores) / 60
    log.info(f"{cost}, roughly {minutes:.0f} minutes on {cores} CPU core(s)." if devices.on_cpu() else f"{cost}.")

    for of_recipe in runs.values():
        unfinished = [run for run in of_recipe if run in steps_left]
        for run in unfinished:
            if not run.config_file.exists():
                create_runs(recipes[run], plan, run.path, 1, None)
        Trainer(plan, watch, with_verdict).finish(unfinished)
    return runs
