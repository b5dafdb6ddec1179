"""The quietness dial, and its automatic mode: silent on a level floor, firm on a slope."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control.settings import DialSettings

SMOOTHING_S = 0.6  # about a stride, over which the feet's own lifting averages out


class Dial(NamedTuple):
    wanted: jax.Array  # (1,) from 0 to 1, or negative for automatic
    incline: jax.Array  # (2,) the ground's rise over run, forward and to the left

    def after(self, feet_slope: jax.Array, gravity: jax.Array, dt_s: float) -> "Dial":
        """`feet_slope` is that of the plane through the feet, in the trunk's frame, where a level one has gravity's."""
        return self._replace(incline=self.incline + dt_s / SMOOTHING_S * (feet_slope - gravity[:2] - self.incline))

    def quietness(self, settings: DialSettings) -> jax.Array:
        level, steep = (float(np.tan(np.radians(degrees))) for degrees in settings.automatic_deg)
        automatic = (steep - jnp.sqrt(jnp.sum(self.incline * self.incline))) / max(steep - level, 1e-6)
        return jnp.clip(jnp.where(self.wanted < 0, automatic, self.wanted), 0, 1)
