"""Several seeds of one learner as one compiled program, spread over the devices. A single run is a sweep of one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding, PartitionSpec

from qw_jax.compiling import compiler_options
from qw_jax.errors import InputError
from qw_jax.learn import devices
from qw_jax.learn.ppo import PPO, TrainState

ITERATIONS_PER_ACCELERATOR_CALL = 20


class Sweep:
    """States have the seeds along their first axis."""

    def __init__(self, ppo: PPO) -> None:
        self.ppo = ppo
        self.stat_names: list[str] = []  # known once `iterate` is traced
        shared = NamedSharding(ppo.mesh, PartitionSpec())
        split = NamedSharding(ppo.mesh, PartitionSpec(None, devices.ROBOT_AXIS))
        self._layout = TrainState._make(split if field == "envs" else shared for field in TrainState._fields)
        self._start = jax.jit(
            lambda seeds, trained: _each(lambda s: ppo.start(s, trained))(seeds),
            out_shardings=self._layout,
            compiler_options=compiler_options(runs_once=True),
        )
        self.iterate = jax.jit(self._iterate, out_shardings=(self._layout, shared), compiler_options=compiler_options())
        self._compiled: Any = None

    @property
    def most_per_call(self) -> int:
        """An accelerator's iteration takes a few milliseconds, which is no longer than fetching its results does."""
        return 1 if devices.on_cpu() else ITERATIONS_PER_ACCELERATOR_CALL

    def _iterate(self, state: TrainState, count: jax.Array) -> tuple[TrainState, jax.Array]:
        """`count` iterations, at most `most_per_call`. The first rows of the result are theirs: (seed, statistic)."""

        @jax.jit  # so that it is traced once
        def iteration(state: TrainState) -> tuple[TrainState, jax.Array]:
            state, stats = _each(self.ppo.iterate)(state)
            self.stat_names = list(stats)
            return state, jnp.stack(list(stats.values()), axis=-1, dtype=float)

        def advance(i: jax.Array, carry: tuple[TrainState, jax.Array]) -> tuple[TrainState, jax.Array]:
            state, row = iteration(carry[0])
            return state, carry[1].at[i].set(row)

        rows = jnp.zeros((self.most_per_call, *iteration.eval_shape(state)[1].shape))
        return jax.lax.fori_loop(0, count, advance, (state, rows))

    def compiled(self, state: TrainState) -> Callable[[TrainState, int], tuple[TrainState, jax.Array]]:
        """`iterate`, for states of this shape."""
        self._compiled = self._compiled or self.iterate.lower(state, 1).compile()
        return self._compiled

    def start(self, seeds: Sequence[int], trained: Any = None) -> TrainState:
        """The first state. Its program compiles beside that of an iteration."""
        arguments = np.array(seeds, np.int32), trained
        lowered = self._start.lower(*arguments)
        with ThreadPoolExecutor(1) as pool:
            start = pool.submit(lowered.compile)
            self.compiled(TrainState._make(map(_placed_shapes, self._layout, lowered.out_info)))
            return start.result()(*arguments)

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


def _placed_shapes(sharding: Any, tree: Any) -> Any:
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree)


def _each(function: Callable) -> Callable:
    """Map over the seeds: side by side on an accelerator, in turn on a CPU, whose cache holds only one."""

    def mapped(seeds: Any) -> Any:
        if len(jax.tree.leaves(seeds)[0]) == 1:
            return jax.tree.map(lambda x: x[None], function(jax.tree.map(lambda x: x[0], seeds)))
        return jax.lax.map(function, seeds) if devices.on_cpu() else jax.vmap(function)(seeds)

    return mapped


def check_fits(ppo: PPO, seeds: int) -> None:
    """Refuse, before compiling, a run whose experience and activations would not fit in memory."""
    settings, networks = ppo.settings, (ppo.actor, ppo.critic)
    stored = sum(network.inputs.size for network in networks) + 3 * ppo.actor.outputs.size
    stored += ppo.estimator.floats_per_step if ppo.estimator else 0
    activations = sum(sum(network.hidden) for network in networks) / settings.minibatches
    per_robot = (ppo.task.working_bytes + 4 * settings.horizon * 3 * (stored + activations)) * seeds
    free = devices.free_bytes(ppo.mesh)
    if per_robot * settings.robots > free:
        unit = settings.minibatches * ppo.mesh.size
        fitting = max(1, int(0.9 * free / per_robot / unit)) * unit
        raise InputError(
            f"{settings.robots:,} robots need about {per_robot * settings.robots / 1e9:,.1f} GB and "
            f"{free / 1e9:,.1f} GB are free; use --ppo.robots {fitting} or fewer."
        )
