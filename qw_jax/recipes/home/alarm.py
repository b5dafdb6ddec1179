"""Automatic mode by alarm: the encoder watches the footing, and trouble turns the dial to sturdy for a while."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.settings import AlarmSettings
from qw_jax.control.terms import Percept
from qw_jax.recipes.multigait.encoder import Encoder
from qw_jax.recipes.shared.clock import SteadyClock
from qw_jax.recipes.shared.dial import Dial

TENTS = 8


class Footing(NamedTuple):
    """What the encoder learns to tell from its history. Each number is from 0 to 1."""

    touching: Any  # (4,) the foot is on the ground
    blocked: Any  # (4,) it has just met a riser
    clearance: Any  # (4,) its height over the ground
    foothold: Any  # (4,) the height at which it last stood, with the four's mean at 0.5
    trouble: Any  # (1,) a foot is blocked, the footholds are uneven, or the trunk was just shoved


class FootingEncoder(Encoder):
    footing = mirror.chain(Footing(mirror.FEET, mirror.FEET, mirror.FEET, mirror.FEET, mirror.SCALAR))


class AlarmState(NamedTuple):
    wanted: jax.Array  # (1,) from 0 to 1, or negative for automatic
    seconds: jax.Array  # (1,) until automatic mode is quiet again


def _quietness(alarm: AlarmSettings | None, state: AlarmState) -> jax.Array:
    assert alarm
    return jnp.clip(jnp.where(state.wanted < 0, 1 - state.seconds / alarm.fade_s, state.wanted), 0, 1)


class AlarmDial(Dial):
    def init(self, now: Percept) -> AlarmState:
        return AlarmState(jnp.zeros(1), jnp.zeros(1))

    def update(self, state: AlarmState, now: Percept) -> AlarmState:
        return state._replace(seconds=jnp.maximum(state.seconds - self.dt_s, 0))

    def remember(self, state: AlarmState, beliefs: Mapping[str, jax.Array]) -> AlarmState:
        alarm = self.settings.alarm
        assert alarm
        in_trouble = beliefs["footing"][-1:] > alarm.threshold
        return state._replace(seconds=jnp.where(in_trouble, alarm.hold_s + alarm.fade_s, state.seconds))

    def quietness(self, state: AlarmState) -> jax.Array:
        return _quietness(self.settings.alarm, state)


class AlarmClock(SteadyClock):
    """It hurries at the dial's sturdy end, where quick steps catch a stumble."""

    def features(self, state: jax.Array, now: Percept) -> Features:
        """Besides the waves, a row of tents over the front legs' swings for each end of the dial.

        The shape of a swing is then nearly linear in the inputs, and the two ends' shapes do not disturb each other.
        """
        phases, stepping = self.legs(state, now)
        tents = [jnp.maximum(1 - jnp.abs(phases[:2] * (TENTS / np.pi) - (i + 0.5)), 0) for i in range(TENTS)]
        swings, quietness = 2 * stepping * jnp.concatenate(tents), _quietness(self.settings.alarm, now.carry[Dial.name])
        sides = mirror.chain([mirror.swaps(np.array([1, 0]))] * TENTS)
        ends = (Features(share * swings, sides) for share in (quietness, 1 - quietness))
        return mirror.join(super().features(state, now), *ends)

    def frequency_hz(self, now: Percept) -> jax.Array:
        alarm, gait = self.settings.alarm, self.settings.gait
        assert alarm and gait
        loudness = 1 - _quietness(alarm, now.carry[Dial.name])
        return jnp.maximum(super().frequency_hz(now), gait.frequency_hz * (1 + alarm.hurry * loudness))
