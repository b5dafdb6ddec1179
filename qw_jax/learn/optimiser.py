"""The optimisers: Adam, and Muon on whitened layer inputs, which gets further for the same change in the policy."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from qw_jax.control.network import Weights
from qw_jax.learn import devices

MOMENTUM = 0.9
DAMPING = 0.02  # as a share of an input's mean square; it keeps directions that never vary from taking huge steps


def whiteners(layer_inputs: list[jax.Array]) -> list[jax.Array]:
    """For each layer, the matrix that gives its inputs, with a 1 for the bias, a second moment of one."""
    matrices = []
    for x in layer_inputs:
        x = jnp.pad(x.reshape(-1, x.shape[-1]), ((0, 0), (0, 1)), constant_values=1)
        moment, eye = x.T @ x / len(x), jnp.eye(x.shape[1])
        lower = jnp.linalg.cholesky(moment + DAMPING * jnp.diag(moment).mean() * eye)
        matrices.append(jax.scipy.linalg.solve_triangular(lower, eye, lower=True))
    return matrices


def _orthogonal(x: jax.Array) -> jax.Array:
    """Matrices with their singular values brought near 1, by Muon's Newton-Schulz iteration."""
    if x.shape[-2] > x.shape[-1]:
        return _orthogonal(x.mT).mT
    x = x / (jnp.linalg.norm(x, axis=(-2, -1), keepdims=True) + 1e-20)
    for _ in range(4):
        square = x @ x.mT
        x = 3.4445 * x + (-4.775 * square + 2.0315 * square @ square) @ x
    return x


def _stacked(matrices: list[jax.Array]) -> jax.Array:
    rows, columns = map(max, zip(*(x.shape for x in matrices), strict=True))
    return jnp.stack([jnp.pad(x, ((0, rows - x.shape[0]), (0, columns - x.shape[1]))) for x in matrices])


def _directions(whitening: list[jax.Array], grads: list[jax.Array]) -> list[jax.Array]:
    """An accelerator takes all layers at once, padded with zeros, since it spends its time starting each product."""

    def direction(whiten: jax.Array, grad: jax.Array) -> jax.Array:
        return whiten.mT @ _orthogonal(whiten @ grad)

    if devices.on_cpu():
        return [*map(direction, whitening, grads)]
    together = direction(_stacked(whitening), _stacked(grads))
    return [together[i, : grad.shape[0], : grad.shape[1]] for i, grad in enumerate(grads)]


def whitened_muon() -> optax.GradientTransformationExtraArgs:
    """Each layer's step moves its outputs by about 1 in every direction that the gradient has."""

    def update(grads: Weights, state: Any, _: Any = None, *, whitening: list[jax.Array]) -> tuple[Weights, Any]:
        steps = {}
        layers = [jnp.vstack([grads[f"kernel_{i}"], grads[f"bias_{i}"]]) for i in range(len(whitening))]
        for i, both in enumerate(_directions(whitening, layers)):
            steps[f"kernel_{i}"], steps[f"bias_{i}"] = both[:-1], both[-1]
        return steps, state

    return optax.chain(
        optax.trace(MOMENTUM, nesterov=True), optax.GradientTransformationExtraArgs(optax.init_empty_state, update)
    )
