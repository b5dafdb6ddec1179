"""Muon on whitened layer inputs, which gets further than Adam for the same change in the policy."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

from qw_jax.learn import devices

MOMENTUM = 0.9
DAMPING = 0.02  # as a share of an input's mean square; it keeps directions that never vary from taking huge steps


def _for_each_layer(function: Callable[..., jax.Array], *trees: Any) -> Any:
    """Map a function of stacks of matrices over the layers. Its result has the shape of its last argument.

    An accelerator spends its time starting each product, so it takes all layers at once, padded with zeros.
    """
    if devices.on_cpu():
        return jax.tree.map(function, *trees)

    def stacked(tree: Any) -> jax.Array:
        layers = jax.tree.leaves(tree)
        rows, columns = (max(x.shape[axis] for x in layers) for axis in (1, 2))
        return jnp.stack([jnp.pad(x, [(0, 0), (0, rows - x.shape[1]), (0, columns - x.shape[2])]) for x in layers])

    layers, structure = jax.tree.flatten(trees[-1])
    together = function(*map(stacked, trees))
    return jax.tree.unflatten(structure, [together[i, :, : x.shape[1], : x.shape[2]] for i, x in enumerate(layers)])


def whiteners(moments: Any) -> Any:
    """For each block of each layer, the matrix that gives its inputs a second moment of one."""

    def damping(moment: jax.Array) -> jax.Array:
        return DAMPING * jnp.trace(moment, axis1=1, axis2=2).mean(keepdims=True)[:, None, None] / moment.shape[1]

    def inverse_root(moment: jax.Array) -> jax.Array:
        eye = jnp.broadcast_to(jnp.eye(moment.shape[-1]), moment.shape)
        return jax.scipy.linalg.solve_triangular(jnp.linalg.cholesky(moment), eye, lower=True)

    def whitener(damping: jax.Array, moment: jax.Array) -> jax.Array:
        damped = moment + damping * jnp.eye(moment.shape[-1])
        # A batch would make each CPU device's thread wait for the others; see `physics.mjx_step`.
        return jax.lax.map(inverse_root, damped) if devices.on_cpu() else inverse_root(damped)

    return _for_each_layer(whitener, jax.tree.map(damping, moments), moments)


def _orthogonal(x: jax.Array) -> jax.Array:
    """Matrices with their singular values brought near 1, by Muon's Newton-Schulz iteration."""
    if x.shape[-2] > x.shape[-1]:
        return _orthogonal(x.mT).mT

    def sharpen(_: int, x: jax.Array) -> jax.Array:
        square = x @ x.mT
        return 3.4445 * x + (-4.775 * square + 2.0315 * square @ square) @ x

    x = x / (jnp.linalg.norm(x, axis=(-2, -1), keepdims=True) + 1e-20)
    return jax.lax.fori_loop(0, 4, sharpen, x, unroll=not devices.on_cpu())


def whitened_muon() -> optax.GradientTransformationExtraArgs:
    """Each layer's step moves its outputs by about 1 in every direction that the gradient has."""

    def direction(whiten: jax.Array, grad: jax.Array) -> jax.Array:
        return whiten.mT @ _orthogonal(whiten @ grad)

    def update(grads: Any, state: Any, _: Any = None, *, whitening: Any) -> tuple[Any, Any]:
        return _for_each_layer(direction, whitening, grads), state

    return optax.chain(
        optax.trace(MOMENTUM, nesterov=True), optax.GradientTransformationExtraArgs(optax.init_empty_state, update)
    )
