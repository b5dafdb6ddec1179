"""How far the turning rate has lagged its command of late.

Grippy feet and carpets resist a turn, and a noisy gyroscope shows that only over a stride or so.
"""

import jax
import jax.numpy as jnp

from qw_jax.control.mirror import Features, flips
from qw_jax.control.terms import ObservationTerm, Percept, observation

MEMORY_S = 1.0


@observation
class TurnLag(ObservationTerm):
    name, sensors, doing = "turn_lag", ("gyro",), "remembers how it lags a turn"

    def init(self, now: Percept) -> jax.Array:
        return jnp.zeros(1)

    def update(self, state: jax.Array, now: Percept) -> jax.Array:
        return state + self.dt_s / MEMORY_S * (now.command[2:] - now.sensors.gyro[2:] - state)

    def features(self, state: jax.Array, now: Percept) -> Features:
        return Features(jnp.clip(10 * state, -3, 3), flips(-1))
