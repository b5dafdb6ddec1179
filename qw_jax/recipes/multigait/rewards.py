"""The multi-gait paper's reward terms, ours beside them, and those of its energy baseline."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.recipes.multigait.clock import GaitClock
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.rewards import reward, squared

SLOWEST_M_S = 0.2  # a cost of transport is divided by no less
FREE_SHORTFALL = 0.2  # charging for every small one would make the robot overshoot
ARC_STEEPNESS, HIGHEST_ARC_SHARE = 1.4, 0.28  # the second, of the leg's length
HIGHEST_SCUFF_SHARE = 0.18  # of the leg's length
FREE_SPLAY_RAD, SIDESTEP_REACH_S = 0.2, 0.12  # a sidestep frees as much again as a foot goes sideways in this time
LEAST_TRACK_SHARE = 0.33  # of the leg's length
EASY_M = 0.025
SIDESTEP_EFFORT, TURN_EFFORT = 1.5, 0.75  # the second, in leg lengths
TALL_SHARE = 0.8  # of the leg's length
SLOWEST_CHARGED_M_S = 0.5  # or a slow command would cost so much a metre that ignoring it paid


def ease(relief_m: jax.Array | float) -> jax.Array:
    """1 where the map shows level ground or nothing, falling to 0 among obstacles."""
    return jnp.exp(-relief_m / EASY_M)


def joint_power_w(m: Moment) -> jax.Array:
    """(S, 12) at each step's mean speed, by which its torque does work."""
    speeds = jnp.concatenate([m.substeps.joint_vel, m.sensors.joint_vel[None]])
    return m.substeps.torque_nm * (speeds[1:] + speeds[:-1]) / 2


def _per_distance(m: Moment, watts: jax.Array, velocity: jax.Array) -> jax.Array:
    return watts / (m.robot.weight_n * jnp.maximum(jnp.linalg.norm(velocity[:2]), SLOWEST_M_S))


def _obstacles_m(m: Moment) -> jax.Array:
    """The map's relief, or the difference in the ground's height among the feet, which a robot feels without a map."""
    return jnp.maximum(m.relief_m, jnp.ptp(m.substeps.feet_m[-1, :, 2] - m.clearance_m))


def _effort(m: Moment, velocity: jax.Array) -> jax.Array:
    """vx, vy and a yaw rate, each as the forward speed that takes about as much power."""
    return velocity * np.array([1, SIDESTEP_EFFORT, TURN_EFFORT * m.robot.leg_length_m], np.float32)


def _swinging(m: Moment) -> jax.Array:
    assert m.leg_phases is not None
    return m.stepping * (m.leg_phases < np.pi)


@reward
def level(m: Moment) -> jax.Array:
    return jnp.exp(-squared(m.sensors.gravity[:2]) / m.settings.tolerances.level)


@reward
def height(m: Moment) -> jax.Array:
    return jnp.exp(-((m.height_m - m.robot.standing_height_m) ** 2) / m.settings.tolerances.height)


@reward
def swing_force(m: Moment) -> jax.Array:
    return jnp.exp(-jnp.sum(_swinging(m) * jnp.mean(m.substeps.load_n**2, 0)) / m.settings.tolerances.swing_force)


@reward
def stance_speed(m: Moment) -> jax.Array:
    speeds = jnp.mean(m.substeps.rise_m_s**2 + m.substeps.slide_m_s**2, 0)
    return jnp.exp(-jnp.sum((1 - _swinging(m)) * speeds) / m.settings.tolerances.stance_speed)


@reward
def power(m: Moment) -> jax.Array:
    """In watts. As in the paper, one joint's braking pays for another's work."""
    return jnp.mean(jnp.abs(joint_power_w(m).sum(axis=1)))


@reward
def transport_cost(m: Moment) -> jax.Array:
    return _per_distance(m, power(m), m.velocity)


@reward
def easy_ground_cost(m: Moment) -> jax.Array:
    """The cost of transport, fading where the map shows obstacles: thrift there makes the robot give up.

    It counts the commanded distance, so that hurrying does not pay.
    """
    return jnp.minimum(_per_distance(m, power(m), m.command), 2) * ease(m.relief_m)


@reward
def positive_transport_cost(m: Moment) -> jax.Array:
    return _per_distance(m, jnp.mean(jnp.maximum(joint_power_w(m), 0).sum(axis=1)), m.velocity)


@reward
def absolute_power(m: Moment) -> jax.Array:
    """In watts, with no joint's braking set against another's work."""
    return jnp.mean(jnp.abs(joint_power_w(m)).sum(axis=1))


@reward
def absolute_cost(m: Moment) -> jax.Array:
    """Its cost of transport over the commanded distance, so that hurrying does not pay."""
    asked = jnp.linalg.norm(_effort(m, m.command))
    return jnp.minimum(absolute_power(m) / (m.robot.weight_n * jnp.maximum(asked, SLOWEST_CHARGED_M_S)), 3)


@reward
def easy_ground_absolute_cost(m: Moment) -> jax.Array:
    return absolute_cost(m) * ease(_obstacles_m(m))


@reward
def headway(m: Moment) -> jax.Array:
    """The share of the command that is made. It refunds what moving must cost, so that lagging saves nothing."""
    # Going forward is so cheap that a refund beyond the command would pay for overshooting.
    forward = jnp.clip(m.velocity[0], -jnp.abs(m.command[0]), jnp.abs(m.command[0]))
    asked, made = _effort(m, m.command), _effort(m, jnp.array([forward, m.velocity[1], m.sensors.gyro[2]]))
    size = jnp.maximum(jnp.linalg.norm(asked), 1e-3)
    return jnp.sum(asked * made) / (size * jnp.maximum(size, SLOWEST_CHARGED_M_S))


@reward
def easy_ground_headway(m: Moment) -> jax.Array:
    return headway(m) * ease(_obstacles_m(m))


@reward
def easy_ground_crouch(m: Moment) -> jax.Array:
    """How far, in leg lengths, the trunk is below a tall stance. Straighter legs do less work against each other."""
    return jnp.maximum(TALL_SHARE - m.height_m / m.robot.leg_length_m, 0) * ease(_obstacles_m(m))


@reward
def far_splay(m: Moment) -> jax.Array:
    """How far the legs swing sideways beyond a free range. Feet on one line save work, but the calves would collide."""
    angles = (m.sensors.joint_pos - m.robot.anatomy.default_pose) * (m.robot.anatomy.mirror_signs < 0)
    free_rad = FREE_SPLAY_RAD + SIDESTEP_REACH_S * jnp.abs(m.command[1]) / m.robot.leg_length_m
    return jnp.sum(jnp.maximum(jnp.abs(angles) - free_rad, 0))


@reward
def close_feet(m: Moment) -> jax.Array:
    """How far, in leg lengths, a left and a right foot are too near. In a sidestep their calves would cross."""
    right, left = m.substeps.feet_m[-1, ::2, :2], m.substeps.feet_m[-1, 1::2, :2]
    return jnp.sum(jnp.maximum(LEAST_TRACK_SHARE - jnp.linalg.norm(left - right, axis=-1) / m.robot.leg_length_m, 0))


@reward
def energy(m: Moment) -> jax.Array:
    return jnp.exp(-transport_cost(m) / m.settings.tolerances.energy)


@reward
def smooth_torque(m: Moment) -> jax.Array:
    change = m.substeps.torque_nm.mean(axis=0) - m.torque_before_nm
    return jnp.exp(-squared(change) / m.settings.tolerances.smooth_torque)


@reward
def joint_speed(m: Moment) -> jax.Array:
    return jnp.exp(-squared(m.sensors.joint_vel) / m.settings.tolerances.joint_speed)


@reward
def fastest_joint(m: Moment) -> jax.Array:
    return jnp.max(jnp.abs(m.substeps.joint_vel))


@reward
def hold_speed(m: Moment) -> jax.Array:
    """Unlike `track_speed`, it still has a slope at the last few centimetres a second."""
    return jnp.exp(-speed_error(m) / m.settings.tolerances.hold_speed)


@reward
def contact_match(m: Moment) -> jax.Array:
    """The share of feet that are in the air when the clock says so, and only then."""
    return jnp.mean((m.substeps.gap_m > 0) == (_swinging(m) > 0))


@reward
def easy_ground_mismatch(m: Moment) -> jax.Array:
    """Among obstacles, a foot must be free to leave the clock and catch a stumble."""
    return (1 - contact_match(m)) * ease(m.relief_m)


@reward
def flight_mismatch(m: Moment) -> jax.Array:
    """`easy_ground_mismatch`, only for one of `controller.gaits` whose feet mostly swing. Staying down is cheaper."""
    if GaitClock.name not in m.carry:
        return jnp.zeros(())
    return easy_ground_mismatch(m) * (jnp.mean(m.carry[GaitClock.name].pattern.swing_share) > 0.5)


@reward
def low_swing(m: Moment) -> jax.Array:
    """How far, in swing heights, swinging feet are below an arc."""
    assert m.leg_phases is not None
    arc_m = m.swing_height_m * jnp.sin(m.leg_phases)
    return jnp.sum(_swinging(m) * jnp.maximum(arc_m - m.clearance_m, 0)) / m.swing_height_m


@reward
def high_swing(m: Moment) -> jax.Array:
    """How far, in swing heights, feet are above one and a half of them, on level ground."""
    return jnp.sum(jnp.clip(m.clearance_m / m.swing_height_m - 1.5, 0, 3)) * ease(_obstacles_m(m))


@reward
def scuffing(m: Moment) -> jax.Array:
    """How fast swinging feet move on while still below the obstacles, in the first half of a swing.

    A foot that rises first never presses on a wall, where friction would hold it.
    """
    assert m.leg_phases is not None
    feet_m = m.substeps.feet_m[..., :2]
    speeds = jnp.linalg.norm(feet_m[-1] - feet_m[0], axis=-1) * len(feet_m) / (max(len(feet_m) - 1, 1) * m.dt_s)
    tops_m = jnp.minimum(_obstacles_m(m), HIGHEST_SCUFF_SHARE * m.robot.leg_length_m)
    rising = m.stepping * (m.leg_phases < np.pi / 2)
    return jnp.sum(rising * speeds * jnp.clip((tops_m - m.clearance_m) / m.swing_height_m, 0, 2))


@reward
def snagged(m: Moment) -> jax.Array:
    """The force, in body weights, on swinging feet at a wall. Friction holds such a foot until it stops pushing."""
    at_wall = m.clearance_m < -m.swing_height_m / 4
    return jnp.sum(_swinging(m) * at_wall * jnp.minimum(m.substeps.load_n.mean(axis=0) / m.robot.weight_n, 0.3))


@reward
def low_over_obstacles(m: Moment) -> jax.Array:
    """The same for a square arc over the obstacles. It is squared, so that no leg can stay the lazy one."""
    assert m.leg_phases is not None
    arc_m = (m.swing_height_m + _obstacles_m(m)) * jnp.minimum(ARC_STEEPNESS * jnp.sin(m.leg_phases), 1)
    below = jnp.clip(
        (jnp.minimum(arc_m, HIGHEST_ARC_SHARE * m.robot.leg_length_m) - m.clearance_m) / m.swing_height_m, 0, 3
    )
    return (1 - ease(_obstacles_m(m))) * jnp.sum(_swinging(m) * below**2)


@reward
def speed_error(m: Moment) -> jax.Array:
    return jnp.abs(m.command[0] - m.velocity[0])


@reward
def sidestep_error(m: Moment) -> jax.Array:
    return jnp.abs(m.command[1] - m.velocity[1])


@reward
def turn_error(m: Moment) -> jax.Array:
    return jnp.abs(m.command[2] - m.sensors.gyro[2])


@reward
def shortfall(m: Moment) -> jax.Array:
    """The share of its commanded speed that the robot fails to make, so that stopping at an edge never pays."""
    wanted = jnp.maximum(squared(m.command[:2]), SLOWEST_M_S**2)
    return jnp.clip(jnp.sum(m.command[:2] * (m.command - m.velocity)[:2]) / wanted - FREE_SHORTFALL, 0, 1.5)


@reward
def drift(m: Moment) -> jax.Array:
    """Squared miss of the sideways speed and of the turning rate."""
    return (m.command[1] - m.velocity[1]) ** 2 + (m.command[2] - m.sensors.gyro[2]) ** 2


@reward
def alive_at_speed(m: Moment) -> jax.Array:
    return jnp.maximum(m.command[0], SLOWEST_M_S)
