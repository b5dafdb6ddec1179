"""A multilayer perceptron in Flax, and what the left-right mirror does to its layers."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen

from qw_jax.control.mirror import Mirror, swaps

Weights = dict[str, jax.Array]  # a Linen module's `params`, under the names that policy files store


def prefixed(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Several networks' weights under names such as `trot/encoder/kernel_0`."""
    return {f"{part}/{name}": value for part, weights in parts.items() for name, value in weights.items()}


def within(weights: Mapping[str, Any], part: str) -> dict[str, Any]:
    """The weights of one part, without its prefix."""
    return {name.removeprefix(f"{part}/"): x for name, x in weights.items() if name.startswith(f"{part}/")}


@jax.custom_jvp
def elu(x: jax.Array) -> jax.Array:
    """`jax.nn.elu` with its slope read off its value, which saves a fifth of a CPU's learning time."""
    return jnp.where(x > 0, x, jnp.exp(jnp.minimum(x, 0)) - 1)


@elu.defjvp
def _elu_slope(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[jax.Array, jax.Array]:
    y = elu(primals[0])
    return y, tangents[0] * jnp.minimum(y + 1, 1)


class MLP(linen.Module):
    """ELU layers. `inputs` and `outputs` give their sizes, and what the mirror does to them."""

    inputs: Mirror
    hidden: Sequence[int]
    outputs: Mirror

    @property
    def mirrors(self) -> list[Mirror]:
        """Of the inputs, each hidden layer and the outputs. The mirror swaps the two halves of a hidden layer."""
        return [self.inputs, *(swaps(np.roll(np.arange(n), n // 2)) for n in self.hidden), self.outputs]

    @linen.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        for i, (before, after) in enumerate(pairwise(self.mirrors)):
            kernel = self.param(f"kernel_{i}", linen.initializers.lecun_normal(), (before.size, after.size))
            bias = self.param(f"bias_{i}", linen.initializers.zeros, (after.size,))
            x = (elu(x) if i else x) @ kernel + bias
        return x

    @linen.nowrap
    def forward(self, weights: Weights, x: jax.Array) -> Any:
        return self.apply({"params": weights}, x)

    @linen.nowrap
    def random_weights(self, key: jax.Array) -> Weights:
        return dict(self.init(key, jnp.zeros(self.inputs.size))["params"])
