"""Where the protocol's courses lie, and the boxes that they are built from."""

from dataclasses import dataclass

import mujoco
import numpy as np

from qw_jax.terrain.geometry import THICKNESS_M, Geom, Geometry

COURSE_START_M = 0.6
COURSE_LENGTH_M = 5.0
COURSE_END_M = COURSE_START_M + COURSE_LENGTH_M
COURSE_WIDTH_M = 4.0
FAR_M = 20.0  # where the level ground before and after a course ends
SLAB_HALF_WIDTH_M = 3.0


@dataclass(frozen=True)
class ProtocolCourse(Geometry):
    """A terrain along +x, with level ground before and after it. `seed` lays out what is random in it."""

    seed: tuple[int, ...] = (0,)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([*self.seed, 1])  # not the stream that sets the robot's start


def slab(
    start: tuple[float, float], end: tuple[float, float], y_m: float = 0.0, half_width_m: float = SLAB_HALF_WIDTH_M
) -> Geom:
    """A box whose top runs from one (x, z) to another."""
    run, rise = np.subtract(end, start)
    angle, half = np.arctan2(rise, run), THICKNESS_M / 2
    return {
        "type": mujoco.mjtGeom.mjGEOM_BOX,
        "size": [np.hypot(run, rise) / 2, half_width_m, half],
        "pos": [start[0] + run / 2 + half * np.sin(angle), y_m, start[1] + rise / 2 - half * np.cos(angle)],
        "quat": [np.cos(angle / 2), 0, -np.sin(angle / 2), 0],
    }
