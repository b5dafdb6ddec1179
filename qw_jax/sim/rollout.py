"""Exported controllers driving robots in C MuJoCo, with physics and PD at 1 kHz."""

import copy
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from mujoco.batch import Batch

from qw_jax import runtime
from qw_jax.control.signals import Drive, Sensors
from qw_jax.machine import usable_cores
from qw_jax.sim import arena
from qw_jax.sim.motors import MotorLimits, motor_torque
from qw_jax.sim.robot import Robot
from qw_jax.sim.settings import Flaws
from qw_jax.sim.trace import Trace, in_trunk_frame

START_POSE_RAD = 0.05
START_LIFT_SHARE = 0.03  # of the standing height
SENSOR_NOISE = Sensors(0.01, 1.5, 0.05, 0.2, 0.0)  # half-widths at `sensor_noise` 1: the quiet paper's, for training


class Simulation:
    """One robot for each seed, which sets its start: a little off the default pose, and just above the floor."""

    def __init__(
        self,
        robot: Robot,
        controller: runtime.Controller,
        ground: arena.Ground,
        seeds: Sequence[int | Sequence[int]],
        flaws: Flaws,
    ) -> None:
        self.robot, self.flaws, self.model = robot, flaws, arena.arena(robot, ground)
        self.rate_hz = controller.rate_hz
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._controllers = [copy.copy(controller) for _ in seeds]
        self._angles, self._speeds = self.model.jnt_qposadr[robot.joints], self.model.jnt_dofadr[robot.joints]
        self._limits = MotorLimits(robot.anatomy.torque_limits, robot.speed_limits_rad_s)
        self._batch = Batch(self.model, len(seeds), nthread=max(1, min(usable_cores(), len(seeds) // 4)))
        self.qpos, self.qvel, self.sensors = map(self._batch.bind, ("qpos", "qvel", "sensordata"))
        self._torques = self._batch.bind("qfrc_applied")
        self.reset()

    def reset(self) -> None:
        self._batch.reset(keyframe=self.model.key("home").id)
        self.qpos[:, 2] *= 1 + START_LIFT_SHARE
        self.qpos[:, self._angles] += [rng.uniform(-START_POSE_RAD, START_POSE_RAD, 12) for rng in self._rngs]
        self._batch.forward()
        self._recent = deque([self._state()], maxlen=1 + round(self.flaws.latency_ms / 1000 / arena.TIMESTEP_S))
        self._actions = self._steps = 0
        for controller in self._controllers:
            controller.reset()

    def run(self, command: np.ndarray, seconds: float, until: Callable[["Simulation"], bool] | None = None) -> Trace:
        """Hold a command, one for all runs or one each. `until` may end the runs early."""
        commands, rows = np.broadcast_to(command, (len(self.qpos), 3)), []
        for _ in range(max(1, round(seconds * self.rate_hz))):
            drive = self._act(commands)
            self._actions += 1
            while self._steps < round(self._actions / self.rate_hz / arena.TIMESTEP_S):
                before = self.qpos.astype(np.float32), self.qvel.astype(np.float32)
                self._step(drive)
                rows.append((*before, self.sensors.astype(np.float32), drive.kp))
            if until and until(self):
                break
        steps_per_action = round(1 / self.rate_hz / arena.TIMESTEP_S)
        return Trace(self.robot, steps_per_action, *map(np.array, zip(*rows, strict=True)))

    def _step(self, drive: Drive) -> None:
        angles, speeds = self.qpos[:, self._angles], self.qvel[:, self._speeds]
        self._torques[:, self._speeds] = motor_torque(drive, self._limits, self.flaws.motor_strength, angles, speeds)
        self._batch.step()
        self._steps += 1
        self._recent.append(self._state())

    def _state(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.qpos.copy(), self.qvel.copy(), self.sensors[:, arena.TOUCHING : -1 : arena.FOOT_SENSORS] > 0

    def _act(self, commands: np.ndarray) -> Drive:
        qpos, qvel, contact = self._recent[0]
        gravity = in_trunk_frame(qpos[:, 3:7], np.array([0, 0, -1.0]))
        outputs = []
        for i, (controller, rng) in enumerate(zip(self._controllers, self._rngs, strict=True)):
            sensors = Sensors(qpos[i, self._angles], qvel[i, self._speeds], gravity[i], qvel[i, 3:6], contact[i])
            if noise := self.flaws.sensor_noise:
                pairs = zip(sensors, SENSOR_NOISE, strict=True)
                sensors = Sensors._make(x + noise * width * rng.uniform(-1, 1, len(x)) for x, width in pairs)
            if self.flaws.chatter:
                sensors = sensors._replace(contact=contact[i] ^ (rng.random(4) < self.flaws.chatter))
            outputs.append(controller.step(**sensors._asdict(), command=commands[i]))
        return Drive._make(np.array([output[name] for output in outputs]) for name in Drive._fields)
