"""The protocol's gaps."""

from functools import cached_property

import mujoco
import numpy as np

from qw_jax.terrain.geometry import Geom, plane
from qw_jax.terrain.protocol.layout import (
    COURSE_LENGTH_M,
    COURSE_START_M,
    FAR_M,
    ProtocolCourse,
    slab,
)

GAPS = 7
GAP_WIDTH_M = 0.08
GAP_DEPTH_M = 0.10
GAP_SHIFT_M = 0.15  # the most that a gap lies off even spacing


class Gaps(ProtocolCourse):
    """Trenches across the whole course, each a random way off even spacing."""

    @cached_property
    def _edges_m(self) -> np.ndarray:
        centres = COURSE_START_M + (np.arange(GAPS) + 0.5) * COURSE_LENGTH_M / GAPS
        centres += self.rng().uniform(-GAP_SHIFT_M, GAP_SHIFT_M, GAPS)
        return np.add.outer(centres, [-GAP_WIDTH_M / 2, GAP_WIDTH_M / 2]).ravel()

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        solid_m = np.r_[-FAR_M, self._edges_m, FAR_M].reshape(-1, 2)
        return [plane(-GAP_DEPTH_M), *(slab((start, 0), (end, 0)) for start, end in solid_m)]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -GAP_DEPTH_M * (np.searchsorted(self._edges_m, x) % 2)
