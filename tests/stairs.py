"""Training's stairs as C MuJoCo's boxes."""

import mujoco
import numpy as np


class Boxes:
    """One for each stair, on a floor, and a tiny sphere with which MuJoCo finds the nearest of them."""

    def __init__(self, stairs):
        spec = mujoco.MjSpec()
        for below_top in range(int(stairs.steps) + 1):
            half_m = stairs.landing_m / 2 + below_top * stairs.tread_m + 50 * (below_top == stairs.steps)
            top_m = (stairs.steps - below_top) * stairs.rise_m
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[half_m, 50, 1], pos=[0, 0, top_m - 1])
        spec.worldbody.add_body(mocap=True).add_geom(size=[1e-4, 0, 0])
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)

    def nearest(self, point):
        """The distance from a point outside them, and the normal there."""
        self.data.mocap_pos[0], probe = point, self.model.ngeom - 1
        mujoco.mj_kinematics(self.model, self.data)
        ends = np.zeros((probe, 6))
        gaps = [mujoco.mj_geomDistance(self.model, self.data, box, probe, 9, end) for box, end in enumerate(ends)]
        away = point - ends[np.argmin(gaps), :3]
        return min(gaps) + 1e-4, away / np.linalg.norm(away)
