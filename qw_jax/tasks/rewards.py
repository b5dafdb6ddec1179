"""Reward terms. Each is a function of one `Moment`; a recipe gives it a weight, per second, by its name."""

from collections.abc import Callable
from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.robots import motor_noise as noise
from qw_jax.tasks.moment import Moment

Reward = Callable[[Moment], jax.Array]
REWARDS: dict[str, Reward] = {}
TRACKING = ("track_speed", "track_yaw")
NEED_CLOCK = (
    "swing_arc",
    "swing_force",
    "stance_speed",
    "contact_match",
    "easy_ground_mismatch",
    "low_swing",
    "low_over_obstacles",
    "low_step",
    "scuffing",
    "snagged",
    "flight_mismatch",
)
RISING_SHARE = 0.25  # of a swing
TURN_RADIUS = 1.5  # in leg lengths: a turn counts as this times its rate
SLOWEST_M_S = 0.3  # a miss is divided by no less


def reward(term: Reward) -> Reward:
    REWARDS[term.__name__] = term
    return term


def squared(x: jax.Array) -> jax.Array:
    return jnp.sum(x * x)


def _foot_speed_squared(m: Moment) -> jax.Array:
    return m.substeps.rise_m_s**2 + m.substeps.slide_m_s**2


@reward
def track_speed(m: Moment) -> jax.Array:
    return jnp.exp(-squared(m.settings.speed_lead * m.command[:2] - m.velocity[:2]) / m.settings.speed_tolerance)


@reward
def track_yaw(m: Moment) -> jax.Array:
    return jnp.exp(-squared(m.command[2] - m.sensors.gyro[2]) / m.settings.yaw_tolerance)


@reward
def command_miss(m: Moment) -> jax.Array:
    """The miss as a share of the command, so that standing costs the same under every command, however small."""
    scale = np.array([1, 1, TURN_RADIUS * m.robot.leg_length_m])
    asked, made = m.command * scale, jnp.append(m.velocity[:2], m.sensors.gyro[2]) * scale
    return jnp.minimum(jnp.linalg.norm(made - asked) / jnp.maximum(jnp.linalg.norm(asked), SLOWEST_M_S), 1.5)


@reward
def alive(m: Moment) -> jax.Array:
    return jnp.ones(())


@reward
def torque(m: Moment) -> jax.Array:
    return squared(m.substeps.torque_nm[-1])


@reward
def motor_noise(m: Moment) -> jax.Array:
    return jnp.mean(noise.motor_noise(m.substeps.torque_nm, m.substeps.joint_vel, m.robot.anatomy.torque_limits))


@reward
def vertical_speed(m: Moment) -> jax.Array:
    return m.velocity[2] ** 2


@reward
def tilt(m: Moment) -> jax.Array:
    return squared(m.sensors.gravity[:2])


@reward
def roll_pitch_rate(m: Moment) -> jax.Array:
    return squared(m.sensors.gyro[:2])


@reward
def foot_slip(m: Moment) -> jax.Array:
    return jnp.sum(m.sensors.contact * m.substeps.slide_m_s[-1])


@reward
def collisions(m: Moment) -> jax.Array:
    """Knees on the ground, and knees or feet that touch those of another leg. Both count as foot-sized balls."""
    radius = m.robot.foot_radius_m
    places = jnp.concatenate([m.substeps.knees_m[-1], m.substeps.feet_m[-1]])
    first, second = np.array([(a, b) for a, b in combinations(range(8), 2) if a % 4 != b % 4]).T
    apart_squared = sum((places[first, axis] - places[second, axis]) ** 2 for axis in range(3))
    return (jnp.sum(apart_squared < (2 * radius) ** 2) + jnp.sum(m.knee_heights_m < radius)).astype(float)


@reward
def air_time(m: Moment) -> jax.Array:
    """Paid at each landing. It stops growing at twice the threshold, so that holding a foot up does not pay."""
    threshold, landed = m.settings.air_time_s, m.touchdowns.any(axis=0) & (m.air_s > 0)
    return m.moving * jnp.sum(landed * (jnp.minimum(m.air_s, 2 * threshold) - threshold))


@reward
def target_change(m: Moment) -> jax.Array:
    return squared(m.drive.target - m.drive_before.target)


@reward
def gain_change(m: Moment) -> jax.Array:
    return squared((m.action - m.action_before)[12:])


@reward
def action_change(m: Moment) -> jax.Array:
    return squared(m.action - m.action_before)


@reward
def contact_speed(m: Moment) -> jax.Array:
    """Squared speed of the feet, summed over the physics steps at which they touch the ground."""
    return jnp.sum((m.substeps.gap_m < 0) * _foot_speed_squared(m))


@reward
def touchdown_speed(m: Moment) -> jax.Array:
    """Squared speed of the feet that land in this step."""
    return jnp.sum(m.touchdowns * _foot_speed_squared(m))


@reward
def approach_speed(m: Moment) -> jax.Array:
    """Squared speed of feet about to land. Unlike a touchdown, it changes smoothly with the motion."""
    gap = m.substeps.gap_m
    return jnp.sum(
        jnp.mean(
            (gap > 0)
            * (m.substeps.rise_m_s < 0)
            * jnp.exp(-4 * jnp.abs(gap) / m.swing_height_m)
            * _foot_speed_squared(m),
            0,
        )
    )


@reward
def sinking_speed(m: Moment) -> jax.Array:
    """Squared downward speed of the feet in the air."""
    return jnp.sum(jnp.mean((m.substeps.gap_m > 0) * jnp.minimum(m.substeps.rise_m_s, 0) ** 2, 0))


@reward
def joint_acceleration(m: Moment) -> jax.Array:
    return squared(m.sensors.joint_vel - m.sensors_before.joint_vel) / m.dt_s**2


@reward
def trunk_acceleration(m: Moment) -> jax.Array:
    return squared((m.sensors.gyro - m.sensors_before.gyro)[:2]) / m.dt_s**2


@reward
def stand_still(m: Moment) -> jax.Array:
    """Feet in the air under a command to stand."""
    return (1 - m.moving) * jnp.sum(1 - m.sensors.contact)


@reward
def pose(m: Moment) -> jax.Array:
    return squared(m.sensors.joint_pos - m.robot.anatomy.default_pose)


@reward
def splay(m: Moment) -> jax.Array:
    """`pose`, for the joints that swing the legs sideways."""
    return squared((m.sensors.joint_pos - m.robot.anatomy.default_pose) * (m.robot.anatomy.mirror_signs < 0))


@reward
def swing_arc(m: Moment) -> jax.Array:
    """How far the feet are, in swing heights, from an arc on the gait clock that rises quickly and sinks slowly."""
    assert m.leg_phases is not None
    swung = m.leg_phases / np.pi
    wanted = m.stepping * jnp.maximum(jnp.minimum(swung / RISING_SHARE, (1 - swung) / (1 - RISING_SHARE)), 0)
    return jnp.sum(jnp.abs(jnp.clip(m.substeps.gap_m[-1] / m.swing_height_m, 0, 3) - wanted))
