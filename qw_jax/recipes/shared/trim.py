"""An integral loop around the policy: it scales the command until the robot's own estimate of its motion matches.

A policy that pays for each landing lags its command, and more so on soft or grippy feet. The loop runs only in the
exported controller, where it is one more user of the policy's commands.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.control.terms import ObservationTerm, Percept

RESPONSE_S = 0.5  # the robot takes about this long to reach a new command, which is no lag to trim
LEAST_EXTRA, MOST_EXTRA = -0.3, 0.5  # as shares of the command
SLOWEST = 0.2  # m/s or rad/s: a slower command says little, and moves its trim less


class TrimState(NamedTuple):
    """Each has vx, vy and the yaw rate."""

    expected: jax.Array  # the user's command, as late as a robot would follow it
    extra: jax.Array  # the share that is added to the command
    yaw_rate: jax.Array  # (1,) the gyroscope's


class Trim(ObservationTerm):
    name, sensors, doing = "trim", ("gyro",), "trims its command"

    def init(self, now: Percept) -> TrimState:
        return TrimState(jnp.zeros(3), jnp.zeros(3), jnp.zeros(1))

    def receive(self, state: TrimState, inputs: Mapping[str, jax.Array]) -> TrimState:
        if "command" not in inputs:
            return state
        expected = state.expected + self.dt_s / RESPONSE_S * (inputs["command"] - state.expected)
        return state._replace(expected=expected, yaw_rate=inputs["gyro"][2:])

    def limit_command(self, state: TrimState, command: jax.Array) -> jax.Array:
        return command * (1 + state.extra)

    def remember(self, state: TrimState, beliefs: Mapping[str, jax.Array]) -> TrimState:
        if "velocity" not in beliefs:
            return state
        made, expected = jnp.concatenate([beliefs["velocity"][:2], state.yaw_rate]), state.expected
        lag_share = (expected - made) * expected / jnp.maximum(expected * expected, SLOWEST**2)
        extra = state.extra + self.dt_s / self.settings.trim_s * jnp.clip(lag_share, -1, 1)
        return state._replace(extra=jnp.clip(extra, LEAST_EXTRA, MOST_EXTRA))
