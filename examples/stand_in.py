"""A MuJoCo model behind the calls of a vendor's SDK, for `deploy.py` to drive."""

from typing import Any

import mujoco
import numpy as np


class StandIn:
    """It starts limp on the floor, and lists its joints and feet in the order of its file."""

    def __init__(self, mjcf: str) -> None:
        self.model = model = mujoco.MjModel.from_xml_string(mjcf)
        self.data = mujoco.MjData(model)
        self.joint_names = [model.joint(joint).name for joint in model.actuator_trnid[:, 0]]
        self._feet = np.flatnonzero(model.geom_priority > 0)
        self.foot_names = [model.geom(foot).name for foot in self._feet]
        mujoco.mj_resetDataKeyframe(model, self.data, model.key("home").id)
        self.write(self.data.ctrl, np.zeros(12), -model.actuator_biasprm[:, 2], np.zeros(12))
        self.wait(2.0)

    def read(self) -> tuple[float, dict[str, Any]]:
        return 0.0, {
            "joint_pos": self.data.actuator_length.copy(),
            "joint_vel": self.data.actuator_velocity.copy(),
            "gravity": -self.data.xmat[self.model.jnt_bodyid[0], 6:],
            "gyro": self.data.qvel[3:6].copy(),
            "contact": np.isin(self._feet, self.data.contact.geom),
        }

    def write(self, q: np.ndarray, kp: np.ndarray, kd: np.ndarray, torque: np.ndarray) -> None:
        self.data.ctrl, self.model.actuator_gainprm[:, 0] = q, kp
        self.model.actuator_biasprm[:, :3] = np.column_stack([torque, -kp, -kd])

    def wait(self, period_s: float) -> None:
        mujoco.mj_step(self.model, self.data, round(period_s / self.model.opt.timestep))
        mujoco.mj_forward(self.model, self.data)
