"""The gait clock: where each leg is in its stride. A phase runs from 0 to pi in swing, and on to 2 pi in stance."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.settings import GaitRange
from qw_jax.control.terms import ObservationTerm, Percept
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.terms import TaskTerm

SIDESTEP_SHARE = 0.55  # of the longest stride, since legs that step further to the side would meet


def pace_m_s(command: jax.Array) -> jax.Array:
    """The forward speed that takes as much of the legs' reach as this command does."""
    return jnp.sqrt(command[0] ** 2 + (command[1] / SIDESTEP_SHARE) ** 2)


def wrap(strides: jax.Array) -> jax.Array:
    return strides - jnp.floor(strides)


class Pattern(NamedTuple):
    """A gait at one frequency, with one entry for each leg: the multi-gait paper's theta."""

    offsets: jax.Array
    swing_share: jax.Array  # 1 minus the duty factor
    frequency_hz: jax.Array

    @staticmethod
    def of(gait: GaitRange, frequency_hz: Any) -> "Pattern":
        offsets, shares, periods = (np.full(4, x, np.float32) for x in (gait.offsets, gait.swing_share, gait.periods))
        return Pattern(jnp.asarray(offsets), jnp.asarray(shares), frequency_hz / jnp.asarray(periods))

    def phases(self, strides: jax.Array) -> jax.Array:
        """Of legs that are this far through their strides."""
        u, share = wrap(strides), self.swing_share
        return np.pi * jnp.where(u < share, u / share, 1 + (u - share) / (1 - share))

    def strides(self, phases: jax.Array) -> jax.Array:
        """The inverse of `phases`."""
        turns, share = phases / np.pi, self.swing_share
        return jnp.where(turns < 1, turns * share, share + (turns - 1) * (1 - share))


class ClockTerm(ObservationTerm):
    """The sine and cosine of each stepping leg's phase."""

    doing = "runs a clock"

    def legs(self, state: Any, now: Percept) -> tuple[jax.Array, jax.Array]:
        """Each leg's phase, and 1 for a leg that steps or 0 for one that stands."""
        raise NotImplementedError

    def features(self, state: Any, now: Percept) -> Features:
        phases, stepping = self.legs(state, now)
        return mirror.join(*(Features(wave(phases) * stepping, mirror.FEET) for wave in (jnp.sin, jnp.cos)))

    def outputs(self, state: Any, now: Percept) -> dict[str, jax.Array]:
        phases, stepping = self.legs(state, now)
        return {"swing": (phases < np.pi) * stepping}


class SteadyClock(ClockTerm):
    """The clock of `controller.gait`, whose pattern never changes. Its state is how far it is through a stride."""

    name = "stride"

    def init(self, now: Percept) -> jax.Array:
        return jnp.zeros(1)

    def frequency_hz(self, now: Percept) -> Any:
        assert self.settings.gait
        usual_hz, longest_m = self.settings.gait.frequency_hz, self.settings.longest_stride_m
        return jnp.maximum(pace_m_s(now.command) / longest_m, usual_hz) if longest_m else usual_hz

    def update(self, state: jax.Array, now: Percept) -> jax.Array:
        return wrap(state + self.frequency_hz(now) / self.settings.rate_hz)

    def legs(self, state: jax.Array, now: Percept) -> tuple[jax.Array, jax.Array]:
        assert self.settings.gait
        pattern = Pattern.of(self.settings.gait.range, self.settings.gait.frequency_hz)
        return pattern.phases(state + pattern.offsets), now.moving


class ClockTask(TaskTerm):
    """Shows a clock's phases to the rewards."""

    def __init__(self, clock: ClockTerm) -> None:
        self.clock = clock

    def describe(self, moment: Moment, now: Percept) -> Moment:
        phases, stepping = self.clock.legs(now.carry[self.clock.name], now)
        return moment._replace(leg_phases=phases, stepping=stepping)
