"""The ground in evaluation. Each kind gives its geoms for C MuJoCo, and its height anywhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import mujoco
import numpy as np

RAMP_LENGTH_M = 0.5
COURSE_START_M, COURSE_LENGTH_M, COURSE_WIDTH_M = 0.6, 5.0, 4.0
COURSE_END_M = COURSE_START_M + COURSE_LENGTH_M
FRACTAL_RANGE_M, FRACTAL_CELL_M, FRACTAL_OCTAVES = 0.08, 0.1, 3
SLOPE_DEG, SLOPE_RUN_M = 15.0, 2.0
PLATFORM_HEIGHT_M, PLATFORM_SIDE_M = 0.06, 0.5
GAP_WIDTH_M, GAP_DEPTH_M, GAPS, GAP_SHIFT_M = 0.08, 0.10, 7, 0.15
BALL_KG, BALL_RADIUS_M, BALL_M_S, BALL_EVERY_S = 2.0, 0.1, 4.0, 2.0
_FAR_M, _HALF_WIDTH_M, _THICKNESS_M = 20.0, 3.0, 0.1

Shape = dict[str, Any]  # the arguments of MuJoCo's `add_geom`


def _slab(
    start: tuple[float, float], end: tuple[float, float], y_m: float = 0.0, half_width_m: float = _HALF_WIDTH_M
) -> Shape:
    """A box whose top runs from one (x, z) to another."""
    run, rise = np.subtract(end, start)
    angle, half = np.arctan2(rise, run), _THICKNESS_M / 2
    return {
        "type": mujoco.mjtGeom.mjGEOM_BOX,
        "size": [np.hypot(run, rise) / 2, half_width_m, half],
        "pos": [start[0] + run / 2 + half * np.sin(angle), y_m, start[1] + rise / 2 - half * np.cos(angle)],
        "quat": [np.cos(angle / 2), 0, -np.sin(angle / 2), 0],
    }


@dataclass(frozen=True)
class Ground:
    """A level floor; with `ramp_deg`, a ramp rises along +x from `ramp_start_m` to a level platform."""

    friction: float
    ramp_deg: float = 0.0
    ramp_start_m: float = 0.0
    floor_m: ClassVar[float] = 0.0  # the height of the endless plane under everything
    has_ball: ClassVar[bool] = False

    @property
    def ramp_top_m(self) -> tuple[float, float]:
        """The x and z of the ramp's upper edge."""
        angle = np.radians(self.ramp_deg)
        return self.ramp_start_m + RAMP_LENGTH_M * np.cos(angle), RAMP_LENGTH_M * np.sin(angle)

    def shapes(self, spec: mujoco.MjSpec) -> list[Shape]:
        top = self.ramp_top_m
        return [_slab((self.ramp_start_m, 0), top), _slab(top, (top[0] + _FAR_M, top[1]))] if self.ramp_deg else []

    def height_m(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        top_x, top_z = self.ramp_top_m
        return np.interp(x, [self.ramp_start_m, top_x], [0, top_z])


@dataclass(frozen=True)
class Course(Ground):
    """A terrain along +x, with level ground before and after it. `seed` lays out what is random in it."""

    seed: tuple[int, ...] = (0,)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([*self.seed, 1])  # not the stream that sets the robot's start


class Fractal(Course):
    """Octaves of value noise, each half as wide and high as the last."""

    floor_m = -FRACTAL_RANGE_M

    @cached_property
    def _heights_m(self) -> np.ndarray:
        """By y and x. The whole range lies within half a metre of the centre line."""
        from scipy.ndimage import map_coordinates  # slow to load, and no other ground needs it

        rng, size = self._rng(), [round(side / FRACTAL_CELL_M) + 1 for side in (COURSE_WIDTH_M, COURSE_LENGTH_M)]
        cells = np.indices(size)
        octaves = [2**i * map_coordinates(rng.random(size), cells / 2**i, order=1) for i in range(FRACTAL_OCTAVES)]
        noise = np.sum(octaves, axis=0)
        middle = noise[np.abs(np.linspace(-0.5, 0.5, size[0]) * COURSE_WIDTH_M) < 0.501, 1:-1]
        heights = FRACTAL_RANGE_M * (((noise - middle.min()) / np.ptp(middle)).clip(0, 1) - 0.5)
        heights[:, [0, -1]] = 0
        return heights

    def shapes(self, spec: mujoco.MjSpec) -> list[Shape]:
        rows, columns = self._heights_m.shape
        size = [COURSE_LENGTH_M / 2, COURSE_WIDTH_M / 2, FRACTAL_RANGE_M, _THICKNESS_M]
        spec.add_hfield(name="qw_fractal", nrow=rows, ncol=columns, size=size, userdata=self._heights_m.ravel())
        centre = [COURSE_START_M + COURSE_LENGTH_M / 2, 0, -FRACTAL_RANGE_M / 2]
        return [
            _slab((-_FAR_M, 0), (COURSE_START_M, 0)),
            {"type": mujoco.mjtGeom.mjGEOM_HFIELD, "hfieldname": "qw_fractal", "pos": centre},
            _slab((COURSE_END_M, 0), (_FAR_M, 0)),
        ]

    def height_m(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        heights = self._heights_m
        along = ((x - COURSE_START_M) / FRACTAL_CELL_M).clip(0, heights.shape[1] - 1.0001)
        across = ((y + COURSE_WIDTH_M / 2) / FRACTAL_CELL_M).clip(0, heights.shape[0] - 1.0001)
        column, row = along.astype(int), across.astype(int)
        u, v = along - column, across - row
        corner = np.where(u > v, heights[row, column + 1], heights[row + 1, column])  # a cell is two triangles
        high, low = np.maximum(u, v), np.minimum(u, v)
        return (1 - high) * heights[row, column] + (high - low) * corner + low * heights[row + 1, column + 1]


class Slope(Course):
    """Up, level and down."""

    _X_M = (COURSE_START_M, COURSE_START_M + SLOPE_RUN_M, COURSE_END_M - SLOPE_RUN_M, COURSE_END_M)
    _Z_M = np.array([0, 1, 1, 0]) * SLOPE_RUN_M * np.tan(np.radians(SLOPE_DEG))

    def shapes(self, spec: mujoco.MjSpec) -> list[Shape]:
        corners = list(zip(self._X_M, self._Z_M, strict=True))
        return list(map(_slab, corners[:-1], corners[1:]))

    def height_m(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.interp(x, self._X_M, self._Z_M)


class Platforms(Course):
    """Square tiles. Of each two along x, a random one is raised, so that no lane is level."""

    @cached_property
    def _layout(self) -> tuple[np.ndarray, float]:
        """Which tiles are raised, by x and y, and the y of the first one's edge."""
        rng, lanes = self._rng(), round(COURSE_WIDTH_M / PLATFORM_SIDE_M) + 1
        first = rng.random((round(COURSE_LENGTH_M / PLATFORM_SIDE_M / 2), lanes)) < 0.5
        raised = np.stack([first, ~first], axis=1).reshape(-1, lanes)
        return raised, -COURSE_WIDTH_M / 2 - rng.uniform(0, PLATFORM_SIDE_M)

    def shapes(self, spec: mujoco.MjSpec) -> list[Shape]:
        (raised, edge_m), side, top = self._layout, PLATFORM_SIDE_M, PLATFORM_HEIGHT_M
        corners = np.argwhere(raised) * side + [COURSE_START_M, edge_m]
        return [_slab((x, top), (x + side, top), y + side / 2, side / 2) for x, y in corners]

    def height_m(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        raised, edge_m = self._layout
        i, j = (np.floor(metres / PLATFORM_SIDE_M).astype(int) for metres in (x - COURSE_START_M, y - edge_m))
        inside = (i >= 0) & (i < raised.shape[0]) & (j >= 0) & (j < raised.shape[1])
        return PLATFORM_HEIGHT_M * (inside & raised[i * inside, j * inside])


class Gaps(Course):
    """Trenches across the whole course, each a random way off even spacing."""

    floor_m = -GAP_DEPTH_M

    @cached_property
    def _edges_m(self) -> np.ndarray:
        centres = COURSE_START_M + (np.arange(GAPS) + 0.5) * COURSE_LENGTH_M / GAPS
        centres += self._rng().uniform(-GAP_SHIFT_M, GAP_SHIFT_M, GAPS)
        return np.add.outer(centres, [-GAP_WIDTH_M / 2, GAP_WIDTH_M / 2]).ravel()

    def shapes(self, spec: mujoco.MjSpec) -> list[Shape]:
        return [_slab((a, 0), (b, 0)) for a, b in np.r_[-_FAR_M, self._edges_m, _FAR_M].reshape(-1, 2)]

    def height_m(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -GAP_DEPTH_M * (np.searchsorted(self._edges_m, x) % 2)


class Projectiles(Course):
    """A level floor, on which `Simulation` throws a ball at the trunk."""

    has_ball = True


COURSES = {"fractal": Fractal, "slope": Slope, "platforms": Platforms, "gaps": Gaps, "projectiles": Projectiles}
