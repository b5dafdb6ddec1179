"""How the joints move the feet, near the default pose."""

import mujoco
import numpy as np

from qw_jax.robots.robot import Robot


def _standing(robot: Robot) -> mujoco.MjData:
    data = mujoco.MjData(robot.model)
    mujoco.mj_resetDataKeyframe(robot.model, data, robot.model.key("home").id)
    mujoco.mj_forward(robot.model, data)
    return data


def foot_lifts(robot: Robot) -> np.ndarray:
    """(4, 12) how far each foot rises for a radian of each joint."""
    data, jacobians = _standing(robot), np.zeros((4, 3, robot.model.nv))
    for foot, jacobian in zip(robot.feet, jacobians, strict=True):
        mujoco.mj_jacGeom(robot.model, data, jacobian, None, foot)
    return jacobians[:, 2, robot.model.jnt_dofadr[robot.joints]]


def feet_slopes(robot: Robot) -> np.ndarray:
    """(12, 2) how each joint tilts the plane through the feet, forward and to the left."""
    places = np.column_stack([_standing(robot).geom_xpos[robot.feet, :2], np.ones(4)])
    return np.linalg.lstsq(places, foot_lifts(robot))[0][:2].T.astype(np.float32)
