"""A left-right symmetric network, folded into two networks of half the width.

A vector is the sum of an even part, which the mirror keeps, and an odd part, which it negates. A symmetric layer does
not mix the two, so it is two blocks with a quarter of its weights each. Training on the blocks halves the products'
work, quarters the optimiser's, and cannot leave the symmetric weights.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control.mirror import Mirror
from qw_jax.control.network import MLP, Weights, elu

Folded = list[jax.Array]  # for each layer (blocks, inputs + 1, outputs); the last row is the bias
_EVEN_ODD = np.array([1, -1], np.float32)[:, None, None]


class _Sparse(NamedTuple):
    """A matrix with few entries in each row. Applied by lookup, it is exact where a GPU's or TPU's product is not."""

    columns: np.ndarray  # (entries, rows)
    values: np.ndarray

    @staticmethod
    def of(matrix: np.ndarray) -> "_Sparse":
        entries = np.count_nonzero(matrix, axis=1).max()
        columns = np.argsort(matrix == 0, axis=1, kind="stable")[:, :entries]
        return _Sparse(columns.T, np.take_along_axis(matrix, columns, axis=1).T)

    def times(self, x: Any, axis: int) -> jax.Array:
        """Along the last axis of `x`, or the one before."""
        values = self.values if axis == -1 else self.values[..., None]
        terms = [jnp.take(x, at, axis, mode="clip") * value for at, value in zip(self.columns, values, strict=True)]
        return sum(terms[1:], terms[0])


class _Basis:
    """The orthonormal basis of a vector's even and odd parts. Zeros pad the shorter of the two."""

    def __init__(self, mirror: Mirror, symmetric: bool) -> None:
        eye = np.eye(mirror.size, dtype=np.float32)
        parts = [eye]
        if symmetric:
            image, first_of_pair = mirror.sign[:, None] * eye[mirror.source], mirror.source >= np.arange(len(eye))
            parts = [part[first_of_pair & part.any(axis=1)] for part in (eye + image, eye - image)]
        self.size = max(map(len, parts))
        unit_rows = (part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts)
        matrix = np.concatenate([np.pad(rows, [(0, self.size - len(rows)), (0, 0)]) for rows in unit_rows])
        self.into, self.back = _Sparse.of(matrix), _Sparse.of(matrix.T)


def _butterfly(x: jax.Array) -> jax.Array:
    """From a hidden layer's even and odd parts to its two halves, and back."""
    return x if len(x) == 1 else (x[::-1] + _EVEN_ODD * x) * 0.5**0.5


@dataclass(frozen=True, eq=False)
class Folding:
    """Without `symmetric`, a layer is one block: the whole network in the same form."""

    network: MLP
    symmetric: bool

    @property
    def blocks(self) -> int:
        return 2 if self.symmetric else 1

    @cached_property
    def _bases(self) -> list[_Basis]:
        return [_Basis(mirror, self.symmetric) for mirror in self.network.mirrors]

    def _bias_input(self, layer: int) -> np.ndarray:
        """Only the first layer has an odd bias: a wholly symmetric policy cannot choose a leg to set off with."""
        return np.array([1, layer == 0], np.float32)[: self.blocks, None, None]

    def init(self, key: jax.Array, output_gain: float) -> Folded:
        """LeCun's normal weights, and no biases."""
        shapes = [(self.blocks, before.size, after.size) for before, after in pairwise(self._bases)]
        sizes = [math.prod(shape) for shape in shapes]
        draws = jnp.split(
            jax.random.normal(key, (sum(sizes),)), np.cumsum(sizes)[:-1]
        )  # each call takes long to compile
        kernels = [draw.reshape(shape) / shape[1] ** 0.5 for draw, shape in zip(draws, shapes, strict=True)]
        kernels[-1] *= output_gain
        return [jnp.pad(kernel, [(0, 0), (0, 1), (0, 0)]) for kernel in kernels]

    def fold(self, weights: Weights, squares: bool = False) -> Folded:
        """The nearest symmetric weights. `squares` are mean squares of weights, as Adam keeps."""
        layers = []
        for i, (before, after) in enumerate(pairwise(self._bases)):
            rows, columns = (x._replace(values=x.values**2) if squares else x for x in (before.into, after.into))
            kernel = columns.times(rows.times(weights[f"kernel_{i}"], -2), -1)
            kernel = kernel.reshape(self.blocks, before.size, self.blocks, after.size)
            bias = columns.times(weights[f"bias_{i}"], -1).reshape(self.blocks, 1, after.size)
            diagonal = jnp.stack([kernel[block, :, block] for block in range(self.blocks)])
            layers.append(jnp.concatenate([diagonal, bias * self._bias_input(i)], axis=1))
        return layers

    def unfold(self, layers: Folded) -> Weights:
        weights = {}
        for i, (layer, (before, after)) in enumerate(zip(layers, pairwise(self._bases), strict=True)):
            kernel = jax.scipy.linalg.block_diag(*layer[:, :-1])
            weights[f"kernel_{i}"] = after.back.times(before.back.times(kernel, -2), -1)
            weights[f"bias_{i}"] = after.back.times(layer[:, -1].ravel(), -1)
        return weights

    def fold_inputs(self, x: jax.Array) -> jax.Array:
        """From (..., inputs) to (blocks, a block's inputs, ...). A CPU finds gradients faster with the samples last."""
        parts = self._bases[0].into.times(x.reshape(-1, x.shape[-1]).T, -2)
        return parts.reshape(self.blocks, -1, *x.shape[:-1])

    def bind(self, layers: Folded) -> "FoldedNetwork":
        kernels = [layer[:, :-1].mT for layer in layers]
        bias_inputs = [self._bias_input(i) for i in range(len(layers))]
        return FoldedNetwork(kernels, [layer[:, -1:].mT for layer in layers], bias_inputs, self._bases[-1].back)


class FoldedNetwork(NamedTuple):
    """A function of folded inputs."""

    kernels: list[jax.Array]
    biases: list[jax.Array]
    bias_inputs: list[np.ndarray]
    unfold_outputs: _Sparse

    def __call__(self, folded_inputs: jax.Array) -> jax.Array:
        """The network's outputs, unfolded and along the last axis."""
        parts = self._layer(-1, self._layer_inputs(folded_inputs)[-1])
        outputs = self.unfold_outputs.times(parts.reshape(-1, parts.shape[-1]), -2)
        return outputs.T.reshape(*folded_inputs.shape[2:], -1)

    def input_moments(self, folded_inputs: jax.Array) -> list[jax.Array]:
        """The second moment of each block's inputs, with its bias's constant as the last."""
        moments = []
        for x, constant in zip(self._layer_inputs(folded_inputs), self.bias_inputs, strict=True):
            x = jnp.concatenate([x, jnp.broadcast_to(constant, x[:, :1].shape)], axis=1)
            moments.append(x @ x.mT / x.shape[-1])
        return moments

    def _layer(self, i: int, x: jax.Array) -> jax.Array:
        return self.kernels[i] @ x + self.biases[i] * self.bias_inputs[i]

    def _layer_inputs(self, folded_inputs: jax.Array) -> list[jax.Array]:
        inputs = [folded_inputs.reshape(*folded_inputs.shape[:2], -1)]
        for i in range(len(self.kernels) - 1):
            inputs.append(_butterfly(elu(_butterfly(self._layer(i, inputs[-1])))))
        return inputs
