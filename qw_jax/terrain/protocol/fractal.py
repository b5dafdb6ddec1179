"""The protocol's rough ground."""

from functools import cached_property

import mujoco
import numpy as np

from qw_jax.terrain.geometry import THICKNESS_M, Geom, plane
from qw_jax.terrain.protocol.layout import (
    COURSE_END_M,
    COURSE_LENGTH_M,
    COURSE_START_M,
    COURSE_WIDTH_M,
    FAR_M,
    ProtocolCourse,
    slab,
)

FRACTAL_RANGE_M = 0.08  # from the lowest point to the highest
FRACTAL_CELL_M = 0.1
FRACTAL_OCTAVES = 3


class Fractal(ProtocolCourse):
    """Octaves of value noise, each half as wide and high as the last."""

    @cached_property
    def _heights_m(self) -> np.ndarray:
        """The grid's heights, by y and x. The whole range lies within half a metre of the centre line."""
        from scipy.ndimage import map_coordinates  # slow to load, and no other ground needs it

        rng, size = self.rng(), [round(side / FRACTAL_CELL_M) + 1 for side in (COURSE_WIDTH_M, COURSE_LENGTH_M)]
        cells = np.indices(size)
        octaves = [2**i * map_coordinates(rng.random(size), cells / 2**i, order=1) for i in range(FRACTAL_OCTAVES)]
        noise = np.sum(octaves, axis=0)
        middle = noise[np.abs(np.linspace(-0.5, 0.5, size[0]) * COURSE_WIDTH_M) < 0.501, 1:-1]
        heights = FRACTAL_RANGE_M * (((noise - middle.min()) / np.ptp(middle)).clip(0, 1) - 0.5)
        heights[:, [0, -1]] = 0
        return heights

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        rows, columns = self._heights_m.shape
        size = [COURSE_LENGTH_M / 2, COURSE_WIDTH_M / 2, FRACTAL_RANGE_M, THICKNESS_M]
        spec.add_hfield(name="qw_fractal", nrow=rows, ncol=columns, size=size, userdata=self._heights_m.ravel())
        centre = [COURSE_START_M + COURSE_LENGTH_M / 2, 0, -FRACTAL_RANGE_M / 2]
        return [
            plane(-FRACTAL_RANGE_M),
            slab((-FAR_M, 0), (COURSE_START_M, 0)),
            {"type": mujoco.mjtGeom.mjGEOM_HFIELD, "hfieldname": "qw_fractal", "pos": centre},
            slab((COURSE_END_M, 0), (FAR_M, 0)),
        ]

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        heights = self._heights_m
        along = ((x - COURSE_START_M) / FRACTAL_CELL_M).clip(0, heights.shape[1] - 1.0001)
        across = ((y + COURSE_WIDTH_M / 2) / FRACTAL_CELL_M).clip(0, heights.shape[0] - 1.0001)
        column, row = along.astype(int), across.astype(int)
        u, v = along - column, across - row
        corner = np.where(u > v, heights[row, column + 1], heights[row + 1, column])  # a cell is two triangles
        high, low = np.maximum(u, v), np.minimum(u, v)
        return (1 - high) * heights[row, column] + (high - low) * corner + low * heights[row + 1, column + 1]
