"""The `heights` input: the ground's height on a grid around the trunk, in the frame of its heading."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features

AHEAD_M = np.linspace(-0.36, 0.84, 21)  # close enough together to see a gap of 8 cm
LEFT_M = np.array([-0.15, 0.0, 0.15])
GRID_M = np.array([(x, y) for x in AHEAD_M for y in LEFT_M]).round(3)
STEP_ROWS = 3  # about a step's length
TALLEST_M = 0.12
EASY_M = 0.025
_MIRROR = mirror.swaps(np.arange(len(GRID_M)).reshape(len(AHEAD_M), -1)[:, ::-1].ravel())


def relief_m(heights: jax.Array) -> jax.Array:
    """(1,) the most that the ground rises or falls within a step. It is all that a gait's policy is told of the map."""
    rows = heights.reshape(len(AHEAD_M), -1)
    along, across = rows[STEP_ROWS:] - rows[:-STEP_ROWS], rows[:, 1:] - rows[:, :-1]
    return jnp.minimum(jnp.maximum(jnp.max(jnp.abs(along)), jnp.max(jnp.abs(across))), TALLEST_M)[None]


def ease(relief_m: jax.Array) -> jax.Array:
    """1 where the map shows level ground or nothing, falling to 0 among obstacles."""
    return jnp.exp(-relief_m / EASY_M)


def features(heights: jax.Array) -> Features:
    level = heights - jnp.sum(heights) / len(GRID_M)
    return Features(10 * jnp.clip(level, -2 * TALLEST_M, 2 * TALLEST_M), _MIRROR)
