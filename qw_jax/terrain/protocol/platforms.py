"""The protocol's platforms."""

from functools import cached_property

import mujoco
import numpy as np

from qw_jax.terrain.geometry import Geom, plane
from qw_jax.terrain.protocol.layout import (
    COURSE_LENGTH_M,
    COURSE_START_M,
    COURSE_WIDTH_M,
    ProtocolCourse,
    slab,
)

PLATFORM_HEIGHT_M = 0.06
PLATFORM_SIDE_M = 0.5


class Platforms(ProtocolCourse):
    """Square tiles. Of each two along x, a random one is raised, so that no lane is level."""

    @cached_property
    def _layout(self) -> tuple[np.ndarray, float]:
        """Which tiles are raised, by x and y, and the y of the first one's edge."""
        rng, lanes = self.rng(), round(COURSE_WIDTH_M / PLATFORM_SIDE_M) + 1
        first = rng.random((round(COURSE_LENGTH_M / PLATFORM_SIDE_M / 2), lanes)) < 0.5
        raised = np.stack([first, ~first], axis=1).reshape(-1, lanes)
        return raised, -COURSE_WIDTH_M / 2 - rng.uniform(0, PLATFORM_SIDE_M)

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        (raised, edge_m), side, top = self._layout, PLATFORM_SIDE_M, PLATFORM_HEIGHT_M
        corners = np.argwhere(raised) * side + [COURSE_START_M, edge_m]
        return [plane(), *(slab((x, top), (x + side, top), y + side / 2, side / 2) for x, y in corners)]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        raised, edge_m = self._layout
        i, j = (np.floor(metres / PLATFORM_SIDE_M).astype(int) for metres in (x - COURSE_START_M, y - edge_m))
        inside = (i >= 0) & (i < raised.shape[0]) & (j >= 0) & (j < raised.shape[1])
        return PLATFORM_HEIGHT_M * (inside & raised[i * inside, j * inside])
