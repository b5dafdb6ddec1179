"""The protocol's hill."""

import mujoco
import numpy as np

from qw_jax.terrain.geometry import Geom, plane
from qw_jax.terrain.protocol.layout import COURSE_END_M, COURSE_START_M, ProtocolCourse, slab

SLOPE_DEG = 15.0
SLOPE_RUN_M = 2.0


class Slope(ProtocolCourse):
    """A ramp up, a level top, and a ramp down."""

    _X_M = (COURSE_START_M, COURSE_START_M + SLOPE_RUN_M, COURSE_END_M - SLOPE_RUN_M, COURSE_END_M)
    _Z_M = np.array([0, 1, 1, 0]) * SLOPE_RUN_M * np.tan(np.radians(SLOPE_DEG))

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        corners = list(zip(self._X_M, self._Z_M, strict=True))
        return [plane(), *map(slab, corners[:-1], corners[1:])]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.interp(x, self._X_M, self._Z_M)
