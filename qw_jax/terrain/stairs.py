"""Stairs, a step or a sill, with true risers and edges."""

import jax
import jax.numpy as jnp

from qw_jax.terrain.ground import Ground, Nearest, Surface

START_HEADING_SHARE = 1 / 6  # of a half turn, to either side of straight ahead


class Stairs(Ground):
    """A flight up along x to a landing around x = 0, and the same flight down. A sill is one step with a short top."""

    rise_m: jax.Array
    tread_m: jax.Array
    steps: jax.Array
    landing_m: jax.Array
    start_m: jax.Array  # the x at which an episode starts

    def _from_first_riser_m(self, x: jax.Array) -> jax.Array:
        return self.landing_m / 2 + (self.steps - 1) * self.tread_m - jnp.abs(x)

    def _step_under(self, x: jax.Array) -> jax.Array:
        """0 on the floor, and `steps` on the landing."""
        return jnp.clip(jnp.ceil(self._from_first_riser_m(x) / self.tread_m), 0, self.steps)

    def height(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self.rise_m * self._step_under(x)

    def surface(self, x: jax.Array, y: jax.Array) -> Surface:
        return Surface(self.height(x, y), 0 * x, 0 * x)

    def nearest(self, x: jax.Array, y: jax.Array, z: jax.Array) -> Nearest:
        """The tread underfoot, or the next riser or its edge."""
        along, step = self._from_first_riser_m(x), self._step_under(x)
        over_tread, downhill = z - self.rise_m * step, jnp.where(x < 0, -1, 1).astype(x.dtype)
        to_riser, over_edge = step * self.tread_m - along, jnp.maximum(over_tread - self.rise_m, 0)
        to_next = jnp.sqrt(to_riser * to_riser + over_edge * over_edge + 1e-18)
        by_next = (step < self.steps) & (to_next < over_tread)
        # A fast foot's centre can end a physics step inside a stair. It leaves by the nearer open face.
        to_own_riser = to_riser - self.tread_m
        inside = (step > 0) & (over_tread < to_own_riser) & (over_tread > -self.rise_m)
        distance = jnp.where(by_next, to_next, jnp.where(inside, to_own_riser, over_tread))
        outward = jnp.where(by_next, to_riser / to_next, jnp.where(inside, 1, 0))
        up = jnp.where(by_next, over_edge / to_next, jnp.where(inside, 0, 1))
        return Nearest(distance, (downhill * outward, 0 * z, up))

    def start_place(self, x: jax.Array, y: jax.Array, yaw: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        return self.start_m, y, START_HEADING_SHARE * yaw
