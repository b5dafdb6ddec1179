"""A multilayer perceptron, and the weights that make it respect left-right symmetry."""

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

    def _layers(self) -> list[tuple[Mirror, Mirror]]:
        """The mirror swaps the two halves of each hidden layer."""
        return list(pairwise([self.inputs, *(swaps(np.roll(np.arange(n), n // 2)) for n in self.hidden), self.outputs]))

    def init(self, key: jax.Array, output_gain: float = 1.0) -> Weights:
        weights = {}
        for i, (before, after) in enumerate(self._layers()):
            shape = len(before.sign), len(after.sign)
            gain = output_gain if i == len(self.hidden) else 1.0
            weights[f"kernel_{i}"] = gain * jax.nn.initializers.lecun_normal()(jax.random.fold_in(key, i), shape)
            weights[f"bias_{i}"] = jnp.zeros(shape[1])
        return weights

    def __call__(self, weights: Weights, x: jax.Array) -> jax.Array:
        last = len(self.hidden)
        return self.layer_inputs(weights, x)[last] @ weights[f"kernel_{last}"] + weights[f"bias_{last}"]

    def layer_inputs(self, weights: Weights, x: jax.Array) -> list[jax.Array]:
        inputs = [x]
        for i in range(len(self.hidden)):
            inputs.append(elu(inputs[-1] @ weights[f"kernel_{i}"] + weights[f"bias_{i}"]))
        return inputs

    def call_symmetric(self, weights: Weights, x: jax.Array) -> jax.Array:
        """The same as calling with symmetric weights, for half the work between hidden layers.

        Such a kernel is [[A, B], [B, A]], so the sum and the difference of a layer's halves do not mix.
        """
        halves = zip(jnp.split(weights["kernel_0"], 2, axis=1), jnp.split(weights["bias_0"], 2), strict=True)
        one, other = (elu(x @ kernel + bias) for kernel, bias in halves)
        for i in range(1, last := len(self.hidden)):
            a, b = jnp.split(jnp.split(weights[f"kernel_{i}"], 2)[0], 2, axis=1)
            shared = (one + other) @ ((a + b) / 2) + jnp.split(weights[f"bias_{i}"], 2)[0]
            opposed = (one - other) @ ((a - b) / 2)
            one, other = elu(shared + opposed), elu(shared - opposed)
        upper, lower = jnp.split(weights[f"kernel_{last}"], 2)
        return one @ upper + other @ lower + weights[f"bias_{last}"]

    def symmetric(self, weights: Weights) -> Weights:
        """The nearest weights that treat left and right alike, but for the first bias.

        That bias stays free, since a wholly symmetric policy cannot choose a leg to set off with.
        """
        out = {}
        for i, (before, after) in enumerate(self._layers()):
            kernel, bias = weights[f"kernel_{i}"], weights[f"bias_{i}"]
            out[f"kernel_{i}"] = (
                kernel + kernel[before.source][:, after.source] * np.outer(before.sign, after.sign)
            ) / 2
            out[f"bias_{i}"] = (bias + bias[after.source] * after.sign) / 2
        return out | {"bias_0": weights["bias_0"]}
