"""Noticing that a robot that is told to move is standing still.

Noise starts every gait in training. Without it, a policy can balance on all fours for ever, with no reason to lift one
side before the other. This term gives it one, and is zero while it walks.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.control.mirror import Features, flips
from qw_jax.control.terms import ObservationTerm, Percept

STILL_RAD = 0.06  # a robot is still while no joint moves this far
PATIENCE_S, LONGEST_WAIT_S = 0.2, 1.0


class Stillness(NamedTuple):
    pose: jax.Array  # where the joints were when they last moved
    seconds: jax.Array  # (1,) since then, under a command to move


class StandstillTimer(ObservationTerm):
    name, doing = "stillness", "times its standstills"

    def init(self, now: Percept) -> Stillness:
        return Stillness(jnp.zeros(12), jnp.zeros(1))

    def update(self, state: Stillness, now: Percept) -> Stillness:
        moved = jnp.max(jnp.abs(now.sensors.joint_pos - state.pose)) > STILL_RAD
        seconds = now.moving * jnp.minimum(state.seconds + self.dt_s, LONGEST_WAIT_S)
        return Stillness(jnp.where(moved, now.sensors.joint_pos, state.pose), jnp.where(moved, 0, seconds))

    def features(self, state: Stillness, now: Percept) -> Features:
        """The mirror flips it, so that it tips a symmetric network to one side."""
        return Features(5 * jnp.maximum(state.seconds - PATIENCE_S, 0), flips(-1))
