"""The protocol's mixed course: level ground and obstacles in turn, each stretch at a speed of its own."""

from functools import cached_property

import mujoco
import numpy as np

from qw_jax.terrain.geometry import Geom
from qw_jax.terrain.protocol.gaps import Trenches
from qw_jax.terrain.protocol.layout import COURSE_START_M, FAR_M, ProtocolCourse
from qw_jax.terrain.protocol.platforms import PLATFORM_HEIGHT_M, Tiling
from qw_jax.terrain.protocol.scattered import HEIGHTS_M

OBSTACLES = ("platforms", "scattered", "gaps")
LEVEL_M, OBSTACLE_M = 3.0, 2.0
GAPS = 3
LEVEL_M_S, OBSTACLE_M_S = (0.4, 2.0), (0.4, 1.5)
WARNING_M = 1.0  # an obstacle's speed holds from this far before it


class MixedCourse(ProtocolCourse):
    """Three stretches of obstacles in a random order, with level ground before, between and after them."""

    end_m = COURSE_START_M + len(OBSTACLES) * (LEVEL_M + OBSTACLE_M) + LEVEL_M

    @cached_property
    def _layout(self) -> tuple[list[Tiling], Trenches, np.ndarray, np.ndarray]:
        """The tiles, the gaps, where the speed changes, and each stretch's speed."""
        rng = self.rng()
        starts_m = COURSE_START_M + LEVEL_M + (LEVEL_M + OBSTACLE_M) * np.arange(len(OBSTACLES))
        start_of = dict(zip(OBSTACLES, rng.permutation(starts_m), strict=True))
        heights_m = {"platforms": (PLATFORM_HEIGHT_M, PLATFORM_HEIGHT_M), "scattered": HEIGHTS_M}
        tilings = [Tiling.draw(rng, start_of[name], OBSTACLE_M, span) for name, span in heights_m.items()]
        trenches = Trenches.draw(rng, start_of["gaps"], OBSTACLE_M, GAPS)
        changes_m = np.add.outer(starts_m, [-WARNING_M, OBSTACLE_M]).ravel()
        spans = [LEVEL_M_S, *[OBSTACLE_M_S, LEVEL_M_S] * len(OBSTACLES)]
        return tilings, trenches, changes_m, rng.uniform(*np.transpose(spans))

    def speed_m_s(self, x_m: float) -> float:
        """The command for a trunk that is this far along."""
        *_, changes_m, speeds_m_s = self._layout
        return float(speeds_m_s[np.searchsorted(changes_m, x_m)])

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        tilings, trenches, *_ = self._layout
        return trenches.floor(self.end_m + FAR_M) + [box for tiling in tilings for box in tiling.boxes()]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        tilings, trenches, *_ = self._layout
        return sum(tiling.height(x, y) for tiling in tilings) + trenches.height(x)
