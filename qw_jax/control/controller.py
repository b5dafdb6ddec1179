"""A controller: its observation terms, its actor, and the law that turns an action into motor commands.

Training samples an action between `observe` and `actuate`, and the export composes the same functions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.network import MLP, Weights, prefixed
from qw_jax.control.settings import ControllerSettings
from qw_jax.control.terms import Carry, ObservationTerm, Percept
from qw_jax.robots.anatomy import Anatomy
from qw_jax.robots.signals import Drive, Sensors

ACTION_LIMIT = 6.0
STANDING_COMMAND = 0.02  # as a share of the largest command
YAW_PER_SPEED = 2.0  # a turn eases in as fast, in rad/s², as this times the acceleration


@dataclass(frozen=True, eq=False)
class Controller:
    """The actor sees the readings, any history, the last action, the command, the context, and what terms learn."""

    settings: ControllerSettings
    anatomy: Anatomy
    command_limits: np.ndarray  # (3, 2): vx, vy and yaw rate
    terms: Sequence[ObservationTerm]

    @cached_property
    def action_mirror(self) -> Mirror:
        return mirror.actions(self.anatomy, self.settings.sets_gains)

    @cached_property
    def command_scale(self) -> np.ndarray:
        largest = np.abs(self.command_limits).max(axis=1)
        return np.where(largest > 0, largest, 1).astype(np.float32)

    @cached_property
    def term_networks(self) -> dict[str, MLP]:
        """The terms' own networks, by the prefixes of their weights."""
        found: dict[str, MLP] = {}
        jax.eval_shape(lambda: [found.update(term.networks(self.at_rest())) for term in self.terms])
        return found

    @cached_property
    def actor(self) -> MLP:
        inputs = mirror.of(lambda: self.actor_inputs(self._term_weights(jax.random.key(0)), self.at_rest()))
        return MLP(inputs, self.settings.hidden, self.action_mirror)

    def random_weights(self, key: jax.Array) -> Weights:
        """All the weights that `action` takes."""
        return self.actor.random_weights(key) | self._term_weights(key)

    def _term_weights(self, key: jax.Array) -> Weights:
        return prefixed({name: network.random_weights(key) for name, network in self.term_networks.items()})

    def resting_sensors(self) -> Sensors:
        pose = jnp.asarray(self.anatomy.default_pose, jnp.float32)
        return Sensors(pose, jnp.zeros(12), jnp.array([0.0, 0.0, -1.0]), jnp.zeros(3), jnp.ones(4))

    def at_rest(self) -> Percept:
        """What a controller that has just started perceives of a robot at rest."""
        carry: Carry = {"action": jnp.zeros(self.action_mirror.size)}
        if self.settings.acceleration_m_s2:
            carry["command"] = jnp.zeros(3)
        now = self.percept(carry, self.resting_sensors(), jnp.zeros(3))
        states = {term.name: term.init(now) for term in self.terms}
        return now._replace(carry=carry | {name: state for name, state in states.items() if state is not None})

    def init(self) -> Carry:
        return self.at_rest().carry

    def clipped(self, command: jax.Array) -> jax.Array:
        return jnp.clip(command, *self.command_limits.T.astype(np.float32))

    def filtered_command(self, carry: Carry, command: jax.Array, after_s: float = 0.0) -> jax.Array:
        """The command that the policy is given now, or will be given some time from now."""
        if "command" not in carry:
            return self.clipped(command)
        if not after_s:
            return carry["command"]
        most = np.array([1, 1, YAW_PER_SPEED], np.float32) * self.settings.acceleration_m_s2 * after_s
        return carry["command"] + jnp.clip(self.clipped(command) - carry["command"], -most, most)

    def percept(self, carry: Carry, sensors: Sensors, command: jax.Array) -> Percept:
        """With the carry as it is."""
        command = self.filtered_command(carry, command)
        moving = jnp.where(jnp.max(jnp.abs(command) / self.command_scale) > STANDING_COMMAND, 1.0, 0.0)
        now = Percept(sensors, command, moving, carry, Features(jnp.zeros(0), mirror.flips()))
        return now._replace(reading=mirror.join(*self._features("reading", now)))

    def observe(self, carry: Carry, sensors: Sensors, command: jax.Array) -> Percept:
        """Take in one step's readings. The result has the updated carry."""
        if "command" in carry:
            carry = carry | {"command": self.filtered_command(carry, command, 1 / self.settings.rate_hz)}
        now = self.percept(carry, sensors, command)
        states = {term.name: term.update(carry[term.name], now) for term in self.terms if term.name in carry}
        return now._replace(carry=carry | states)

    def _features(self, role: str, now: Percept) -> list[Features]:
        features = (term.features(now.carry.get(term.name), now) for term in self.terms if term.role == role)
        return [each for each in features if each is not None]

    def context(self, now: Percept) -> Features:
        """All that the networks see besides readings and their history."""
        return mirror.join(
            Features(now.carry["action"] / 2, self.action_mirror),
            Features(now.command * (2 / self.command_scale), mirror.COMMAND),
            Features(2 * (1 - now.moving)[None], mirror.SCALAR),  # so that slow is not mistaken for standing
            *self._features("context", now),
        )

    def observation(self, now: Percept) -> Features:
        """The actor's inputs, but for those that need a term's weights."""
        return mirror.join(now.reading, *self._features("history", now), self.context(now))

    def actor_inputs(self, weights: Weights, now: Percept) -> Features:
        learned = (term.learned_features(weights, now.carry.get(term.name), now) for term in self.terms)
        return mirror.join(self.observation(now), *(each for each in learned if each is not None))

    def action(self, weights: Weights, now: Percept) -> jax.Array:
        return self.actor.forward(weights, self.actor_inputs(weights, now).values)

    def actuate(self, carry: Carry, action: jax.Array) -> tuple[Carry, Drive]:
        """Twelve joint targets and, if the policy sets its gains, twelve numbers that a sigmoid turns into them."""
        action = jnp.clip(action, -ACTION_LIMIT, ACTION_LIMIT)
        target = self.settings.action_scale_rad * action[:12] + self.anatomy.default_pose.astype(np.float32)
        target = jnp.clip(target, *self.anatomy.joint_limits.T.astype(np.float32))
        firmness = jax.nn.sigmoid(action[12:]) if self.settings.sets_gains else jnp.zeros(12)
        kp, kd = (soft + (firm - soft) * firmness for soft, firm in (self.settings.kp, self.settings.kd))
        return carry | {"action": action}, Drive(target, kp, kd, jnp.zeros(12))

    def receive(self, carry: Carry, inputs: Mapping[str, jax.Array]) -> Carry:
        """The carry with the terms' own inputs taken in."""
        return carry | {term.name: term.receive(carry[term.name], inputs) for term in self.terms if term.name in carry}

    def remember(self, carry: Carry, beliefs: Mapping[str, jax.Array]) -> Carry:
        return carry | {
            term.name: term.remember(carry[term.name], beliefs) for term in self.terms if term.name in carry
        }

    def outputs(self, now: Percept) -> dict[str, Any]:
        return _merged(term.outputs(now.carry.get(term.name), now) for term in self.terms)

    def learned_outputs(self, weights: Weights, now: Percept) -> dict[str, Any]:
        return _merged(term.learned_outputs(weights, now.carry.get(term.name), now) for term in self.terms)


def _merged(tables: Any) -> dict[str, Any]:
    return {name: value for table in tables for name, value in table.items()}
