"""The training loop: iterate, log, checkpoint, and stop safely."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from qw_jax.errors import TrainingError
from qw_jax.learn import devices
from qw_jax.learn.checkpoints import Checkpoints
from qw_jax.learn.logs import MetricsLog, Row
from qw_jax.learn.peers import needing_peers
from qw_jax.learn.ppo import TrainState
from qw_jax.learn.sweep import Sweep
from qw_jax.machine import resident_bytes

Watcher = Callable[[Row], None]


class SaveFailed(TrainingError):
    """A checkpoint could not be written. `states` has each seed's, so that its policy can still be exported."""

    def __init__(self, message: str, states: list[TrainState]) -> None:
        super().__init__(message)
        self.states = states


class _Call(NamedTuple):
    """One call of the compiled program. Its results may not be there yet."""

    iterations: range
    state: TrainState
    rows: jax.Array
    ends_in_checkpoint: bool


def checkpoints_of(folder: Path) -> Checkpoints:
    return Checkpoints(folder / "checkpoints")


def run(sweep: Sweep, state: TrainState, folders: Sequence[Path], checkpoint_every: int, watch: Watcher) -> TrainState:
    """Train each seed of `state` to the end, in its own folder. `watch` sees the first seed's metrics."""
    total, batch = sweep.ppo.iterations, sweep.ppo.settings.steps_per_iteration
    first = saved = int(state.iteration.addressable_data(0)[0])

    def save(state: TrainState) -> int:
        seeds = sweep.to_host(state)
        for folder, seed in zip(folders, seeds, strict=True) if devices.is_writer() else ():
            try:
                checkpoints_of(folder).save(int(seed.iteration), seed)
            except (OSError, TrainingError) as error:
                raise SaveFailed(str(error), seeds) from error
        return int(seeds[0].iteration)

    with contextlib.ExitStack() as stack:
        logs = [MetricsLog(folder, first * batch) for folder in folders] if devices.is_writer() else []
        for log in logs:
            stack.callback(log.close)
        iterate = sweep.compiled(state)
        began = last = time.perf_counter()
        usual_s = None  # the first call also waits for the slowest host to compile
        try:
            calls = _calls(iterate, state, range(first, total), sweep.most_per_call, checkpoint_every)
            while saved < total:
                with needing_peers(usual_s, saved):
                    call = next(calls)
                    rows = np.asarray(call.rows)
                now = time.perf_counter()
                each_s, memory_gb = (now - last) / len(call.iterations), resident_bytes() / 1e9
                for iteration, of_seeds in zip(call.iterations, rows, strict=False):
                    _check_finite(of_seeds, iteration, saved)
                    row = {"iteration": iteration, "steps": iteration * batch, "total_steps": total * batch}
                    elapsed_s = now - began - each_s * (call.iterations[-1] - iteration)
                    for log, stats in zip(logs, of_seeds.tolist(), strict=False):
                        numbers = {"seconds": log.seconds + elapsed_s, "steps_per_s": batch / each_s}
                        numbers |= {"memory_gb": memory_gb} | dict(zip(sweep.stat_names, stats, strict=True))
                        rounded = row | {name: float(f"{value:.6g}") for name, value in numbers.items()}
                        log.write(rounded)
                        if log is logs[0]:
                            watch(rounded)
                state, last, usual_s = call.state, now, each_s * sweep.most_per_call
                if call.ends_in_checkpoint:
                    with needing_peers(usual_s, saved):
                        saved = save(state)
        except KeyboardInterrupt:
            if jax.process_count() == 1:  # several hosts can save only together
                save(state)
            raise
    return state


def _calls(iterate: Callable, state: TrainState, left: range, most: int, checkpoint_every: int) -> Iterator[_Call]:
    """Each call is given once the next has begun, so that an accelerator never waits for the host's logging."""
    done, waiting = left.start, []
    while done < left.stop:
        checkpoint = min(left.stop, (done // checkpoint_every + 1) * checkpoint_every)
        count = min(most, checkpoint - done)
        state, rows = iterate(state, count)
        waiting.append(_Call(range(done + 1, done + count + 1), state, rows, done + count == checkpoint))
        done += count
        # Hosts gather a checkpoint together, and that exchange must not cross those of an iteration.
        ahead = most > 1 and done < left.stop and not (done == checkpoint and jax.process_count() > 1)
        while len(waiting) > ahead:
            yield waiting.pop(0)


def _check_finite(stats: np.ndarray, iteration: int, saved: int) -> None:
    if not np.isfinite(stats).all():
        raise TrainingError(
            f"The learner diverged in iteration {iteration}, and "
            f"{f'checkpoint {saved} is intact' if saved else 'no checkpoint was due yet'}; "
            "try a lower --ppo.learning-rate or smaller reward weights."
        )
