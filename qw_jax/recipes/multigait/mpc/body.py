"""The robot's kinematics, from MuJoCo, in the heading frame: at the trunk, with z up and x where the trunk faces."""

import math

import mujoco
import numpy as np

from qw_jax.robots.robot import Robot


def cross_matrix(vectors: np.ndarray) -> np.ndarray:
    """For each vector v, the matrix that takes w to v × w."""
    return (vectors[..., [0, 2, 1, 2, 0, 0, 1, 0, 0]] * [0, -1, 1, 1, 0, -1, -1, 1, 0]).reshape(*vectors.shape, 3)


class Body:
    """The last measured state. It starts at rest in the home pose, which also gives the rigid body's inertia."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._model, self._data = robot, robot.model, mujoco.MjData(robot.model)
        self._angles, self._speeds = robot.model.jnt_qposadr[robot.joints], robot.model.jnt_dofadr[robot.joints]
        self.measure(robot.anatomy.default_pose, np.zeros(12), np.array([0, 0, -1.0]), np.zeros(3), np.zeros(3))
        self.home_feet = self.feet
        xx, yy, zz, xy, xz, yz = self._data.cinert[robot.trunk :, :6].sum(axis=0)  # about the centre of mass
        self.inertia = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])

    def measure(
        self, joint_pos: np.ndarray, joint_vel: np.ndarray, gravity: np.ndarray, gyro: np.ndarray, velocity: np.ndarray
    ) -> None:
        model, data = self._model, self._data
        x, y, z = gravity
        self.tilt = np.array([math.atan2(-y, -z), math.atan2(x, math.hypot(y, z))])
        data.qpos[:3], data.qpos[self._angles] = 0, joint_pos
        mujoco.mju_euler2Quat(data.qpos[3:7], [*self.tilt, 0], "XYZ")
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        self.rotation = data.xmat[self._robot.trunk].reshape(3, 3).copy()
        self.velocity, self.spin = self.rotation @ velocity, self.rotation @ gyro
        data.qvel[:3], data.qvel[3:6], data.qvel[self._speeds] = self.velocity, gyro, joint_vel
        mujoco.mj_comVel(model, data)
        self.centre_of_mass = data.subtree_com[self._robot.trunk].copy()
        self.feet = data.geom_xpos[self._robot.feet]
        self.soles = self.feet - [0, 0, self._robot.foot_radius_m]

    def jacobians(self, points: np.ndarray) -> np.ndarray:
        """(4, 3, 3): how a point on each calf moves with its own leg's joints."""
        whole = np.empty((4, 3, self._model.nv))
        for leg, foot in enumerate(self._robot.feet):
            mujoco.mj_jac(self._model, self._data, whole[leg], None, points[leg], self._model.geom_bodyid[foot])
        return np.take_along_axis(whole, self._speeds.reshape(4, 1, 3), axis=2)

    def torques_for(self, joint_acc: np.ndarray) -> np.ndarray:
        """What carries the legs' own weight and accelerates them so."""
        torques = np.empty(self._model.nv)
        self._data.qacc[self._speeds] = joint_acc
        mujoco.mj_rne(self._model, self._data, 1, torques)
        return torques[self._speeds] + self._model.dof_armature[self._speeds] * joint_acc
