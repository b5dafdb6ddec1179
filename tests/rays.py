"""MuJoCo's own view of a terrain."""

import mujoco
import numpy as np

from qw_jax.evaluation import arena
from qw_jax.robots.robot import load_robot

A1 = load_robot("a1")


def cast(ground, x, y):
    """The ground's height, by rays from above with the robot out of the way."""
    model = arena.arena(A1, ground)
    data, down, hit = mujoco.MjData(model), np.array([0, 0, -1.0]), np.zeros(1, np.int32)
    data.qpos[1] = 50
    mujoco.mj_forward(model, data)
    points = np.column_stack(np.broadcast_arrays(x, y, 2.0))
    return np.array([2 - mujoco.mj_ray(model, data, point, down, None, 1, -1, hit) for point in points])
