"""The ground under one robot, computed from a few numbers, so that none is stored and none repeats."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp

from qw_jax.terrain.geometry import Geometry
from qw_jax.terrain.names import TERRAINS


class Surface(NamedTuple):
    height_m: jax.Array
    slope_x: jax.Array  # rise over run
    slope_y: jax.Array


class Nearest(NamedTuple):
    """The plane that touches the ground at its closest point to some position."""

    distance_m: jax.Array
    normal: tuple[jax.Array, jax.Array, jax.Array]


@dataclass_transform(frozen_default=True)
class Ground(Geometry):
    """A terrain that robots can train on, as well as be evaluated on.

    A subclass lists its numbers as fields, one scalar each, and gives `height` in JAX. Walls need their own `nearest`.
    The methods are elementwise, so that both engines and the GPU kernel can call it.
    """

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True)(cls))

    def surface(self, x: jax.Array, y: jax.Array) -> Surface:
        height, along = jax.linearize(self.height, x, y)
        one, zero = jnp.ones_like(x), jnp.zeros_like(x)
        return Surface(height, along(one, zero), along(zero, one))

    def nearest(self, x: jax.Array, y: jax.Array, z: jax.Array) -> Nearest:
        height, slope_x, slope_y = self.surface(x, y)
        upright = jax.lax.rsqrt(1 + slope_x * slope_x + slope_y * slope_y)
        return Nearest((z - height) * upright, (-slope_x * upright, -slope_y * upright, upright))

    def datum_m(self, x: jax.Array, y: jax.Array) -> jax.Array:
        """The level from which the trunk's height counts. The points are the trunk's and then the knees'."""
        return self.height(x, y).mean()

    def incline(self, x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The slopes that the critic is told."""
        return self.surface(x, y)[1:]

    def roughness_m(self) -> jax.Array:
        """The size of the bumps that the critic is told."""
        return jnp.zeros(())

    def start_place(self, x: jax.Array, y: jax.Array, yaw: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Where an episode starts, from a draw of x and y between -1 and 1, and of any heading."""
        return 10 * x, 10 * y, yaw


Terrain = Callable[[jax.Array, jax.Array], Ground]  # draws a ground from a key and a difficulty: 1 is full size
Draw = TypeVar("Draw", bound=Terrain)


def terrain(draw: Draw) -> Draw:
    """Register a terrain under its function's name.

    By that name, a recipe's table `terrains` gives it a share of the episodes, and `evaluate` and `video` lay it out.
    """
    TERRAINS[draw.__name__] = draw
    return draw
