"""JAX primitives that ONNX lacks, written with those that it has."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def _atan2(y: jax.Array, x: jax.Array) -> jax.Array:
    half_turn = jnp.where(x < 0, jnp.where(y < 0, -np.pi, np.pi), 0)
    return jnp.where(x == 0, jnp.sign(y) * (np.pi / 2), jnp.arctan(y / x) + half_turn)


def _log1p(x: jax.Array) -> jax.Array:
    """Near 0, 1 + x would round most of x away."""
    return jnp.where(jnp.abs(x) < 0.01, x * (1 - x * (1 / 2 - x / 3)), jnp.log(1 + x))


def _expm1(x: jax.Array) -> jax.Array:
    return jnp.where(jnp.abs(x) < 0.01, x * (1 + x * (1 / 2 + x / 6)), jnp.exp(x) - 1)


def _integer_pow(x: jax.Array, y: int) -> jax.Array:
    product = reduce(jnp.multiply, [x] * abs(y)) if y else jnp.ones_like(x)
    return 1 / product if y < 0 else product


def _select(which: jax.Array, *cases: jax.Array) -> jax.Array:
    """onnxruntime's Where chooses between two, and not between truth values."""
    chosen, *others = (case.astype(np.float32) if case.dtype == bool else case for case in cases)
    for i, case in enumerate(others, 1):
        chosen = jnp.where(which.astype(np.int32) == i, case, chosen)
    return chosen.astype(cases[0].dtype)


def _product(left: jax.Array, right: jax.Array, dimension_numbers: Any) -> jax.Array:
    """Any contraction, as a stack of matrix products."""
    stacks, free_shapes = [], []
    for array, summed, batch in zip((left, right), *dimension_numbers, strict=True):
        groups = batch, [axis for axis in range(array.ndim) if axis not in (*summed, *batch)], summed
        shapes = [[array.shape[axis] for axis in group] for group in groups]
        stacks.append(array.transpose([axis for group in groups for axis in group]).reshape(*map(math.prod, shapes)))
        free_shapes += shapes[1]
    product = jax.lax.dot_general(stacks[0], stacks[1].swapaxes(1, 2), (((2,), (1,)), ((0,), (0,))))
    return product.reshape([*shapes[0], *free_shapes])


def _added_at(equation: Any, indices: np.ndarray, x: jax.Array, _: jax.Array, updates: jax.Array) -> jax.Array:
    """`x.at[indices].add(updates)`, by a matrix that takes each update to its place."""
    with jax.ensure_compile_time_eval():
        place = partial(equation.primitive.bind, jnp.zeros(x.shape, x.dtype), jnp.asarray(indices), **equation.params)
        places = jax.vmap(place)(jnp.eye(updates.size, dtype=x.dtype).reshape(-1, *updates.shape))
    return x + (updates.ravel() @ np.asarray(places).reshape(updates.size, -1)).reshape(x.shape)


PLAIN: dict[str, Callable[..., jax.Array]] = {
    "atan2": _atan2,
    "cbrt": lambda x: jnp.sign(x) * jnp.abs(x) ** (1 / 3),
    "clamp": lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high),
    "cosh": lambda x: (jnp.exp(x) + jnp.exp(-x)) / 2,
    "erfc": lambda x: 1 - jax.lax.erf(x),
    "exp2": lambda x: jnp.exp(x * math.log(2)),
    "expm1": _expm1,
    "is_finite": lambda x: jnp.abs(x) < np.inf,
    "log1p": _log1p,
    "ne": lambda x, y: ~(x == y),
    "round": lambda x: jnp.sign(x) * jnp.floor(jnp.abs(x) + 0.5),  # halves away from zero; ONNX has the other kind
    "rsqrt": lambda x: 1 / jnp.sqrt(x),
    "select_n": _select,
    "sinh": lambda x: (_expm1(x) - _expm1(-x)) / 2,
    "square": lambda x: x * x,
}


def rewrite(equation: Any, known: list[Any]) -> Callable[..., jax.Array] | None:
    """A function of the equation's operands with its result. `known` has each fixed operand's value, or None."""
    params = equation.params
    match equation.primitive.name:
        case "integer_pow":
            return partial(_integer_pow, y=params["y"])
        case "dot_general":
            return partial(_product, dimension_numbers=params["dimension_numbers"])
        case "reduce_or" if equation.invars[0].aval.dtype == bool:
            return lambda x: x.astype(np.float32).max(params["axes"]) > 0
        case "reduce_and" if equation.invars[0].aval.dtype == bool:
            return lambda x: x.astype(np.float32).min(params["axes"]) > 0
        case "scatter-add" if known[1] is not None:
            return partial(_added_at, equation, known[1])
    return PLAIN.get(equation.primitive.name)
