"""The reward terms that `home` adds."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.recipes.shared.clock import pace_m_s
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.rewards import reward

GIVE = 0.039  # in leg lengths: how far a soft foot or a carpet may sink
FIRM_SHARE = 0.2  # the weight of a floor with no give, where the mean floor's is 1
SOFT_M_S = 0.5  # beyond this a landing's cost grows only linearly, or stumbles would drown the rest
STROLL_M_S = 0.75  # under a faster command a landing costs less, or lagging that command would pay
TOP_OF_SWING = (0.25, 0.42)
TALL = (1.12, 1.19)  # of the standing height
CHIN_ROOM = 0.15  # in leg lengths


@reward
def landing_speed(m: Moment) -> jax.Array:
    """`touchdown_speed`, averaged over the heights at which a soft foot or a carpet may begin to touch."""
    give_m, steps = GIVE * m.robot.leg_length_m, m.substeps
    after_m = steps.gap_m + steps.rise_m_s * (m.dt_s / len(steps.gap_m))
    # Each height counts by how fast the foot passes it. The upper ones count most, as they are where soft feet touch.
    before, after = (jnp.clip(gap_m / give_m, 0, 1) for gap_m in (steps.gap_m, after_m))
    crossed = jnp.maximum(before - after, 0) * (FIRM_SHARE + (1 - FIRM_SHARE) * (before + after))
    squared = steps.rise_m_s**2 + steps.slide_m_s**2
    # Nobody can meet an unseen riser softly, or catch a shove, and their cost would drown that of the other landings.
    on_floor = m.clearance_m > steps.gap_m[-1] - give_m
    steady = jnp.linalg.norm(m.velocity[:2] - m.command[:2]) < STROLL_M_S
    cost = steady * jnp.sum(on_floor * crossed * 2 * SOFT_M_S * (jnp.sqrt(squared + SOFT_M_S**2) - SOFT_M_S))
    return cost / jnp.maximum(pace_m_s(m.command) / STROLL_M_S, 1) ** 2


@reward
def low_step(m: Moment) -> jax.Array:
    """The squared share of the swing height that feet lack at the top of their swing. A shuffle lands softly too."""
    assert m.leg_phases is not None
    at_top = m.stepping * (m.leg_phases > np.pi * TOP_OF_SWING[0]) * (m.leg_phases < np.pi * TOP_OF_SWING[1])
    return jnp.sum(at_top * jnp.clip(1 - m.clearance_m / m.swing_height_m, 0, 1) ** 2)


@reward
def low_chin(m: Moment) -> jax.Array:
    """From 0 with room under the head, to 1 where it touches."""
    return jnp.clip(1 - m.chin_height_m / (CHIN_ROOM * m.robot.leg_length_m), 0, 1)


@reward
def posture(m: Moment) -> jax.Array:
    """How far the trunk is from a tall stance. Lower, the chin meets a step; higher, the legs have no reach left."""
    share = m.height_m / m.robot.standing_height_m
    return jnp.abs(share - jnp.clip(share, *TALL))


@reward
def loudness(m: Moment) -> jax.Array:
    """1 minus the dial. A cost on it keeps the sturdy end, which is spared the noise terms, from being a goal."""
    return jnp.asarray(m.loudness, float)
