"""What every terrain gives: its height, its height scan, and its geoms for C MuJoCo. This does not load JAX."""

from typing import Any

import mujoco
import numpy as np

from qw_jax.errors import InputError

FIELD_X_M = (-3.0, 9.0)  # a height field covers the protocol's course, with a run-up and room on every side
FIELD_Y_M = (-3.0, 3.0)
FIELD_CELL_M = 0.025
FLOOR_BELOW_M = 0.005  # the floor around a height field lies this far under its lowest point
THICKNESS_M = 0.1  # of the solid under a surface

Array = Any  # NumPy's or JAX's
Geom = dict[str, Any]  # the arguments of MuJoCo's `add_geom`


class Geometry:
    """The shape of a terrain. A subclass gives `height`, and the rest follows from that.

    This is all that evaluation needs. `Ground` adds what the training engines need.
    """

    def height(self, x: Array, y: Array) -> Array:
        """The height at each point, in metres."""
        raise NotImplementedError

    def height_scan(self, x: Array, y: Array) -> Array:
        """The height that a policy's map shows at each point."""
        return self.height(x, y)

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        """The solids in C MuJoCo, whose assets it adds to `spec`: by default, a height field sampled from `height`."""
        along, across = (np.linspace(a, b, round((b - a) / FIELD_CELL_M) + 1) for a, b in (FIELD_X_M, FIELD_Y_M))
        x, y = np.meshgrid(along, across)
        heights = np.broadcast_to(np.asarray(self.height(x, y), float), x.shape)
        if not np.isfinite(heights).all():
            raise InputError(f"{type(self).__name__}.height is not finite everywhere; make it so.")
        rise_m = max(np.ptp(heights), 1e-6)  # MuJoCo refuses a field of no height
        size = [np.ptp(along) / 2, np.ptp(across) / 2, rise_m, THICKNESS_M]
        spec.add_hfield(name="qw_terrain", nrow=len(across), ncol=len(along), size=size, userdata=heights.ravel())
        centre = [along.mean(), across.mean(), heights.min()]
        field = {"type": mujoco.mjtGeom.mjGEOM_HFIELD, "hfieldname": "qw_terrain", "pos": centre}
        return [plane(heights.min() - FLOOR_BELOW_M), field]


def plane(height_m: float = 0.0) -> Geom:
    """An endless level floor."""
    return {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": [0, 0, 0.1], "pos": [0, 0, height_m]}
