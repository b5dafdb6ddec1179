"""A multilayer perceptron, and the weights that make it respect left-right symmetry."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control.mirror import Mirror, swaps

Weights = dict[str, jax.Array]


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
        """Hidden units mirror in pairs: the first with the last, and so on."""
        return list(pairwise([self.inputs, *(swaps(np.arange(n)[::-1]) for n in self.hidden), self.outputs]))

    def init(self, key: jax.Array, output_gain: float = 1.0) -> Weights:
        weights = {}
        for i, (before, after) in enumerate(self._layers()):
            shape = len(before.sign), len(after.sign)
            gain = output_gain if i == len(self.hidden) else 1.0
            weights[f"kernel_{i}"] = gain * jax.nn.initializers.lecun_normal()(jax.random.fold_in(key, i), shape)
            weights[f"bias_{i}"] = jnp.zeros(shape[1])
        return weights

    def __call__(self, weights: Weights, x: jax.Array) -> jax.Array:
        for i in range(len(self.hidden) + 1):
            x = (elu(x) if i else x) @ weights[f"kernel_{i}"] + weights[f"bias_{i}"]
        return x

    def symmetric(self, weights: Weights) -> Weights:
        """The nearest weights whose answer to a mirrored input is the mirrored output."""
        out = {}
        for i, (before, after) in enumerate(self._layers()):
            kernel, bias = weights[f"kernel_{i}"], weights[f"bias_{i}"]
            out[f"kernel_{i}"] = (
                kernel + kernel[before.source][:, after.source] * np.outer(before.sign, after.sign)
            ) / 2
            out[f"bias_{i}"] = (bias + bias[after.source] * after.sign) / 2
        return out
