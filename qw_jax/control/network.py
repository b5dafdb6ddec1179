"""A multilayer perceptron, and what the left-right mirror does to its layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control.mirror import Mirror, swaps

Weights = dict[str, jax.Array]


def prefixed(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Several networks' weights under names such as `trot/encoder/kernel_0`."""
    return {f"{part}/{name}": value for part, weights in parts.items() for name, value in weights.items()}


def within(weights: Mapping[str, Any], part: str) -> dict[str, Any]:
    return {name.removeprefix(f"{part}/"): x for name, x in weights.items() if name.startswith(f"{part}/")}


@jax.custom_jvp
def elu(x: jax.Array) -> jax.Array:
    """`jax.nn.elu` with its slope read off its value, which saves a fifth of a CPU's learning time."""
    return jnp.where(x > 0, x, jnp.exp(jnp.minimum(x, 0)) - 1)


@elu.defjvp
def _elu_slope(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[jax.Array, jax.Array]:
    y = elu(primals[0])
    return y, tangents[0] * jnp.minimum(y + 1, 1)


@dataclass(frozen=True, eq=False)
class Perceptron:
    inputs: Mirror
    hidden: Sequence[int]
    outputs: Mirror

    @property
    def mirrors(self) -> list[Mirror]:
        """Of the inputs, each hidden layer and the outputs. The mirror swaps the two halves of a hidden layer."""
        return [self.inputs, *(swaps(np.roll(np.arange(n), n // 2)) for n in self.hidden), self.outputs]

    def init(self, key: jax.Array, output_gain: float = 1.0) -> Weights:
        weights = {}
        for i, (before, after) in enumerate(pairwise(self.mirrors)):
            shape = len(before.sign), len(after.sign)
            gain = output_gain if i == len(self.hidden) else 1.0
            weights[f"kernel_{i}"] = gain * jax.nn.initializers.lecun_normal()(jax.random.fold_in(key, i), shape)
            weights[f"bias_{i}"] = jnp.zeros(shape[1])
        return weights

    def __call__(self, weights: Weights, x: jax.Array) -> jax.Array:
        for i in range(last := len(self.hidden)):
            x = elu(x @ weights[f"kernel_{i}"] + weights[f"bias_{i}"])
        return x @ weights[f"kernel_{last}"] + weights[f"bias_{last}"]
