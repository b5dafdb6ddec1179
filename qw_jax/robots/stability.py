"""How short a physics step must be for given gains. Training and evaluation hold each torque for a whole step."""

import itertools
import math

import mujoco
import numpy as np

from qw_jax.robots.motors import STICTION_RAD_S
from qw_jax.robots.robot import Robot

SWING_RAD = 0.75  # each way from the pose, over which the legs' least inertia is sought
STABLE_SHARE = 0.8  # of the step at which a leg in the air would ring for ever


def _greatest_mobility(robot: Robot, weights: np.ndarray) -> float:
    """The largest eigenvalue of the joints' inverse inertia times `weights`, in mid-air and in any usual pose."""
    model, (low, high) = robot.model, robot.anatomy.joint_limits.T
    data, mass = mujoco.MjData(model), np.empty((model.nv, model.nv))
    dofs, roots, found = model.jnt_dofadr[robot.joints], np.sqrt(weights), []
    for swing in itertools.product((-SWING_RAD, 0, SWING_RAD), repeat=2):
        angles = robot.anatomy.default_pose + np.tile([0, *swing], 4)
        data.qpos[model.jnt_qposadr[robot.joints]] = angles.clip(low, high)
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_fullM(model, data, mass)
        found.append(np.linalg.eigvalsh(roots[:, None] * np.linalg.inv(mass)[np.ix_(dofs, dofs)] * roots)[-1])
    return float(max(found))


def longest_step_s(robot: Robot, kp: float, kd: float, smooth_friction: bool = False) -> float:
    """Euler's method lets a spring and a damper settle while step × damping + step² × stiffness / 2 < 2 × inertia."""
    model = robot.model
    viscous = model.dof_damping[model.jnt_dofadr[robot.joints]] + kd
    damping = _greatest_mobility(robot, viscous + smooth_friction * robot.joint_friction_nm / STICTION_RAD_S)
    stiffness = _greatest_mobility(robot, model.jnt_stiffness[robot.joints] + kp)
    return STABLE_SHARE * 4 / (damping + math.hypot(damping, 2 * math.sqrt(stiffness)))
