"""What C MuJoCo saw at every physics step of some runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from qw_jax.evaluation import arena
from qw_jax.robots.robot import Robot
from qw_jax.terrain.geometry import Geometry

# The fall of every published figure. Training's tests in tasks/terminations.py only end episodes, and so have their
# own values: they stop at a smaller tilt, to teach a margin, and at a slightly lower trunk.
FALLEN_UPRIGHTNESS = 0.5  # cosine of the trunk's tilt
FALLEN_HEIGHT_SHARE = 0.65  # of the standing height


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.cross` takes several times as long for a few vectors, and this runs at each step of the controller."""
    after, before = [1, 2, 0], [2, 0, 1]
    return a.take(after, -1) * b.take(before, -1) - a.take(before, -1) * b.take(after, -1)


def in_trunk_frame(quaternion: np.ndarray, vector: np.ndarray) -> np.ndarray:
    w, axis = quaternion[..., :1], -quaternion[..., 1:]
    return vector + 2 * _cross(axis, _cross(axis, vector) + w * vector)


def heading_rad(quaternion: np.ndarray) -> np.ndarray:
    w, x, y, z = np.moveaxis(quaternion, -1, 0)
    return np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


@dataclass(frozen=True, eq=False)
class Trace:
    """Arrays are (time, run, ...), and hold the state at the start of each step. Joints are in `Anatomy`'s order."""

    robot: Robot
    steps_per_action: int
    qpos: np.ndarray  # in the MJCF's order
    qvel: np.ndarray
    sensors: np.ndarray
    kp: np.ndarray
    torque_nm: np.ndarray  # what the motors applied
    outputs: Mapping[str, np.ndarray] = field(default_factory=dict)  # the controller's others, such as `gait`
    grounds: Sequence[Geometry] = ()  # each run's; none means a level floor
    dt_s: ClassVar[float] = arena.TIMESTEP_S

    def after(self, seconds: float) -> "Trace":
        start = round(seconds / self.dt_s)
        arrays = {name: getattr(self, name)[start:] for name in ("qpos", "qvel", "sensors", "kp", "torque_nm")}
        return replace(self, **arrays, outputs={name: values[start:] for name, values in self.outputs.items()})

    @property
    def seconds(self) -> float:
        return len(self.qpos) * self.dt_s

    @property
    def joint_vel(self) -> np.ndarray:
        return self.qvel[..., self.robot.model.jnt_dofadr[self.robot.joints]]

    @property
    def gyro(self) -> np.ndarray:
        return self.qvel[..., 3:6]

    @cached_property
    def velocity(self) -> np.ndarray:
        """Forward and leftward speed in the trunk's frame, and yaw rate: what a command asks for."""
        linear = in_trunk_frame(self.qpos[..., 3:7], self.qvel[..., :3])
        return np.concatenate([linear[..., :2], self.gyro[..., 2:]], axis=-1)

    @cached_property
    def _feet(self) -> np.ndarray:
        return self.sensors[..., :-1].reshape(*self.sensors.shape[:2], 4, arena.FOOT_SENSORS)

    @cached_property
    def contact(self) -> np.ndarray:
        return self._feet[..., arena.TOUCHING] > 0

    @property
    def load_n(self) -> np.ndarray:
        return self._feet[..., arena.LOAD]

    @property
    def foot_position(self) -> np.ndarray:
        return self._feet[..., arena.POSITION]

    @property
    def foot_height_m(self) -> np.ndarray:
        """The height of each foot's lowest point above the level floor."""
        return self.foot_position[..., 2] - self.robot.foot_radius_m

    @cached_property
    def foot_velocity(self) -> np.ndarray:
        """The velocity of each foot's lowest point, in the world's frame."""
        lowest = np.array([0, 0, -self.robot.foot_radius_m], np.float32)
        return self._feet[..., arena.VELOCITY] + np.cross(self._feet[..., arena.SPIN], lowest)

    @property
    def trunk_height_m(self) -> np.ndarray:
        """The trunk's height above the mean of the ground under the four feet."""
        height = self.qpos[..., 2].copy()
        for run, ground in enumerate(self.grounds):
            feet = self.foot_position[:, run]
            height[:, run] -= np.asarray(ground.height(feet[..., 0], feet[..., 1])).mean(axis=-1)
        return height

    @cached_property
    def down(self) -> np.ndarray:
        """At each step: the trunk touched the ground, tilted past 60 degrees, or sank as onto its knees."""
        upright = 1 - 2 * (self.qpos[..., 4] ** 2 + self.qpos[..., 5] ** 2)
        low = self.trunk_height_m < FALLEN_HEIGHT_SHARE * self.robot.standing_height_m
        return (self.sensors[..., -1] > 0) | low | ~(upright > FALLEN_UPRIGHTNESS)

    @property
    def fell(self) -> np.ndarray:
        """For each run, whether it was ever down."""
        return np.asarray(self.down.any(axis=0))
