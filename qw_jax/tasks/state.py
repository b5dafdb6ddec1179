"""One robot's state in training."""

from typing import NamedTuple

import jax

from qw_jax.control.terms import Carry
from qw_jax.physics.state import Body, World
from qw_jax.robots.signals import Sensors


class EnvState(NamedTuple):
    key: jax.Array  # of the episode's sensor noise
    age: jax.Array  # in steps of the policy
    body: Body
    world: World
    command: jax.Array
    carry: Carry  # the controller's, before it has observed `sensed`
    sensed: Sensors  # late and noisy
    recent: Sensors  # true readings, the newest first
    noise_scale: jax.Array  # 0 in a calm episode
    latency_steps: jax.Array
    gain_factor: jax.Array
    encoder_offset_rad: jax.Array  # (12,) what each joint reads over its true angle
    air_s: jax.Array  # (4,) since each foot last touched
    gap_m: jax.Array  # (4,) from each foot to the ground
    torque_nm: jax.Array  # (12,) the last step's mean
    extras: dict[str, jax.Array]  # what task terms keep
