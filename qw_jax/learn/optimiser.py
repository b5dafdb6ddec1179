"""The optimisers: Adam, and Muon on whitened layer inputs, which gets further for the same change in the policy."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from qw_jax.control.network import Weights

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
    """`x` with its singular values brought near 1, by Muon's Newton-Schulz iteration."""
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    x = x / (jnp.linalg.norm(x) + 1e-20)
    for _ in range(4):
        square = x @ x.T
        x = 3.4445 * x + (-4.775 * square + 2.0315 * square @ square) @ x
    return x


def whitened_muon() -> optax.GradientTransformationExtraArgs:
    """Each layer's step moves its outputs by about 1 in every direction that the gradient has."""

    def update(grads: Weights, state: Any, _: Any = None, *, whitening: list[jax.Array]) -> tuple[Weights, Any]:
        steps = {}
        for i, whiten in enumerate(whitening):
            both = whiten.T @ _orthogonal(whiten @ jnp.vstack([grads[f"kernel_{i}"], grads[f"bias_{i}"]]))
            steps[f"kernel_{i}"], steps[f"bias_{i}"] = both[:-1], both[-1]
        return steps, state

    return optax.chain(
        optax.trace(MOMENTUM, nesterov=True), optax.GradientTransformationExtraArgs(optax.init_empty_state, update)
    )
