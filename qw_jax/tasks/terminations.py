"""Termination terms: what ends an episode as a fall.

`tilted` is stricter than evaluation's fall in evaluation/trace.py, so that a policy learns to keep clear of that.
"""

from collections.abc import Callable

import jax

from qw_jax.tasks.moment import Moment

Termination = Callable[[Moment], jax.Array]
TERMINATIONS: dict[str, Termination] = {}
LEAST_UPRIGHTNESS = 0.7  # cosine of the trunk's tilt
LEAST_HEIGHT_SHARE = 0.6  # of the standing height


def termination(term: Termination) -> Termination:
    """Register a termination under its function's name, by which `task.terminations` lists it."""
    TERMINATIONS[term.__name__] = term
    return term


@termination
def tilted(m: Moment) -> jax.Array:
    return -m.sensors.gravity[2] < LEAST_UPRIGHTNESS


@termination
def chin_down(m: Moment) -> jax.Array:
    return m.chin_height_m < 0


@termination
def sunk(m: Moment) -> jax.Array:
    return m.height_m < LEAST_HEIGHT_SHARE * m.robot.standing_height_m
