"""The protocol's gaps."""

from functools import cached_property
from typing import NamedTuple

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


class Trenches(NamedTuple):
    """Gaps across a level floor, each a random way off even spacing."""

    edges_m: np.ndarray

    @staticmethod
    def draw(rng: np.random.Generator, start_m: float, length_m: float, count: int) -> "Trenches":
        centres = start_m + (np.arange(count) + 0.5) * length_m / count
        centres += rng.uniform(-GAP_SHIFT_M, GAP_SHIFT_M, count)
        return Trenches(np.add.outer(centres, [-GAP_WIDTH_M / 2, GAP_WIDTH_M / 2]).ravel())

    def floor(self, end_m: float) -> list[Geom]:
        solid_m = np.r_[-FAR_M, self.edges_m, end_m].reshape(-1, 2)
        return [plane(-GAP_DEPTH_M), *(slab((start, 0), (end, 0)) for start, end in solid_m)]

    def height(self, x: np.ndarray) -> np.ndarray:
        return -GAP_DEPTH_M * (np.searchsorted(self.edges_m, x) % 2)


class Gaps(ProtocolCourse):
    """Trenches over the whole course."""

    @cached_property
    def _trenches(self) -> Trenches:
        return Trenches.draw(self.rng(), COURSE_START_M, COURSE_LENGTH_M, GAPS)

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        return self._trenches.floor(FAR_M)

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._trenches.height(x)
