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

from qw_jax.control import clock, height_map, mirror
from qw_jax.control.anatomy import Anatomy
from qw_jax.control.clock import Clock
from qw_jax.control.dial import Dial
from qw_jax.control.encoder import Encoder
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.network import Perceptron, Weights
from qw_jax.control.settings import ControllerSettings
from qw_jax.control.signals import Drive, Sensors
from qw_jax.control.stillness import Stillness

ACTION_LIMIT = 6.0
STANDING_COMMAND = 0.02  # as a share of the largest command
YAW_PER_SPEED = 2.0  # a turn eases in as fast, in rad/s², as this times the acceleration


class Carry(NamedTuple):
    """The controller's memory. Zeros start it; a part that the controller does not use is None."""

    action: jax.Array
    stillness: Stillness | None = None
    history: jax.Array | None = None
    stride: jax.Array | None = None  # of a gait that never changes
    clock: Clock | None = None
    relief_m: jax.Array | None = None
    aim: jax.Array | None = None  # the command, eased into
    window: jax.Array | None = None  # the encoder's
    dial: Dial | None = None


@dataclass(frozen=True, eq=False)
class Controller:
    settings: ControllerSettings
    anatomy: Anatomy
    command_limits: np.ndarray  # (3, 2): vx, vy and yaw rate
    feet_slopes: np.ndarray | None = None  # (12, 2) how each joint tilts the plane through the feet; the dial needs it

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
    def encoder(self) -> Encoder | None:
        wanted = self.settings.encoder
        return Encoder(wanted, self._reading_mirror, self.action_mirror) if wanted else None

    @cached_property
    def actor(self) -> Perceptron:
        inputs = mirror.of(lambda: self.observe(self.start(), self.at_rest(), jnp.zeros(3))[1])
        inputs = mirror.chain([inputs, self.encoder.features_mirror]) if self.encoder else inputs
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
            clock=Clock.start() if self.settings.gaits else None,
            relief_m=jnp.zeros(1) if self.settings.gaits else None,
            aim=jnp.zeros(3) if self.settings.acceleration_m_s2 else None,
            window=jnp.zeros(self.encoder.settings.history * self.encoder.frame_size) if self.encoder else None,
            dial=Dial(jnp.zeros(1), jnp.zeros(2)) if self.settings.dial else None,
        )

    def clipped(self, command: jax.Array) -> jax.Array:
        return jnp.clip(command, *self.command_limits.T.astype(np.float32))

    def aim(self, carry: Carry, command: jax.Array) -> jax.Array:
        """What the policy is asked for right now."""
        return self.clipped(command) if carry.aim is None else carry.aim

    def eased(self, carry: Carry, command: jax.Array, seconds: float) -> jax.Array:
        """The aim, some time from now."""
        most = np.array([1, 1, YAW_PER_SPEED], np.float32) * self.settings.acceleration_m_s2 * seconds
        aim = self.aim(carry, command)
        return aim + jnp.clip(self.clipped(command) - aim, -most, most)

    def quietness(self, carry: Carry) -> jax.Array | None:
        return carry.dial.quietness(self.settings.dial) if carry.dial and self.settings.dial else None

    def leg_phases(self, carry: Carry, command: jax.Array) -> tuple[jax.Array, jax.Array] | None:
        """Each leg's phase, and 1 for a leg that steps or 0 for one that stands."""
        if self.settings.gait and carry.stride is not None:
            return clock.leg_phases(self.settings.gait, carry.stride), self.moving(self.aim(carry, command))
        return (carry.clock.phases, carry.clock.stepping) if carry.clock else None

    def expert_shares(self, command: jax.Array) -> jax.Array:
        """A one-hot of the experts' speeds, interpolated."""
        speeds = np.array(self.settings.expert_speeds_m_s, np.float32)
        passed = jnp.concatenate([jnp.ones(1), jnp.clip((command[0] - speeds[:-1]) / np.diff(speeds), 0, 1)])
        return passed - jnp.concatenate([passed[1:], jnp.zeros(1)])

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
        command = self.aim(carry, command)
        parts = [
            Features(carry.action / 2, self.action_mirror),
            Features(command * (2 / self.command_scale), mirror.COMMAND),
            Features(2 * (1 - self.moving(command))[None], mirror.SCALAR),  # so that slow is not mistaken for standing
        ]
        if carry.stillness is not None:
            parts.append(carry.stillness.impatience())
        if legs := self.leg_phases(carry, command):
            parts += [Features(wave(legs[0]) * legs[1], mirror.FEET) for wave in (jnp.sin, jnp.cos)]
        if carry.clock and carry.relief_m is not None:
            pace, relief = carry.clock.pattern.frequency_hz[:1] - 2, carry.relief_m * (3 / height_map.TALLEST_M)
            parts += [Features(pace, mirror.SCALAR), Features(relief, mirror.SCALAR)]
        if (quietness := self.quietness(carry)) is not None:
            parts.append(Features(3 * quietness - 1.5, mirror.SCALAR))
        if experts := len(self.settings.expert_speeds_m_s):
            parts.append(Features(self.expert_shares(command), mirror.flips(*[1] * experts)))
        return mirror.join(*parts)

    def observe(self, carry: Carry, sensors: Sensors, command: jax.Array) -> tuple[Carry, Features]:
        reading = self.read(sensors)
        parts, dt_s = [reading], 1 / self.settings.rate_hz
        if carry.aim is not None:
            carry = carry._replace(aim=self.eased(carry, command, dt_s))
        moving = self.moving(self.aim(carry, command))
        if carry.stillness is not None:
            carry = carry._replace(stillness=carry.stillness.after(sensors.joint_pos, moving, dt_s))
        if carry.clock:
            carry = carry._replace(clock=carry.clock.after(dt_s, moving))
        if carry.window is not None:
            kept = carry.window[: len(carry.window) - len(reading.values) - len(carry.action)]
            carry = carry._replace(window=jnp.concatenate([reading.values, carry.action / 2, kept]))
        if carry.dial and self.feet_slopes is not None:
            feet_slope = (sensors.joint_pos - self.anatomy.default_pose.astype(np.float32)) @ self.feet_slopes
            carry = carry._replace(dial=carry.dial.after(feet_slope, sensors.gravity, dt_s))
        if carry.history is not None:
            parts.append(Features(carry.history, mirror.chain([reading.mirror] * self.settings.history)))
            carry = carry._replace(history=jnp.concatenate([reading.values, carry.history])[: len(carry.history)])
        if self.settings.gait and carry.stride is not None:
            carry = carry._replace(
                stride=clock.wrap(carry.stride + self.settings.gait.frequency_hz / self.settings.rate_hz)
            )
        return carry, mirror.join(*parts, self.context(carry, command))

    def reobserved(self, observation: jax.Array, carry: Carry) -> jax.Array:
        """The same readings, in the context of another carry that has an aim."""
        context = self.context(carry, jnp.zeros(3)).values
        return jnp.concatenate([observation[: -len(context)], context])

    def network(self, weights: Weights, observation: jax.Array, carry: Carry | None = None) -> jax.Array:
        """An encoder reads its window and the aim from the carry that `observe` returned."""
        if self.encoder:
            assert carry and carry.window is not None and carry.aim is not None
            estimate = self.encoder.estimate(weights, carry.window)
            observation = jnp.concatenate([observation, self.encoder.features(estimate, carry.aim).values])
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
        return self.actuate(carry, self.network(weights, observation.values, carry))
