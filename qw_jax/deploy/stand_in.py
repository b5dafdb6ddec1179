"""The back end that needs no robot: the policy's own MuJoCo model."""

from __future__ import annotations

from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from qw_jax.deploy.clock import Metronome
from qw_jax.deploy.robot import SetupError

TIMESTEP_S = 0.001
SINK_S = 3.0
EVERYTHING = str(2**31 - 1)  # as a collision mask: whichever bits the robot's file uses
UNUSED = {"actuator", "custom", "general", "light", "sensor"}  # tags, in the body of the file and in its defaults
SCENERY = ("worldbody", "geom")


class StandIn:
    """It starts lying on a flat floor. Its time is simulated, and passes as fast as it can unless `real_time`."""

    def __init__(self, metadata: dict[str, Any], real_time: bool = False) -> None:
        self.model = model = _scene(metadata)
        self.data = mujoco.MjData(model)
        joints = [model.joint(name).id for name in metadata["joint_names"]]
        self._angles, self._speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._feet = [model.geom(name).id for name in metadata["foot_names"]]
        self._floor = model.geom("qw_floor").id
        self._metronome = Metronome() if real_time else None

        mujoco.mj_resetDataKeyframe(model, self.data, model.key("home").id)
        self.write(np.zeros(12), np.zeros(12), np.full(12, metadata["config"]["controller"]["kd"][1]), np.zeros(12))
        self._due_s = 0.0
        self._advance(SINK_S)
        self._start_m = self.data.qpos[:2].copy()

    def read(self) -> tuple[float, dict[str, Any]]:
        pairs = self.data.contact.geom
        return 0.0, {
            "joint_pos": self.data.qpos[self._angles],
            "joint_vel": self.data.qvel[self._speeds],
            "gravity": -self.data.xmat[self.model.jnt_bodyid[0], 6:],
            "gyro": self.data.qvel[3:6].copy(),
            "contact": np.isin(self._feet, pairs[(pairs == self._floor).any(axis=1)]),
        }

    def write(self, q: np.ndarray, kp: np.ndarray, kd: np.ndarray, torque: np.ndarray) -> None:
        self.data.ctrl[:] = q
        self.model.actuator_gainprm[:, 0] = kp
        self.model.actuator_biasprm[:, :3] = np.column_stack([torque, -kp, -kd])

    def wait(self, period_s: float) -> None:
        self._advance(period_s)
        if self._metronome:
            self._metronome.wait(period_s)

    def now(self) -> float:
        return float(self.data.time)

    def travel_m(self) -> np.ndarray:
        """Forward and to the left of where it lay."""
        return self.data.qpos[:2] - self._start_m

    def _advance(self, seconds: float) -> None:
        self._due_s += seconds
        mujoco.mj_step(self.model, self.data, round((self._due_s - self.data.time) / TIMESTEP_S))
        mujoco.mj_forward(self.model, self.data)


def _scene(metadata: dict[str, Any]) -> mujoco.MjModel:
    """The robot on a floor, with servos in the policy's order. It keeps to XML that Python 3.8's old MuJoCo reads."""
    root = ElementTree.fromstring(metadata["mjcf"])
    for parent in list(root.iter()):
        parent[:] = [each for each in parent if each.tag not in UNUSED and (parent.tag, each.tag) != SCENERY]
    floor = {"name": "qw_floor", "type": "plane", "size": "0 0 1", "contype": EVERYTHING, "conaffinity": EVERYTHING}
    ElementTree.SubElement(ElementTree.SubElement(root, "worldbody"), "geom", floor)
    servos = ElementTree.SubElement(root, "actuator")
    for joint, limit_nm in zip(metadata["joint_names"], metadata["torque_limits"]):
        ElementTree.SubElement(servos, "position", joint=joint, gear="1", forcerange=f"{-limit_nm} {limit_nm}")
    try:
        model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"))
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise SetupError(f"MuJoCo {mujoco.__version__} cannot read the policy's robot ({cause}); upgrade it.") from None
    model.opt.timestep = TIMESTEP_S
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST  # a stop's damping is too firm for Euler's
    model.actuator_ctrllimited[:] = False
    return model
