"""Scalars that stand for a whole batch, so that 3-D algebra becomes plain elementwise code.

A vector or matrix is a NumPy object array whose entries are floats (known when tracing) or `Lane`s (one value for
each robot, or for each leg and robot). Exact zeros and ones fold away.

Inside a GPU kernel every lane is (4, N), a thread for each leg, and the four threads repeat the trunk's values.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

EYE = np.eye(3).astype(object)
ZERO = np.zeros(3).astype(object)

_kernel_leg: ContextVar[jax.Array | None] = ContextVar("kernel_leg", default=None)


@contextlib.contextmanager
def inside_kernel(robots: int) -> Iterator[None]:
    token = _kernel_leg.set(jax.lax.broadcasted_iota(jnp.int32, (4, robots), 0))
    try:
        yield
    finally:
        _kernel_leg.reset(token)


class Lane:
    def __init__(self, x: Any) -> None:
        self.x = x

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self if isinstance(other, int | float) and other == 0 else Lane(self.x + raw(other))

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if isinstance(other, int | float) and other in (0, 1):
            return self if other else 0.0
        return Lane(self.x * raw(other))

    def __sub__(self, other: Any) -> Any:
        return Lane(self.x - other.x) if isinstance(other, Lane) else self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __neg__(self) -> "Lane":
        return Lane(-self.x)

    __radd__, __rmul__ = __add__, __mul__


def raw(value: Any) -> Any:
    return value.x if isinstance(value, Lane) else value


def vec(entries: Iterable[Any]) -> np.ndarray:
    return np.array([x if isinstance(x, Lane | float) else Lane(x) for x in entries], dtype=object)


def _by_leg(four: np.ndarray) -> jax.Array:
    leg = _kernel_leg.get()
    if leg is None:
        return jnp.asarray(four[:, None])
    a, b, c, d = map(float, four)  # a kernel cannot hold arrays of constants
    return jnp.where(leg < 2, jnp.where(leg == 0, a, b), jnp.where(leg == 2, c, d))


def per_leg(values: Any) -> Any:
    """Constants of shape (4, ...), as floats where the legs agree and as lanes where they differ."""
    values = np.where(np.abs(values) < 1e-12, 0.0, values)
    out = np.empty(values.shape[1:], dtype=object)
    for i in np.ndindex(out.shape):
        column = values[(slice(None), *i)]
        out[i] = float(column[0]) if np.ptp(column) < 1e-12 else Lane(_by_leg(column))
    return out[()]


def over_legs(value: Any) -> Any:
    """The sum over the four legs, of one entry or of a vector."""
    if isinstance(value, np.ndarray):
        return vec(map(over_legs, value))
    if not isinstance(value, Lane):
        return 4.0 * value
    if _kernel_leg.get() is None:
        return Lane(value.x[0] + value.x[1] + value.x[2] + value.x[3])
    return Lane(jnp.broadcast_to(value.x.sum(axis=0), value.x.shape))


def repeat(times: int, improve: Callable[[np.ndarray], np.ndarray], vector: np.ndarray) -> np.ndarray:
    """Written out for XLA, whose loops cost time, and a loop in a kernel, whose length costs compiling."""
    if _kernel_leg.get() is not None:
        return vec(jax.lax.fori_loop(0, times, lambda _, x: [*map(raw, improve(vec(x)))], [*map(raw, vector)]))
    for _ in range(times):
        vector = improve(vector)
    return vector


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return vec([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def symmetric(size: int, entry: Callable[[int, int], Any]) -> np.ndarray:
    """Build a symmetric matrix from its lower triangle."""
    out = np.empty((size, size), dtype=object)
    for i in range(size):
        for j in range(i + 1):
            out[i, j] = out[j, i] = entry(i, j)
    return out


def stage(*trees: Any) -> None:
    """Compute these values once and store them. Without it, XLA recomputes shared terms in every consumer."""
    if _kernel_leg.get() is not None:
        return
    entries = [x for leaf in jax.tree.leaves(trees) for x in np.ravel(np.asarray(leaf, dtype=object))]
    lanes = list({id(x): x for x in entries if isinstance(x, Lane)}.values())
    for lane, stored in zip(lanes, jax.lax.optimization_barrier([lane.x for lane in lanes]), strict=True):
        lane.x = stored


def factor(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """L D L^T of a small symmetric matrix: the strict lower triangle of L, and the inverse of D."""
    size = len(matrix)
    rest, lower, inverse = matrix.copy(), np.zeros((size, size)).astype(object), []
    for k in range(size):
        inverse.append(Lane(1.0 / raw(rest[k, k])))
        lower[k + 1 :, k] = rest[k + 1 :, k] * inverse[k]
        stage(inverse[k], lower[:, k])
        for i in range(k + 1, size):
            for j in range(k + 1, i + 1):
                rest[i, j] = rest[i, j] - lower[i, k] * rest[j, k]
    return lower, vec(inverse)


def solve_lower(lower: np.ndarray, b: np.ndarray) -> np.ndarray:
    x: list[Any] = []
    for i in range(len(b)):
        x.append(b[i] - sum(lower[i, j] * x[j] for j in range(i)))
    return vec(x)


def solve_upper(lower: np.ndarray, b: np.ndarray) -> np.ndarray:
    return solve_lower(lower.T[::-1, ::-1], b[::-1])[::-1]
