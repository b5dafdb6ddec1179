"""Newton's method with full steps: each pass solves exactly for the constraint rows that now push."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.physics.fused.constraints import Contacts, Limits
from qw_jax.physics.fused.dynamics import Dynamics
from qw_jax.physics.fused.lanes import (
    EYE,
    Lane,
    factor,
    over_legs,
    raw,
    repeat,
    solve_lower,
    solve_upper,
    stage,
    symmetric,
    vec,
)


class Acceleration(NamedTuple):
    trunk: np.ndarray  # (6,)
    leg: np.ndarray  # (3,)


def _pyramid_edges(feet: Contacts, guess: Acceleration) -> list[jax.Array]:
    """How far each edge of the friction pyramid is from its reference acceleration. Negative edges push."""
    miss = feet.by_trunk @ guess.trunk + feet.by_leg @ guess.leg - feet.wanted
    stage(miss)
    return [raw(miss[0] + miss[tangent] * feet.friction * sign) for tangent in (1, 2) for sign in (1.0, -1.0)]


def normal_force(feet: Contacts, solution: Acceleration) -> jax.Array:
    return sum(jnp.maximum(-edge, 0) for edge in _pyramid_edges(feet, solution)) * feet.weight.x


def _newton_pass(moving: Dynamics, feet: Contacts, stops: Limits, guess: Acceleration) -> Acceleration:
    a, b, c, d = (Lane(jnp.where(edge < 0, feet.weight.x, 0)) for edge in _pyramid_edges(feet, guess))
    mu = feet.friction
    triangle = [[a + b + c + d], [(a - b) * mu, (a + b) * mu * mu], [(c - d) * mu, 0.0, (c + d) * mu * mu]]
    stiffness = symmetric(3, lambda i, j: triangle[i][j])
    beyond = stops.direction * (guess.leg - stops.wanted)
    held = vec(jnp.where(miss.x < 0, weight.x, 0) for miss, weight in zip(beyond, stops.weight, strict=True))
    stage(stiffness, held)
    pull_leg, pull_trunk = stiffness @ feet.by_leg, stiffness @ feet.by_trunk
    stage(pull_leg, pull_trunk)

    # Eliminate each leg's block, which leaves a 6x6 system for the trunk.
    block = symmetric(3, lambda i, j: moving.leg_mass[i, j] + feet.by_leg[:, i] @ pull_leg[:, j] + held[i] * EYE[i, j])
    stage(block)
    lower, inverse = factor(block)
    arm = np.array([solve_lower(lower, column) for column in (moving.coupling + pull_leg.T @ feet.by_trunk).T])
    rest = solve_lower(lower, moving.leg_force + pull_leg.T @ feet.wanted + held * stops.wanted) * inverse
    stage(arm, rest)
    scaled = arm * inverse
    from_legs = symmetric(6, lambda i, j: feet.by_trunk[:, i] @ pull_trunk[:, j] - arm[i] @ scaled[j])
    load_from_legs = pull_trunk.T @ feet.wanted - arm @ rest
    stage(from_legs, load_from_legs)
    system = symmetric(6, lambda i, j: moving.trunk_mass[i, j] + over_legs(from_legs[i, j]))
    load = moving.trunk_force + over_legs(load_from_legs)
    stage(system, load)

    trunk_lower, trunk_inverse = factor(system)
    load = solve_lower(trunk_lower, load) * trunk_inverse
    stage(load)
    trunk = solve_upper(trunk_lower, load)
    stage(trunk)
    leg = solve_upper(lower, rest - scaled.T @ trunk)
    stage(leg)
    return Acceleration(trunk, leg)


def solve(moving: Dynamics, feet: Contacts, stops: Limits, guess: Acceleration, passes: int) -> Acceleration:
    def improve(both: np.ndarray) -> np.ndarray:
        return np.concatenate(_newton_pass(moving, feet, stops, Acceleration(both[:6], both[6:])))

    both = repeat(passes, improve, np.concatenate(guess))
    return Acceleration(both[:6], both[6:])
