"""Several seeds of one learner as one compiled program, spread over the devices. A single run is a sweep of one."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding, PartitionSpec

from qw_jax.errors import InputError
from qw_jax.learn import devices
from qw_jax.learn.ppo import PPO, TrainState
from qw_jax.sim.engines import compiler_options

# An allowance for the working memory of one robot's physics step.
ENGINE_BYTES = {"fused": 8_000, "mjx": 80_000}


class Sweep:
    """States have the seeds along their first axis."""

    def __init__(self, ppo: PPO) -> None:
        self.ppo = ppo
        shared = NamedSharding(ppo.mesh, PartitionSpec())
        split = NamedSharding(ppo.mesh, PartitionSpec(None, devices.ROBOT_AXIS))
        self._layout = TrainState._make(split if field == "robots" else shared for field in TrainState._fields)
        self._start = jax.jit(
            lambda seeds, trained: _each(lambda s: ppo.start(s, trained))(seeds), out_shardings=self._layout
        )
        self.iterate = jax.jit(
            _each(ppo.iterate), out_shardings=(self._layout, shared), compiler_options=compiler_options()
        )

    def start(self, seeds: Sequence[int], trained: Any = None) -> TrainState:
        return self._start(np.array(seeds, np.int32), trained)

    def shapes(self) -> TrainState:
        """Of one seed's state."""
        return jax.eval_shape(self.ppo.start, 0)

    def to_devices(self, states: Sequence[TrainState]) -> TrainState:
        def place(sharding: Any, part: Any) -> Any:
            return jax.tree.map(lambda x: jax.make_array_from_callback(x.shape, sharding, x.__getitem__), part)

        return TrainState._make(map(place, self._layout, jax.tree.map(lambda *seeds: np.stack(seeds), *states)))

    def to_host(self, state: TrainState) -> list[TrainState]:
        """Each seed's whole state. With several hosts, all of them must call this together."""
        whole = (
            multihost_utils.process_allgather(state, tiled=True) if jax.process_count() > 1 else jax.device_get(state)
        )
        return [jax.tree.map(lambda x, seed=seed: x[seed], whole) for seed in range(len(whole.iteration))]


def _each(function: Callable) -> Callable:
    """Map over the seeds: side by side on an accelerator, in turn on a CPU, whose cache holds only one."""

    def mapped(seeds: Any) -> Any:
        if len(jax.tree.leaves(seeds)[0]) == 1:
            return jax.tree.map(lambda x: x[None], function(jax.tree.map(lambda x: x[0], seeds)))
        return jax.lax.map(function, seeds) if devices.on_cpu() else jax.vmap(function)(seeds)

    return mapped


def check_fits(ppo: PPO, engine: str, seeds: int) -> None:
    """Refuse, before compiling, a run whose experience and activations would not fit in memory."""
    settings, networks = ppo.settings, (ppo.actor, ppo.critic)
    stored = sum(len(network.inputs.sign) for network in networks) + 3 * len(ppo.actor.outputs.sign)
    if ppo.estimation:  # its frames, and a few copies of each robot's window
        stored += ppo.estimation.encoder.frame_size * (
            1 + 3 * ppo.estimation.encoder.settings.history // settings.horizon
        )
    activations = sum(sum(network.hidden) for network in networks) / settings.minibatches
    per_robot = (ENGINE_BYTES[engine] + 4 * settings.horizon * 3 * (stored + activations)) * seeds
    free = devices.free_bytes(ppo.mesh)
    if per_robot * settings.robots > free:
        unit = settings.minibatches * ppo.mesh.size
        fitting = max(1, int(0.9 * free / per_robot / unit)) * unit
        raise InputError(
            f"{settings.robots:,} robots need about {per_robot * settings.robots / 1e9:,.1f} GB and "
            f"{free / 1e9:,.1f} GB are free; use --ppo.robots {fitting} or fewer."
        )
