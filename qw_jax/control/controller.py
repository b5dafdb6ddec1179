"""The controller as three pure functions: `observe`, `network` and `actuate`.

Training samples an action between the last two, and the export composes all three, so scaling, history, clock and
gain law are written only here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import clock, mirror
from qw_jax.control.anatomy import Anatomy
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.network import Perceptron, Weights
from qw_jax.control.settings import ControllerSettings
from qw_jax.control.signals import Drive, Sensors
from qw_jax.control.stillness import Stillness

ACTION_LIMIT = 6.0
STANDING_COMMAND = 0.02  # as a share of the largest command


class Carry(NamedTuple):
    """The controller's memory. Zeros start it; a part that the controller does not use is None."""

    action: jax.Array
    stillness: Stillness | None
    history: jax.Array | None
    stride: jax.Array | None


@dataclass(frozen=True, eq=False)
class Controller:
    settings: ControllerSettings
    anatomy: Anatomy
    command_limits: np.ndarray  # (3, 2): vx, vy and yaw rate

    @cached_property
    def action_mirror(self) -> Mirror:
        return mirror.chain([mirror.joints(self.anatomy), *[mirror.GAINS] * self.settings.sets_gains])

    @cached_property
    def command_scale(self) -> np.ndarray:
        largest = np.abs(self.command_limits).max(axis=1)
        return np.where(largest > 0, largest, 1).astype(np.float32)

    @cached_property
    def _reading_mirror(self) -> Mirror:
        return mirror.of(lambda: self.read(self.at_rest()))

    @cached_property
    def actor(self) -> Perceptron:
        inputs = mirror.of(lambda: self.observe(self.start(), self.at_rest(), jnp.zeros(3))[1])
        return Perceptron(inputs, self.settings.hidden, self.action_mirror)

    def at_rest(self) -> Sensors:
        pose = jnp.asarray(self.anatomy.default_pose, jnp.float32)
        return Sensors(pose, jnp.zeros(12), jnp.array([0.0, 0.0, -1.0]), jnp.zeros(3), jnp.ones(4))

    def start(self) -> Carry:
        remembered = self.settings.history * len(self._reading_mirror.sign)
        return Carry(
            action=jnp.zeros(len(self.action_mirror.sign)),
            stillness=Stillness(jnp.zeros(12), jnp.zeros(1)) if self.settings.impatience else None,
            history=jnp.zeros(remembered) if remembered else None,
            stride=jnp.zeros(1) if self.settings.gait else None,
        )

    def moving(self, command: jax.Array) -> jax.Array:
        """1 when the command asks for motion, 0 when it asks to stand."""
        return jnp.where(jnp.max(jnp.abs(command) / self.command_scale) > STANDING_COMMAND, 1.0, 0.0)

    def read(self, sensors: Sensors) -> Features:
        """The sensors that this controller uses, scaled so that a robot at rest reads about zero."""
        joints, speed = mirror.joints(self.anatomy), self.settings.joint_speed_rad_s
        parts = [
            Features((sensors.joint_pos - self.anatomy.default_pose.astype(np.float32)) * 3, joints),
            Features(sensors.joint_vel / speed, joints),
            Features((sensors.gravity + np.array([0, 0, 1], np.float32)) * 3, mirror.VECTOR),
        ]
        if self.settings.gyro:
            parts.append(Features(sensors.gyro * (4 / speed), mirror.ROTATION))
        if self.settings.switches:
            parts.append(Features(sensors.contact - 1, mirror.FEET))
        return mirror.join(*parts)

    def context(self, carry: Carry, command: jax.Array) -> Features:
        """All that the network sees besides the sensors."""
        command = jnp.clip(command, *self.command_limits.T.astype(np.float32))
        parts = [
            Features(carry.action / 2, self.action_mirror),
            Features(command * (2 / self.command_scale), mirror.COMMAND),
            Features(2 * (1 - self.moving(command))[None], mirror.SCALAR),  # so that slow is not mistaken for standing
        ]
        if carry.stillness is not None:
            parts.append(carry.stillness.impatience())
        if self.settings.gait and carry.stride is not None:
            phases, moving = clock.leg_phases(self.settings.gait, carry.stride), self.moving(command)
            parts += [Features(wave(phases) * moving, mirror.FEET) for wave in (jnp.sin, jnp.cos)]
        return mirror.join(*parts)

    def observe(self, carry: Carry, sensors: Sensors, command: jax.Array) -> tuple[Carry, Features]:
        reading = self.read(sensors)
        parts = [reading]
        if carry.stillness is not None:
            stillness = carry.stillness.after(sensors.joint_pos, self.moving(command), 1 / self.settings.rate_hz)
            carry = carry._replace(stillness=stillness)
        if carry.history is not None:
            parts.append(Features(carry.history, mirror.chain([reading.mirror] * self.settings.history)))
            carry = carry._replace(history=jnp.concatenate([reading.values, carry.history])[: len(carry.history)])
        if self.settings.gait and carry.stride is not None:
            carry = carry._replace(
                stride=clock.wrap(carry.stride + self.settings.gait.frequency_hz / self.settings.rate_hz)
            )
        return carry, mirror.join(*parts, self.context(carry, command))

    def network(self, weights: Weights, observation: jax.Array) -> jax.Array:
        return self.actor(weights, observation)

    def actuate(self, carry: Carry, action: jax.Array) -> tuple[Carry, Drive]:
        action = jnp.clip(action, -ACTION_LIMIT, ACTION_LIMIT)
        target = self.settings.action_scale_rad * action[:12] + self.anatomy.default_pose.astype(np.float32)
        firmness = jax.nn.sigmoid(action[12:]) if self.settings.sets_gains else jnp.zeros(12)
        kp, kd = (soft + (firm - soft) * firmness for soft, firm in (self.settings.kp, self.settings.kd))
        target = jnp.clip(target, *self.anatomy.joint_limits.T.astype(np.float32))
        return carry._replace(action=action), Drive(target, kp, kd, jnp.zeros(12))

    def step(self, weights: Weights, carry: Carry, sensors: Sensors, command: jax.Array) -> tuple[Carry, Drive]:
        carry, observation = self.observe(carry, sensors, command)
        return self.actuate(carry, self.network(weights, observation.values))
