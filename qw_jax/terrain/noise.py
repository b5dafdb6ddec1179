"""Value noise: a random height for each cell of a grid, from a hash of its indices."""

import jax
import jax.numpy as jnp

from qw_jax.terrain.ground import Surface


def cell_height(i: jax.Array, j: jax.Array) -> jax.Array:
    """From 0 to 1."""
    column, row = (k.astype(jnp.int32).astype(jnp.uint32) for k in (i, j))
    mixed = column * jnp.uint32(374761393) + row * jnp.uint32(668265263)
    return (((mixed ^ (mixed >> 13)) * jnp.uint32(1274126177)) >> 16).astype(jnp.int32).astype(i.dtype) / 65536


def between_corners(i: jax.Array, j: jax.Array, u: jax.Array, v: jax.Array) -> Surface:
    """The height at (u, v) in a cell whose corners have those heights, and its slopes along u and v."""
    a, b, c, d = (cell_height(i + di, j + dj) for dj in (0, 1) for di in (0, 1))
    near, far = a + (b - a) * u, c + (d - c) * u
    return Surface(near + (far - near) * v, (b - a) * (1 - v) + (d - c) * v, far - near)
