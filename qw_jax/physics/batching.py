"""A physics step for a block of robots, behind the step for one that `jax.vmap` takes."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from qw_jax.physics.state import Body, Step, Substeps, World
from qw_jax.robots.signals import Drive


def in_blocks(step_block: Callable[[tuple[Body, Drive, World]], tuple[Body, Substeps]], cpu_block: int) -> Step:
    """However deeply it is mapped, `step_block` gets one axis of robots: all, or on a CPU at most `cpu_block`."""

    @jax.custom_batching.custom_vmap
    def step_batch(inputs: Any) -> Any:
        robots = len(inputs[0].qpos)
        blocks = -(-robots // cpu_block) if jax.default_backend() == "cpu" else 1
        if blocks == 1:
            return step_block(inputs)
        size = -(-robots // blocks)
        spare = [(0, blocks * size - robots)]
        split = jax.tree.map(
            lambda x: jnp.pad(x, spare + [(0, 0)] * (x.ndim - 1), "edge").reshape(blocks, size, *x.shape[1:]), inputs
        )
        return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:robots], jax.lax.map(step_block, split))

    @step_batch.def_vmap
    def merge_batches(size: int, batched: Any, inputs: Any) -> Any:
        def merged(x: jax.Array, is_batched: bool) -> jax.Array:
            x = x if is_batched else jnp.broadcast_to(x, (size, *x.shape))
            return x.reshape(-1, *x.shape[2:])

        outputs = step_batch(jax.tree.map(merged, inputs, batched[0]))
        return jax.tree.map(lambda x: x.reshape(size, -1, *x.shape[1:]), outputs), jax.tree.map(lambda _: True, outputs)

    def step(body: Body, drive: Drive, world: World) -> tuple[Body, Substeps]:
        one = jax.tree.map(lambda x: jnp.asarray(x, body.qpos.dtype)[None], (body, drive, world))
        return jax.tree.map(lambda x: x[0], step_batch(one))

    return step
