"""Training terrain, computed from a few numbers for each robot, so that none is stored and none repeats."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.sim import course
from qw_jax.sim.course import Course, Surface, between_corners

EDGE_SHARE = 0.2  # of a tile's width, over which it rises or falls to its neighbour


class Terrain(NamedTuple):
    """Square tiles of random height on a plane that rises along x."""

    bumps_m: jax.Array
    tile_m: jax.Array
    slope: jax.Array  # rise over run


class Nearest(NamedTuple):
    """The plane that touches the ground at its closest point to some position."""

    distance_m: jax.Array
    normal: tuple[jax.Array, jax.Array, jax.Array]


def surface(terrain: Terrain | Course, x: jax.Array, y: jax.Array) -> Surface:
    """The ground's height, and its slopes along x and y. A gap counts as covered."""
    if isinstance(terrain, Course):
        return course.surface(terrain, x, y)
    i, j = jnp.floor(x / terrain.tile_m), jnp.floor(y / terrain.tile_m)
    u, v = (jnp.minimum((p / terrain.tile_m - k) / EDGE_SHARE, 1) for p, k in ((x, i), (y, j)))
    height, along, across = between_corners(i, j, u, v)
    steepness = terrain.bumps_m / (terrain.tile_m * EDGE_SHARE)
    return (
        terrain.bumps_m * height + terrain.slope * x,
        jnp.where(u < 1, steepness * along, 0) + terrain.slope,
        jnp.where(v < 1, steepness * across, 0),
    )


def nearest(terrain: Terrain | Course, x: jax.Array, y: jax.Array, z: jax.Array) -> Nearest:
    height, slope_x, slope_y = surface(terrain, x, y)
    upright = jax.lax.rsqrt(1 + slope_x * slope_x + slope_y * slope_y)
    tangent = (z - height) * upright, -slope_x * upright, -slope_y * upright, upright
    distance, nx, ny, nz = course.with_edges(terrain, x, y, z, tangent) if isinstance(terrain, Course) else tangent
    return Nearest(distance, (nx, ny, nz))
