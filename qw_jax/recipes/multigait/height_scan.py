"""The `heights` input: the ground's height on a grid around the trunk, in the frame of its heading."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import ObservationTerm, Percept
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene, TaskTerm

AHEAD_M = np.linspace(-0.36, 0.84, 21)  # close enough together to see a gap of 8 cm
LEFT_M = np.array([-0.15, 0.0, 0.15])
GRID_M = np.array([(x, y) for x in AHEAD_M for y in LEFT_M]).round(3)
STEP_ROWS = 3  # about a step's length
TALLEST_M = 0.12
_MIRROR = mirror.swaps(np.arange(len(GRID_M)).reshape(len(AHEAD_M), -1)[:, ::-1].ravel())


def relief_m(heights: jax.Array) -> jax.Array:
    """(1,) the most that the ground rises or falls within a step."""
    rows = heights.reshape(len(AHEAD_M), -1)
    along, across = rows[STEP_ROWS:] - rows[:-STEP_ROWS], rows[:, 1:] - rows[:, :-1]
    return jnp.minimum(jnp.maximum(jnp.max(jnp.abs(along)), jnp.max(jnp.abs(across))), TALLEST_M)[None]


def map_features(heights: jax.Array) -> Features:
    """The whole map, as a selector sees it."""
    level = heights - jnp.sum(heights) / len(GRID_M)
    return Features(10 * jnp.clip(level, -2 * TALLEST_M, 2 * TALLEST_M), _MIRROR)


def true_heights(state: EnvState) -> jax.Array:
    place, (w, x, y, z) = state.body.qpos[:2], state.body.qpos[3:7]
    facing = jnp.array([1 - 2 * (y * y + z * z), 2 * (w * z + x * y)])
    # Without the barriers, XLA would repeat this work for every cell, and the scan for every use of a cell.
    cos, sin = jax.lax.optimization_barrier(facing / jnp.maximum(jnp.linalg.norm(facing), 1e-9))
    ahead, left = GRID_M.T
    east, north = place[0] + cos * ahead - sin * left, place[1] + sin * ahead + cos * left
    return jax.lax.optimization_barrier(state.world.terrain.height_scan(east, north))


def sensed_heights(state: EnvState) -> jax.Array:
    """Zeros in an episode without a map."""
    return state.extras["mapped"] * true_heights(state)


class Relief(ObservationTerm):
    """The one number that a gait's policy is told of the map."""

    name, doing = "relief_m", "reads a height map"

    def init(self, now: Percept) -> jax.Array:
        return jnp.zeros(1)

    def example_inputs(self) -> dict[str, np.ndarray]:
        return {"heights": np.zeros(len(GRID_M))}

    def receive(self, state: jax.Array, inputs: Mapping[str, jax.Array]) -> jax.Array:
        return relief_m(inputs["heights"])

    def features(self, state: jax.Array, now: Percept) -> Features:
        return mirror.unchanged(state * (3 / TALLEST_M))

    def metadata(self) -> dict[str, Any]:
        return {"height_grid": GRID_M}


class HeightScanTask(TaskTerm):
    """Reads the map at every step, as the robot does. A `blind_share` of the episodes go without it."""

    def __init__(self, blind_share: float) -> None:
        self.blind_share = blind_share

    def reset(self, env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        mapped = (jax.random.uniform(key) >= self.blind_share).astype(float)
        return state._replace(extras=state.extras | {"mapped": mapped})

    def sense(self, env: Scene, state: EnvState) -> EnvState:
        return state._replace(carry=state.carry | {Relief.name: relief_m(sensed_heights(state))})

    def describe(self, moment: Moment, now: Percept) -> Moment:
        return moment._replace(relief_m=now.carry[Relief.name][0])
