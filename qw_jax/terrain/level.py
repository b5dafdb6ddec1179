"""A level floor."""

import mujoco
import numpy as np

from qw_jax.terrain.geometry import Geom, Geometry, plane


class Level(Geometry):
    """An endless floor at height 0."""

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.zeros(np.shape(x))

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        return [plane()]


LEVEL = Level()
