"""Taking runs from wherever they are to their end."""

import contextlib
import json
import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import jax
import numpy as np

from qw_jax.control.selector import Selector
from qw_jax.errors import TrainingError
from qw_jax.files import write_somewhere, write_whole
from qw_jax.learn import devices, loop
from qw_jax.learn.checkpoints import Arrays, named
from qw_jax.learn.peers import wait_for_all_hosts
from qw_jax.learn.restoring import restored
from qw_jax.learn.sweep import Sweep, check_fits
from qw_jax.recipes.assemble import Frozen, make_choosing, make_learner
from qw_jax.recipes.checks import check_recipe
from qw_jax.recipes.edits import check_same_settings
from qw_jax.recipes.exporting import export_checkpoint, export_state, trained_actor
from qw_jax.recipes.freezing import frozen_stages, survey_as_data
from qw_jax.recipes.policy import open_policy
from qw_jax.recipes.run_folder import RunFolder
from qw_jax.recipes.stages import earlier_stages, last_iterations
from qw_jax.sim.engines import choose_engine, describe_engine
from qw_jax.tasks.hand_over import time_hand_overs
from qw_jax.tasks.survey import take_survey

Stamp = Callable[[bytes], bytes]  # completes a trained controller's file before it is first written

log = logging.getLogger(__name__)


def finish_runs(runs: list[RunFolder], watch: loop.Watcher, stamp: Stamp, wait: bool = False) -> None:
    """Train each unfinished run from its newest checkpoint to its end, and export it.

    Seeds of one recipe go together. A run that another process is training is refused, or with `wait` waited for.
    """
    with contextlib.ExitStack() as locks:
        for run in runs if devices.is_writer() else ():
            if not run.finished:
                locks.enter_context(run.locked(wait))
        if wait:
            wait_for_all_hosts()
        unfinished = [run for run in runs if not run.finished]

        groups: dict[tuple, list[tuple[RunFolder, Arrays | None]]] = defaultdict(list)
        stages: dict[str, list[RunFolder]] = defaultdict(list)
        for run in unfinished:
            run.check_unedited()
            saved, recipe = loop.checkpoints_of(run.path).newest(), run.recipe()
            iteration, earlier = int(saved["iteration"]) if saved else 0, earlier_stages(recipe)
            if iteration < last_iterations(recipe) or saved is None:
                # A last stage is built around its own seed's frozen policies, so it trains alone.
                groups[repr(replace(recipe, seed=0)), iteration, bool(earlier) and run.path].append((run, saved))
                for name in earlier:
                    stages[name].append(run.stage(name))
        _finish_stages(list(stages.values()), watch, stamp)
        for (_, iteration, _), group in groups.items():
            together = [run for run, _ in group]
            try:
                _train_together(together, [saved for _, saved in group if saved], iteration, watch)
            except loop.SaveFailed as failure:
                _export_from_memory(together, failure, stamp)
        for run in unfinished if devices.is_writer() else ():
            if not run.finished:
                write_whole(run.policy_file, stamp(export_checkpoint(run)))


def check_resumable(run: RunFolder) -> None:
    """Refuse a run whose config was edited. One with no `started.json` is held against its policy, if it has one."""
    run.check_unedited()
    if run.finished and not run.started_file.exists():
        check_same_settings(open_policy(run.path).recipe, run.recipe(), run.config_file)


def _finish_stages(stages: list[list[RunFolder]], watch: loop.Watcher, stamp: Stamp) -> None:
    """Each entry has a stage's seeds. One that another process is training ahead of its turn is left for last."""
    while stages:
        if jax.process_count() == 1:  # several hosts must agree on the order
            stages.sort(key=lambda seeds: any(run.is_busy() for run in seeds))
        seeds = stages.pop(0)
        finish_runs(seeds, watch, stamp, wait=True)
        for run in seeds if devices.is_writer() else ():
            verdict = open_policy(run.path).controller.metadata.get("verdict")
            if verdict and not verdict["passed"]:
                log.warning("The stage %s fails its verdict. %s", run.path, verdict["summary"])
        wait_for_all_hosts()


def _export_from_memory(runs: list[RunFolder], failure: loop.SaveFailed, stamp: Stamp) -> None:
    """After a failed checkpoint: finish the runs if it was their last, or else keep their controllers and stop."""
    iteration = int(failure.states[0].iteration)
    cause = getattr(failure.__cause__, "strerror", None) or failure
    failed = f"Checkpoint {iteration} of {runs[0].path} could not be saved ({cause})"
    rescued = []
    for run, state in zip(runs, failure.states, strict=True):
        content = export_state(run, named(state))
        if iteration >= last_iterations(run.recipe()):
            with contextlib.suppress(OSError):
                write_whole(run.policy_file, stamp(content))
        if not run.finished:
            try:
                rescued.append(write_somewhere(run.path / f"rescued-{iteration}.onnx", content))
            except OSError:
                raise TrainingError(f"{failed}, nor could its controller; mend that, then --resume.") from None
    if rescued:
        files = " and ".join(map(str, rescued))
        raise TrainingError(f"{failed}, but its controller is in {files}; mend that, then --resume or --init-from it.")
    log.warning("%s; the policy was exported from memory.", failed)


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
    for run in runs if devices.is_writer() else ():
        if not run.started_file.exists():
            run.record_start(run.recipe())
    frozen = _surveyed(runs[0])
    if not last_iterations(recipe):
        return
    sweep, engine = Sweep(make_learner(recipe, robot, frozen)), choose_engine(recipe.engine)
    check_fits(sweep.ppo, engine, len(runs))
    if devices.is_writer():
        log.info(
            "%s %s on the %s, with %s on %s: %s steps of %s robots, in %s",
            f"Resuming at iteration {iteration}:" if saved else "Training",
            f"the selector of {recipe.recipe}" if recipe.controller.selector else recipe.recipe,
            robot.name,
            describe_engine(engine),
            devices.describe(sweep.ppo.mesh),
            f"{sweep.ppo.iterations * sweep.ppo.settings.steps_per_iteration if frozen.survey else recipe.steps:,}",
            f"{recipe.ppo.robots:,}",
            runs[0].path if len(runs) == 1 else f"{runs[0].path.parent} ({len(runs)} seeds)",
        )
    if len(saved) == len(runs):
        shapes = sweep.shapes()
        state = sweep.to_devices([restored(arrays, sweep.ppo, shapes) for arrays in saved])
    else:
        state = sweep.start(
            [run.recipe().seed for run in runs], _first_weights(runs[0], sweep.ppo.settings.initial_std)
        )
    loop.run(sweep, state, [run.path for run in runs], recipe.checkpoint_every, watch)
