"""An observation, a terrain, an event, a termination and a recipe of two stages, all from outside the package.

`python my_terms.py` trains it; with a run folder, it goes on there.
"""

import sys
from dataclasses import replace

import jax
import jax.numpy as jnp

import qw_jax
from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import ObservationTerm, Percept, observation
from qw_jax.recipes.catalogue import named_recipe
from qw_jax.tasks.events import event
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terminations import termination
from qw_jax.tasks.terms import Scene
from qw_jax.terrain.ground import Ground, terrain


@observation
class Shaking(ObservationTerm):
    """How hard the trunk has rocked over the last half second."""

    name, sensors = "shaking", ("gyro",)

    def init(self, now: Percept) -> jax.Array:
        return jnp.zeros(1)

    def update(self, state: jax.Array, now: Percept) -> jax.Array:
        return state + self.dt_s / 0.5 * (jnp.sum(now.sensors.gyro[:2] ** 2) - state)

    def features(self, state: jax.Array, now: Percept) -> Features:
        return mirror.unchanged(jnp.sqrt(state))


class Washboard(Ground):
    """Ridges across the x axis."""

    ridge_m: jax.Array
    spacing_m: jax.Array

    def height(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self.ridge_m * jnp.sin(jnp.pi * x / self.spacing_m) ** 2


@terrain
def washboard(key: jax.Array, difficulty: jax.Array) -> Washboard:
    return Washboard(ridge_m=0.03 * difficulty, spacing_m=jax.random.uniform(key, minval=0.3, maxval=0.6))


@event
def twist(env: Scene, state: EnvState, key: jax.Array) -> EnvState:
    """A jerk on the leash, which spins the trunk by up to 1 rad/s."""
    qvel = state.body.qvel.at[5].add(jax.random.uniform(key, minval=-1, maxval=1))
    return state._replace(body=state.body._replace(qvel=qvel))


@termination
def kneeling(m: Moment) -> jax.Array:
    return jnp.any(m.knee_heights_m < 0)


VELOCITY = named_recipe("velocity")
RECIPE = replace(
    VELOCITY,
    recipe="washboard",
    controller=replace(VELOCITY.controller, observations=("shaking",)),
    task=replace(VELOCITY.task, terminations=("tilted", "sunk", "kneeling")),
    terrains={"washboard": 0.5},  # of the episodes
    events={"twist": 3.0},  # seconds between them, on average
    stages={"level": {"steps": 3_000_000, "terrains": {"washboard": 0}, "events": {"twist": 0}}},
)

if __name__ == "__main__":
    print(qw_jax.train(resume=sys.argv[1]) if sys.argv[1:] else qw_jax.train(RECIPE))
