"""The gait clock: where each leg is in its stride. A phase runs from 0 to pi in swing, and on to 2 pi in stance."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control.settings import Gait, GaitRange

CATCH_UP = 4.0  # a leg that lags by a tenth of a stride would run 40% faster,
MOST_HURRY = 0.35  # but for this limit


def wrap(strides: jax.Array) -> jax.Array:
    return strides - jnp.floor(strides)


def _phases(strides: jax.Array, swing_share: Any) -> jax.Array:
    u = wrap(strides)
    return np.pi * jnp.where(u < swing_share, u / swing_share, 1 + (u - swing_share) / (1 - swing_share))


def _strides(phases: jax.Array, swing_share: Any) -> jax.Array:
    turns = phases / np.pi
    return jnp.where(turns < 1, turns * swing_share, swing_share + (turns - 1) * (1 - swing_share))


def leg_phases(gait: Gait, stride: jax.Array) -> jax.Array:
    """Each leg's phase, `stride` of the way through a stride of a gait that never changes."""
    return _phases(stride + np.array(gait.offsets, np.float32), gait.swing_share)


class Pattern(NamedTuple):
    """The paper's theta, with one entry for each leg."""

    offsets: jax.Array
    swing_share: jax.Array
    frequency_hz: jax.Array


def pattern(gait: GaitRange, frequency_hz: Any) -> Pattern:
    offsets, shares, periods = (np.full(4, x, np.float32) for x in (gait.offsets, gait.swing_share, gait.periods))
    return Pattern(jnp.asarray(offsets), jnp.asarray(shares), frequency_hz / jnp.asarray(periods))


class Clock(NamedTuple):
    """A clock whose pattern may change at any moment. No phase ever jumps: legs hurry or wait until they fit."""

    pattern: Pattern
    phases: jax.Array
    beat: jax.Array  # where each leg would be, in strides, with no offset
    stepping: jax.Array  # 0 for a leg that stays down because the robot should stand

    @staticmethod
    def start() -> "Clock":
        return Clock(Pattern(*jnp.zeros((3, 4))), *jnp.zeros((3, 4)))

    def seated(self, gait: GaitRange) -> "Clock":
        """With the legs where a steady `gait` has them at this beat, and a frequency in its range."""
        own = pattern(gait, jnp.clip(self.pattern.frequency_hz[0] * gait.periods[0], *gait.frequency_hz))
        return self._replace(pattern=own, phases=_phases(self.beat + own.offsets, own.swing_share))

    def after(self, dt_s: float, moving: jax.Array) -> "Clock":
        offsets, share, frequency_hz = self.pattern
        strides = _strides(self.phases, share)
        strides = jnp.where(jnp.max(self.stepping) > 0, strides, self.beat + offsets)  # at rest, nothing can jump
        lag = wrap(self.beat + offsets - strides + 0.5) - 0.5
        shared = jnp.sum(lag) / 4  # the beat gives way by this much, so that the legs change least
        hurry = jnp.clip(CATCH_UP * (lag - shared), -MOST_HURRY, MOST_HURRY)
        phases = _phases(strides + frequency_hz * dt_s * (1 + hurry), share)
        stepping = jnp.where(phases < np.pi, self.stepping, moving)  # a swing is finished, and never joined midway
        return Clock(self.pattern, phases, wrap(self.beat - shared + frequency_hz * dt_s), stepping)
