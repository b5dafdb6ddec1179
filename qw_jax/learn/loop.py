"""The training loop: iterate, log, checkpoint, and stop safely."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import jax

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
        iterate = sweep.iterate.lower(state).compile()
        began = last = time.perf_counter()
        usual_s = None  # the first iteration also waits for the slowest host to compile
        try:
            for iteration in range(first + 1, total + 1):
                with needing_peers(usual_s, saved):
                    after, stats = iterate(state)
                    stats = jax.device_get(stats)
                if not all(math.isfinite(x) for values in stats.values() for x in values):
                    raise TrainingError(
                        f"The learner diverged in iteration {iteration}, and "
                        f"{f'checkpoint {saved} is intact' if saved else 'no checkpoint was due yet'}; "
                        "try a lower --ppo.learning-rate or smaller reward weights."
                    )
                now = time.perf_counter()
                for seed, log in enumerate(logs):
                    row = {"iteration": iteration, "steps": iteration * batch, "total_steps": total * batch}
                    usage = {"seconds": log.seconds + now - began, "steps_per_s": batch / (now - last)}
                    usage["memory_gb"] = resident_bytes() / 1e9
                    numbers = usage | {name: values[seed] for name, values in stats.items()}
                    rounded = row | {name: float(f"{value:.6g}") for name, value in numbers.items()}
                    log.write(rounded)
                    if seed == 0:
                        watch(rounded)
                state, last, usual_s = after, now, now - last
                if iteration % checkpoint_every == 0 or iteration == total:
                    with needing_peers(usual_s, saved):
                        saved = save(state)
        except KeyboardInterrupt:
            if jax.process_count() == 1:  # several hosts can save only together
                save(state)
            raise
    return state
