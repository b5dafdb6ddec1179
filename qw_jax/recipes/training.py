"""Taking runs from wherever they are to their end."""

import contextlib
import json
import logging
from collections import defaultdict
from dataclasses import replace

import numpy as np

from qw_jax.control.selector import Selector
from qw_jax.files import write_whole
from qw_jax.learn import devices, loop
from qw_jax.learn.checkpoints import Arrays, arranged
from qw_jax.learn.peers import wait_for_all_hosts
from qw_jax.learn.sweep import Sweep, check_fits
from qw_jax.recipes.assemble import Frozen, make_choosing, make_learner
from qw_jax.recipes.checks import check_recipe
from qw_jax.recipes.exporting import export_checkpoint, trained_actor
from qw_jax.recipes.freezing import frozen_stages, survey_as_data
from qw_jax.recipes.policy import open_policy
from qw_jax.recipes.run_folder import RunFolder
from qw_jax.recipes.stages import earlier_stages, last_iterations
from qw_jax.sim.engines import choose_engine
from qw_jax.tasks.hand_over import time_hand_overs
from qw_jax.tasks.survey import take_survey

log = logging.getLogger(__name__)


def finish_runs(runs: list[RunFolder], watch: loop.Watcher) -> None:
    """Train each run from its newest checkpoint to its end, and export it. Seeds of one recipe go together."""
    with contextlib.ExitStack() as locks:
        groups: dict[tuple, list[tuple[RunFolder, Arrays | None]]] = defaultdict(list)
        stages: dict[str, list[RunFolder]] = defaultdict(list)
        with_weights = []
        for run in runs:
            if devices.is_writer():
                locks.enter_context(run.locked())
            saved, recipe = loop.checkpoints_of(run.path).newest(), run.recipe()
            iteration, earlier = int(saved["iteration"]) if saved else 0, earlier_stages(recipe)
            if saved is None and run.policy_file.exists():
                continue  # finished, and its checkpoints were deleted
            with_weights.append(run)
            if iteration < last_iterations(recipe) or saved is None:
                # A last stage is built around its own seed's frozen policies, so it trains alone.
                groups[repr(replace(recipe, seed=0)), iteration, bool(earlier) and run.path].append((run, saved))
                for name in earlier:
                    stages[name].append(run.stage(name))
        for stage in stages.values():
            finish_runs(stage, watch)
            wait_for_all_hosts()
        for (_, iteration, _), group in groups.items():
            _train_together([run for run, _ in group], [saved for _, saved in group if saved], iteration, watch)
        for run in with_weights if devices.is_writer() else ():
            export_checkpoint(run, run.policy_file)


def _surveyed(run: RunFolder) -> Frozen:
    recipe, frozen = run.recipe(), frozen_stages(run)
    if not recipe.controller.selector or frozen.survey:
        return frozen
    if devices.is_writer():
        log.info("Measuring the cost and the feasible range of each gait")
        env = make_choosing(recipe, run.robot(), frozen)
        survey = take_survey(env)
        if recipe.controller.selector.learned:
            survey = survey._replace(hand_over=time_hand_overs(env, survey))
        write_whole(run.survey_file, json.dumps(survey_as_data(Selector(env.legs.controller, survey))))
    wait_for_all_hosts()
    return frozen_stages(run)


def _first_weights(run: RunFolder, initial_std: float) -> tuple[Arrays, np.ndarray] | None:
    """Those of --init-from. A student otherwise starts as its middle expert, which already walks."""
    recipe = run.recipe()
    if run.initial_policy_file.exists():
        return trained_actor(open_policy(run.initial_policy_file), recipe)
    if recipe.controller.selector or not (experts := list(earlier_stages(recipe))):
        return None
    weights, log_std = trained_actor(open_policy(run.stage(experts[len(experts) // 2]).path), recipe)
    return weights, np.full_like(log_std, np.log(initial_std))


def _train_together(runs: list[RunFolder], saved: list[Arrays], iteration: int, watch: loop.Watcher) -> None:
    recipe, robot = runs[0].recipe(), runs[0].robot()
    check_recipe(recipe, robot)
    frozen = _surveyed(runs[0])
    if not last_iterations(recipe):
        return
    sweep, engine = Sweep(make_learner(recipe, robot, frozen)), choose_engine(recipe.engine)
    check_fits(sweep.ppo, engine, len(runs))
    if devices.is_writer():
        log.info(
            "%s %s on the %s, with the %s engine on %s: %s steps of %s robots, in %s",
            f"Resuming at iteration {iteration}:" if saved else "Training",
            f"the selector of {recipe.recipe}" if recipe.controller.selector else recipe.recipe,
            robot.name,
            engine,
            devices.describe(sweep.ppo.mesh),
            f"{sweep.ppo.iterations * sweep.ppo.settings.steps_per_iteration if frozen.survey else recipe.steps:,}",
            f"{recipe.ppo.robots:,}",
            runs[0].path if len(runs) == 1 else f"{runs[0].path.parent} ({len(runs)} seeds)",
        )
    if len(saved) == len(runs):
        shapes = sweep.shapes()
        state = sweep.to_devices([arranged(arrays, shapes) for arrays in saved])
    else:
        state = sweep.start(
            [run.recipe().seed for run in runs], _first_weights(runs[0], sweep.ppo.settings.initial_std)
        )
    loop.run(sweep, state, [run.path for run in runs], recipe.checkpoint_every, watch)
