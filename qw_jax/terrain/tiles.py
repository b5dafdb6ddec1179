"""A floor of uneven tiles."""

import jax
import jax.numpy as jnp

from qw_jax.terrain.ground import Ground, Surface
from qw_jax.terrain.noise import between_corners

EDGE_SHARE = 0.2  # of a tile's width, over which it rises or falls to its neighbour
START_AREA_TILES = 30


class Tiles(Ground):
    """Square tiles of random height on a plane that rises along x."""

    bumps_m: jax.Array
    tile_m: jax.Array
    slope: jax.Array  # rise over run

    def height(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self.surface(x, y).height_m

    def surface(self, x: jax.Array, y: jax.Array) -> Surface:
        i, j = jnp.floor(x / self.tile_m), jnp.floor(y / self.tile_m)
        u, v = (jnp.minimum((p / self.tile_m - k) / EDGE_SHARE, 1) for p, k in ((x, i), (y, j)))
        height, along, across = between_corners(i, j, u, v)
        steepness = self.bumps_m / (self.tile_m * EDGE_SHARE)
        return Surface(
            self.bumps_m * height + self.slope * x,
            jnp.where(u < 1, steepness * along, 0) + self.slope,
            jnp.where(v < 1, steepness * across, 0),
        )

    def datum_m(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self.height(x, y)[0]

    def incline(self, x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        return self.slope, jnp.zeros(())

    def roughness_m(self) -> jax.Array:
        return self.bumps_m

    def start_place(self, x: jax.Array, y: jax.Array, yaw: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        return START_AREA_TILES * self.tile_m * x, START_AREA_TILES * self.tile_m * y, yaw
