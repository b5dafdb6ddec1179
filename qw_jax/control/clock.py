"""The gait clock: where each leg is in its stride."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control.settings import Gait


def wrap(strides: jax.Array) -> jax.Array:
    return strides - jnp.floor(strides)


def leg_phases(gait: Gait, stride: jax.Array) -> jax.Array:
    """Each leg's phase, `stride` of the way through a stride: 0 to pi in swing, and pi to 2 pi in stance."""
    u, swing = wrap(stride + np.array(gait.offsets, np.float32)), gait.swing_share
    return np.pi * jnp.where(u < swing, u / swing, 1 + (u - swing) / (1 - swing))
