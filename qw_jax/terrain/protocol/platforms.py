"""The protocol's platforms."""

from functools import cached_property
from typing import NamedTuple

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


class Tiling(NamedTuple):
    """Square tiles. Of each two along x, a random one is raised, so that no lane is level."""

    tops_m: np.ndarray  # by x and y
    corner_m: tuple[float, float]  # of the first tile

    @staticmethod
    def draw(rng: np.random.Generator, start_m: float, length_m: float, heights_m: tuple[float, float]) -> "Tiling":
        lanes = round(COURSE_WIDTH_M / PLATFORM_SIDE_M) + 1
        first = rng.random((round(length_m / PLATFORM_SIDE_M / 2), lanes)) < 0.5
        raised = np.stack([first, ~first], axis=1).reshape(-1, lanes)
        edge_m = -COURSE_WIDTH_M / 2 - rng.uniform(0, PLATFORM_SIDE_M)
        return Tiling(raised * rng.uniform(*heights_m, raised.shape), (start_m, edge_m))

    def boxes(self) -> list[Geom]:
        side, raised = PLATFORM_SIDE_M, self.tops_m > 0
        tiles = zip(np.argwhere(raised) * side + self.corner_m, self.tops_m[raised], strict=True)
        return [slab((x, top), (x + side, top), y + side / 2, side / 2) for (x, y), top in tiles]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        i, j = (
            np.floor((at - edge) / PLATFORM_SIDE_M).astype(int) for at, edge in zip((x, y), self.corner_m, strict=True)
        )
        inside = (i >= 0) & (i < self.tops_m.shape[0]) & (j >= 0) & (j < self.tops_m.shape[1])
        return inside * self.tops_m[i * inside, j * inside]


class Platforms(ProtocolCourse):
    """Tiles of one height, over the whole course."""

    heights_m = (PLATFORM_HEIGHT_M, PLATFORM_HEIGHT_M)

    @cached_property
    def _tiling(self) -> Tiling:
        return Tiling.draw(self.rng(), COURSE_START_M, COURSE_LENGTH_M, self.heights_m)

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        return [plane(), *self._tiling.boxes()]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._tiling.height(x, y)
