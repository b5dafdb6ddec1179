"""Controllers driving robots in C MuJoCo, with physics and PD at 1 kHz."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from mujoco.batch import Batch

from qw_jax import runtime
from qw_jax.evaluation import arena
from qw_jax.evaluation.drivers import Driver, drivers_for
from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.trace import Trace, heading_rad, in_trunk_frame
from qw_jax.machine import usable_cores
from qw_jax.robots.motors import MotorLimits, motor_torque
from qw_jax.robots.robot import Robot
from qw_jax.robots.signals import SENSOR_NOISE, Drive
from qw_jax.terrain.geometry import Geometry
from qw_jax.terrain.protocol.projectiles import BALL_EVERY_S, BALL_M_S, BALL_RADIUS_M, Projectiles

START_POSE_RAD = 0.05
START_LIFT_SHARE = 0.03  # of the standing height
THROW_FROM_M = 0.65
RUNS_PER_THREAD = 12  # with fewer, a thread mostly waits for Python
RECORDED = ("kp", "gait", "swing", "stride_hz", "lift", "quietness")

log = logging.getLogger(__name__)


class Alarm(NamedTuple):
    """One of the runtime's guards refused a reading, or stopped the robot."""

    run: int
    time_s: float
    cause: str


class Simulation:
    """One robot for each seed, which sets its start: a little off the default pose, and just above the ground.

    `hardware` and `ground` are one for all runs, or one each; the grounds are of one kind. `frequency` and `quiet` hold
    each run's value of that input, and may be written between calls of `run`. A controller gets only the inputs that it
    lists, which may include the true `trunk_velocity`, in the trunk's frame. Without `height_map`, its `heights` are
    zeros.

    A policy runs behind the runtime's guards, as on a robot. `early_alarms` lists those that fired in a run that had
    not fallen, and each run's first is logged while `logs_alarms` is true.
    """

    def __init__(
        self,
        robot: Robot,
        controller: Driver,
        ground: Geometry | Sequence[Geometry],
        seeds: Sequence[int | Sequence[int]],
        hardware: HardwareModel | Sequence[HardwareModel],
        *,
        friction: float = 1.0,
        frequency: float | Sequence[float] = runtime.OPTIONAL["frequency"],
        quiet: float | Sequence[float] = runtime.OPTIONAL["quiet"],
        height_map: bool = True,
        threads: int | None = None,
    ) -> None:
        self.robot = robot
        self.hardware = [hardware] * len(seeds) if isinstance(hardware, HardwareModel) else list(hardware)
        self.logs_alarms = True
        self.rate_hz = controller.rate_hz
        self.height_map = height_map
        self.grounds = [ground] * len(seeds) if isinstance(ground, Geometry) else list(ground)
        self.frequency = np.full(len(seeds), frequency, float)
        self.quiet = np.full(len(seeds), quiet, float)
        laden = any(each.payload_kg for each in self.hardware)
        # By id, since a ground of JAX arrays has no hash.
        scenes = [(id(at), each.payload_kg) for at, each in zip(self.grounds, self.hardware, strict=True)]
        models = {
            scene: arena.arena(robot, at, friction, scene[1] if laden else None)
            for scene, at in dict(zip(scenes, self.grounds, strict=True)).items()
        }
        self.model = models[scenes[0]]
        self._strengths = np.array([[each.motor_strength] for each in self.hardware])
        self._latencies = np.array([round(each.latency_ms / 1000 / arena.TIMESTEP_S) for each in self.hardware])
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._controller = controller
        self._inputs = controller.inputs
        self._grid_m = np.array(controller.metadata["height_grid"] if "heights" in self._inputs else []).reshape(-1, 2)
        self._angles, self._speeds = self.model.jnt_qposadr[robot.joints], self.model.jnt_dofadr[robot.joints]
        self._limits = MotorLimits(robot.anatomy.torque_limits, robot.speed_limits_rad_s)
        self._batch = Batch(
            self.model, len(seeds), nthread=threads or max(1, min(usable_cores(), len(seeds) // RUNS_PER_THREAD))
        )
        if len(models) > 1:
            self._batch.set_models([models[scene] for scene in scenes])
        self.qpos, self.qvel, self.sensors = map(self._batch.bind, ("qpos", "qvel", "sensordata"))
        self._torques = self._batch.bind("qfrc_applied")
        self.reset()

    @property
    def time_s(self) -> float:
        return self._steps * arena.TIMESTEP_S

    @property
    def foot_position(self) -> np.ndarray:
        """(run, foot, xyz), in the world's frame."""
        return self.sensors[:, :-1].reshape(len(self.sensors), 4, -1)[..., arena.POSITION]

    def reset(self) -> None:
        self._batch.reset(keyframe=self.model.key("home").id)
        self.qpos[:, 2] *= 1 + START_LIFT_SHARE
        self.qpos[:, self._angles] += [rng.uniform(-START_POSE_RAD, START_POSE_RAD, 12) for rng in self._rngs]
        self._batch.forward()
        self.qpos[:, 2] += self._ground_under(self.foot_position)
        self._batch.forward()
        self._actions = self._steps = 0
        # For each latency, in physics steps, the state that each coming action will see.
        self._sensed = {latency: deque[tuple[np.ndarray, ...]]() for latency in set(self._latencies.tolist())}
        self._sense()
        self.running = np.arange(len(self.qpos))
        self.outputs: dict[str, np.ndarray] = {}  # each controller's latest
        self.early_alarms: list[Alarm] = []
        self._fell = np.zeros(len(self.qpos), bool)
        self._drivers = drivers_for(self._controller, len(self.qpos))

    def move_back(self, distances_m: np.ndarray) -> None:
        """Before the first step, move each robot along -x, and keep its height above the ground."""
        feet = self.foot_position
        moved = feet - np.outer(distances_m, [1, 0, 0])[:, None]
        self.qpos[:, 0] -= distances_m
        self.qpos[:, 2] += self._ground_under(moved) - self._ground_under(feet)

    def turn(self, headings_rad: np.ndarray) -> None:
        """Before the first step, and on level ground, give each robot a heading."""
        self.qpos[:, 3], self.qpos[:, 6] = np.cos(headings_rad / 2), np.sin(headings_rad / 2)
        self._batch.forward()

    def _ground_under(self, feet: np.ndarray) -> np.ndarray:
        """For each run, the height of the highest ground under a foot."""
        return np.array([np.max(ground.height(*at.T[:2])) for ground, at in zip(self.grounds, feet, strict=True)])

    def stop(self, runs: np.ndarray) -> None:
        """Freeze the runs that a mask marks. They cost nothing more, and traces repeat their last state."""
        self.running = self.running[~runs[self.running]]

    def run(
        self,
        command: np.ndarray | Callable[["Simulation"], np.ndarray],
        seconds: float,
        until: Callable[["Simulation"], bool] | None = None,
    ) -> Trace:
        """Go on under a command, one for all runs or one each; a function gives it anew at each of the controller's
        steps. `until` may end the runs early."""
        actions = max(1, round(seconds * self.rate_hz))
        first = self._steps
        steps = self._step_of(self._actions + actions) - first
        runs = len(self.qpos)
        widths = (self.model.nq, self.model.nv, self.model.nsensordata, 12)
        qpos, qvel, sensors, torque = (np.empty((steps, runs, width), np.float32) for width in widths)
        outputs, starts, alarms = [], [], []
        for _ in range(actions):
            self._act(np.broadcast_to(command(self) if callable(command) else command, (runs, 3)))
            outputs.append({name: self.outputs[name] for name in RECORDED if name in self.outputs})
            starts.append(self._steps - first)
            alarms += [Alarm(int(run), self.time_s, cause) for run, cause in self._drivers.alarms.items()]
            drive = Drive._make(self.outputs[name].astype(float) for name in Drive._fields)
            for row in range(starts[-1], self._step_of(self._actions) - first):
                qpos[row], qvel[row] = self.qpos, self.qvel
                torque[row] = self._step(drive)
                sensors[row] = self.sensors
            if until and until(self):
                break
        end = self._steps - first
        held_for = np.diff([*starts, end])
        recorded = {name: np.repeat([each[name] for each in outputs], held_for, axis=0) for name in outputs[0]}
        arrays = qpos[:end], qvel[:end], sensors[:end], recorded.pop("kp"), torque[:end]
        trace = Trace(self.robot, self._step_of(1), *arrays, recorded, self.grounds)
        self._note_early(alarms, trace, first)
        return trace

    def _step_of(self, action: int) -> int:
        return round(action / self.rate_hz / arena.TIMESTEP_S)

    def _note_early(self, alarms: list[Alarm], trace: Trace, first_step: int) -> None:
        for alarm in alarms:
            row = round(alarm.time_s / arena.TIMESTEP_S) - first_step
            if self._fell[alarm.run] or trace.down[: row + 1, alarm.run].any():
                continue
            if self.logs_alarms and not any(earlier.run == alarm.run for earlier in self.early_alarms):
                log.warning("At %.2f s, a guard fired for a robot that had not fallen: %s", alarm.time_s, alarm.cause)
            self.early_alarms.append(alarm)
        self._fell |= trace.fell

    def _step(self, drive: Drive) -> np.ndarray:
        angles, speeds = self.qpos.take(self._angles, axis=1), self.qvel.take(self._speeds, axis=1)
        torque = motor_torque(drive, self._limits, self._strengths, angles, speeds)
        self._torques[:, self._speeds] = torque
        self._batch.step(None if len(self.running) == len(torque) else self.running)
        self._steps += 1
        if isinstance(self.grounds[0], Projectiles) and self._steps % round(BALL_EVERY_S / arena.TIMESTEP_S) == 0:
            self._throw_balls()
        if self._steps == self._next_sensing:
            self._sense()
        return torque

    def _throw_balls(self) -> None:
        """Throw a ball from a random side at where each trunk will be. It arrives level, if the floor allows."""
        gravity = self.model.opt.gravity[2]
        for i in self.running:
            angle = self._rngs[i].uniform(0, 2 * np.pi)
            flight = BALL_M_S * np.array([np.cos(angle), np.sin(angle)])
            closing = flight - self.qvel[i, :2]
            flight_s = THROW_FROM_M / np.linalg.norm(closing)
            drop_m = -gravity * flight_s**2 / 2
            rise_m = min(drop_m, self.qpos[i, 2] - 1.1 * BALL_RADIUS_M)
            self.qpos[i, -7:-4] = self.qpos[i, :3] - [*closing * flight_s, rise_m]
            self.qvel[i, -6:] = [*flight, (rise_m + drop_m) / flight_s, 0, 0, 0]

    def _sense(self) -> None:
        """Keep the present state for the action that comes one latency later; at the start, for all until then."""
        state = self.qpos.copy(), self.qvel.copy(), self.sensors[:, arena.TOUCHING : -1 : arena.FOOT_SENSORS] > 0
        dues = []
        for latency, sensed in self._sensed.items():
            while (due := self._step_of(self._actions + len(sensed)) - latency) <= self._steps:
                sensed.append(state)
            dues.append(due)
        self._next_sensing = min(dues)

    def _late_state(self) -> list[np.ndarray]:
        """Each run's `qpos`, `qvel` and switches, as old as its latency."""
        states = {latency: sensed.popleft() for latency, sensed in self._sensed.items()}
        late = [part.copy() for part in states.popitem()[1]]
        for latency, state in states.items():
            for part, rows in zip(late, state, strict=True):
                part[self._latencies == latency] = rows[self._latencies == latency]
        return late

    def _heights(self, qpos: np.ndarray) -> np.ndarray:
        """The ground on the controller's grid, which turns with the trunk's heading, relative to the grid's mean."""
        heights = np.zeros((len(qpos), len(self._grid_m)))
        if self.height_map:
            turn = np.exp(1j * heading_rad(qpos[:, 3:7]))
            points = (qpos[:, :2] @ [1, 1j])[:, None] + turn[:, None] * (self._grid_m @ [1, 1j])
            for i in self.running:
                heights[i] = self.grounds[i].height_scan(points[i].real, points[i].imag)
        return heights - heights.mean(axis=1, keepdims=True)

    def _readings(self) -> dict[str, np.ndarray]:
        qpos, qvel, contact = self._late_state()
        readings = {
            "joint_pos": qpos[:, self._angles],
            "joint_vel": qvel[:, self._speeds],
            "gravity": in_trunk_frame(qpos[:, 3:7], np.array([0, 0, -1.0])),
            "gyro": qvel[:, 3:6],
            "contact": contact,
        }
        for run, (rng, hardware) in enumerate(zip(self._rngs, self.hardware, strict=True)):
            for name, width in SENSOR_NOISE.items() if hardware.sensor_noise else ():
                readings[name][run] += hardware.sensor_noise * rng.uniform(-width, width, readings[name].shape[1])
            if hardware.chatter:
                contact[run] ^= rng.random(4) < hardware.chatter
            if hardware.stuck_switches:
                contact[run] = hardware.stuck_switches == "on"
        if "heights" in self._inputs:
            readings["heights"] = self._heights(qpos)
        if "trunk_velocity" in self._inputs:
            readings["trunk_velocity"] = in_trunk_frame(qpos[:, 3:7], qvel[:, :3])
        return readings

    def _act(self, commands: np.ndarray) -> None:
        knobs = {"command": commands, "frequency": self.frequency[:, None], "quiet": self.quiet[:, None]}
        offered = self._readings() | knobs
        active = np.zeros(len(commands), bool)
        active[self.running] = True
        self.outputs = self._drivers.step({name: offered[name] for name in self._inputs}, active)
        self._actions += 1
