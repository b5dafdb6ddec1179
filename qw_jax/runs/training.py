"""Taking runs from wherever they are to their end."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import jax

from qw_jax.errors import TrainingError
from qw_jax.files import write_somewhere, write_whole
from qw_jax.learn import devices, loop
from qw_jax.learn.checkpoints import Arrays, named
from qw_jax.learn.peers import wait_for_all_hosts
from qw_jax.learn.sweep import Sweep, check_fits
from qw_jax.physics.engines import choose_engine, describe_engine
from qw_jax.runs.edits import check_same_settings
from qw_jax.runs.exporting import export_checkpoint, export_state
from qw_jax.runs.policy import finished_policy
from qw_jax.runs.restoring import restored
from qw_jax.runs.run_folder import RunFolder
from qw_jax.runs.stages import Plan

log = logging.getLogger(__name__)


def check_resumable(run: RunFolder) -> None:
    """Refuse a run whose config was edited. One with no `started.json` is held against its policy, if it has one."""
    run.check_unedited()
    if run.finished and not run.started_file.exists():
        check_same_settings(finished_policy(run).recipe, run.recipe(), run.config_file)


@dataclass(frozen=True)
class Trainer:
    plan: Plan
    watch: loop.Watcher
    stamp: Callable[[bytes], bytes]  # completes a trained controller's file before it is first written

    def finish(self, runs: list[RunFolder], wait: bool = False) -> None:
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

            groups: dict[tuple, dict[RunFolder, Arrays | None]] = defaultdict(dict)
            for run in unfinished:
                run.check_unedited()
                saved, stage = loop.checkpoints_of(run.path).newest(), self.plan(run.recipe())
                iteration = int(saved["iteration"]) if saved else 0
                if iteration < stage.iterations or saved is None:
                    # A stage that is built on its own seed's earlier policies trains alone.
                    alone = bool(stage.needs) or (wait and run.initial_policy_file.exists())
                    groups[repr(replace(stage.recipe, seed=0)), iteration, alone and run][run] = saved
            self._finish_earlier([run for group in groups.values() for run in group])
            for (_, iteration, _), group in groups.items():
                try:
                    self._train_together(list(group), [saved for saved in group.values() if saved], iteration)
                except loop.SaveFailed as failure:
                    self._export_from_memory(list(group), failure)
            for run in unfinished if devices.is_writer() else ():
                if not run.finished:
                    write_whole(run.policy_file, self.stamp(export_checkpoint(run, self.plan)))

    def _finish_earlier(self, runs: list[RunFolder]) -> None:
        """The runs' earlier stages. One that another process is training ahead of its turn is left for last."""
        needs = {run: self.plan(run.recipe()).needs for run in runs}
        names = list(dict.fromkeys(name for of_run in needs.values() for name in of_run))
        in_turn = any(earlier.starts_from for of_run in needs.values() for earlier in of_run.values())

        def seeds(name: str) -> list[RunFolder]:
            return [run.stage(name) for run in runs if name in needs[run]]

        while names:
            if jax.process_count() == 1 and not in_turn:  # several hosts must agree on the order
                names.sort(key=lambda name: any(seed.is_busy() for seed in seeds(name)))
            name = names.pop(0)
            for run in runs if devices.is_writer() else ():
                earlier = needs[run].get(name)
                if earlier and earlier.starts_from and not run.stage(name).config_file.exists():
                    run.stage(name).create(earlier.recipe, run.robot(), run.stage(earlier.starts_from).policy_file)
            self.finish(seeds(name), wait=True)
            for seed in seeds(name) if devices.is_writer() else ():
                verdict = finished_policy(seed).controller.metadata.get("verdict")
                if verdict and not verdict["passed"]:
                    log.warning("The stage %s fails its verdict. %s", seed.path, verdict["summary"])
            wait_for_all_hosts()

    def _train_together(self, runs: list[RunFolder], saved: list[Arrays], iteration: int) -> None:
        recipe, robot = runs[0].recipe(), runs[0].robot()
        stage = self.plan(recipe)
        for run in runs if devices.is_writer() else ():
            if not run.started_file.exists():
                run.record_start(run.recipe())
        stage.prepare(runs[0])
        if not stage.iterations:
            return
        sweep = Sweep(stage.learner(robot, runs[0]))
        check_fits(sweep.ppo, len(runs))
        if devices.is_writer():
            log.info(
                "%s %s on the %s, with %s on %s: %s steps of %s robots, in %s",
                f"Resuming at iteration {iteration}:" if saved else "Training",
                stage.title,
                robot.name,
                describe_engine(choose_engine(recipe.engine)),
                devices.describe(sweep.ppo.mesh),
                f"{stage.iterations * stage.steps_per_iteration:,}",
                f"{recipe.ppo.robots:,}",
                runs[0].path if len(runs) == 1 else f"{runs[0].path.parent} ({len(runs)} seeds)",
            )
        if len(saved) == len(runs):
            shapes = sweep.shapes()
            state = sweep.to_devices([restored(arrays, sweep.ppo, shapes) for arrays in saved])
        else:
            state = sweep.start([run.recipe().seed for run in runs], stage.first_weights(runs[0]))
        loop.run(sweep, state, [run.path for run in runs], recipe.checkpoint_every, self.watch)

    def _export_from_memory(self, runs: list[RunFolder], failure: loop.SaveFailed) -> None:
        """After a failed checkpoint: finish the runs if it was their last, or else keep their controllers and stop."""
        iteration = int(failure.states[0].iteration)
        cause = getattr(failure.__cause__, "strerror", None) or failure
        failed = f"Checkpoint {iteration} of {runs[0].path} could not be saved ({cause})"
        rescued = []
        for run, state in zip(runs, failure.states, strict=True):
            content = export_state(run, self.plan, named(state))
            if iteration >= self.plan(run.recipe()).iterations:
                with contextlib.suppress(OSError):
                    write_whole(run.policy_file, self.stamp(content))
            if not run.finished:
                try:
                    rescued.append(write_somewhere(run.path / f"rescued-{iteration}.onnx", content))
                except OSError:
                    raise TrainingError(f"{failed}, nor could its controller; mend that, then --resume.") from None
        if rescued:
            files = " and ".join(map(str, rescued))
            raise TrainingError(
                f"{failed}, but its controller is in {files}; mend that, then --resume or --init-from it."
            )
        log.warning("%s; the policy was exported from memory.", failed)
