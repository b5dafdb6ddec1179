"""All substeps as one Pallas kernel. Left to XLA they are thousands of kernels, and a GPU only waits for launches."""

import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import pallas

from qw_jax.physics.fused.lanes import inside_kernel

TRITON = "jax.experimental.pallas.triton"  # JAX has it up to 0.11
WARP_ROBOTS = 8  # four legs each fill a warp's 32 threads, so sums over the legs never leave the registers
LEAST_COMPUTE_CAPABILITY = 8.0  # Triton's

warnings.filterwarnings("ignore", "The Pallas Triton backend is deprecated")


def obstacle() -> str | None:
    """Why this JAX cannot compile the kernel for the device in use, if it cannot."""
    device = jax.local_devices()[0]
    if "cuda" not in device.client.platform_version:
        return "its kernel needs an NVIDIA GPU"
    if float(device.compute_capability) < LEAST_COMPUTE_CAPABILITY:
        return "its kernel needs an Ampere card or a later one"
    return None if find_spec(TRITON) else "its kernel needs JAX below 0.12"


def usable() -> bool:
    return obstacle() is None


def _backend() -> dict[str, Any]:
    return {"compiler_params": import_module(TRITON).CompilerParams(num_warps=1, num_stages=1)}


def _load(rows: Any) -> list[jax.Array]:
    """In a loop, as is `_store`: Triton spends a quarter of a second compiling each access that is written out."""
    blank = [jnp.zeros(rows.shape[1:], rows.dtype)] * rows.shape[0]
    return jax.lax.fori_loop(0, len(blank), lambda row, queue: [*queue[1:], rows[row]], blank)


def _store(lanes: list[jax.Array], rows: Any, *place: jax.Array) -> None:
    def store_first(row: jax.Array, queue: list[jax.Array]) -> list[jax.Array]:
        rows[row, *place] = queue[0]
        return [*queue[1:], queue[0]]

    jax.lax.fori_loop(0, len(lanes), store_first, lanes)


def scan(substep: Callable, start: Any, held: Any, length: int, seen: Any) -> tuple[Any, Any]:
    """`jax.lax.scan` of `substep(state, held)` over trees of lanes. `seen` is the structure of its second result."""
    lanes, given = jax.tree.flatten((start, held))
    moving, state_structure = jax.tree.flatten(start)
    robots = lanes[0].shape[-1]
    packed = jnp.stack([jnp.broadcast_to(lane, (4, robots)) for lane in lanes])
    packed = jnp.pad(packed, [(0, 0), (0, 0), (0, -robots % WARP_ROBOTS)])

    def fused_substeps(inputs: Any, end: Any, history: Any) -> None:
        first, constant = jax.tree.unflatten(given, _load(inputs))

        def advance(step: jax.Array, state: Any) -> Any:
            state, outputs = substep(state, constant)
            _store(seen.flatten_up_to(outputs), history, step)
            return state

        with inside_kernel(WARP_ROBOTS):
            last = jax.lax.fori_loop(0, length, advance, first)
        _store(jax.tree.leaves(last), end)

    def one_warp(array: Any) -> pallas.BlockSpec:
        return pallas.BlockSpec((*array.shape[:-1], WARP_ROBOTS), lambda warp: (*[0] * (array.ndim - 1), warp))

    results = [
        jax.ShapeDtypeStruct((*rows, *packed.shape[1:]), packed.dtype)
        for rows in ([len(moving)], [seen.num_leaves, length])
    ]
    end, history = pallas.pallas_call(
        fused_substeps,
        results,
        grid=(packed.shape[-1] // WARP_ROBOTS,),
        in_specs=[one_warp(packed)],
        out_specs=[*map(one_warp, results)],
        **_backend(),
    )(packed)
    ended = [new if old.ndim == 2 else new[0] for old, new in zip(moving, end[..., :robots], strict=True)]
    return jax.tree.unflatten(state_structure, ended), seen.unflatten(history[..., :robots])
