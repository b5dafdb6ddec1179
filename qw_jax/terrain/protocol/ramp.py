"""The ramp on which a policy's steepest climb is found."""

from dataclasses import dataclass

import mujoco
import numpy as np

from qw_jax.terrain.geometry import Geom, Geometry, plane
from qw_jax.terrain.protocol.layout import FAR_M, slab

RAMP_LENGTH_M = 0.5


@dataclass(frozen=True)
class Ramp(Geometry):
    """A ramp that rises along +x, from the floor at `start_m` to a level platform."""

    degrees: float
    start_m: float

    @property
    def top_m(self) -> tuple[float, float]:
        """The x and z of the upper edge."""
        angle = np.radians(self.degrees)
        return self.start_m + RAMP_LENGTH_M * np.cos(angle), RAMP_LENGTH_M * np.sin(angle)

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        top_x, top_z = self.top_m
        return [plane(), slab((self.start_m, 0), self.top_m), slab(self.top_m, (top_x + FAR_M, top_z))]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        top_x, top_z = self.top_m
        return np.interp(x, [self.start_m, top_x], [0, top_z])
