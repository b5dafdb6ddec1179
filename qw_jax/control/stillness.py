"""Noticing that a robot that is told to move is standing still.

Noise starts every gait in training. Without it, a policy can balance on all fours for ever, with no reason to lift one
side before the other. The input below gives it one, and is zero while it walks.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.control.mirror import Features, flips

STILL_RAD = 0.06  # a robot is still while no joint moves this far
PATIENCE_S, LONGEST_WAIT_S = 0.2, 1.0


class Stillness(NamedTuple):
    pose: jax.Array  # where the joints were when they last moved
    seconds: jax.Array  # (1,) since then, under a command to move

    def after(self, joint_pos: jax.Array, moving: jax.Array, dt_s: float) -> "Stillness":
        moved = jnp.max(jnp.abs(joint_pos - self.pose)) > STILL_RAD
        seconds = moving * jnp.minimum(self.seconds + dt_s, LONGEST_WAIT_S)
        return Stillness(jnp.where(moved, joint_pos, self.pose), jnp.where(moved, 0, seconds))

    def impatience(self) -> Features:
        """The mirror flips it, so that it tips a symmetric network to one side."""
        return Features(5 * jnp.maximum(self.seconds - PATIENCE_S, 0), flips(-1))
