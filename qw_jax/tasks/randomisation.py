"""Domain randomization: one robot's commands, ground, world and start."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.physics.state import Body, World
from qw_jax.robots.robot import Robot
from qw_jax.tasks.settings import Commands, Hardware, Randomisation
from qw_jax.terrain.ground import Ground
from qw_jax.terrain.tiles import Tiles

ENDS_SHARE = 0.15
START_POSE_RAD = 0.1


def uniform(key: jax.Array, *spans: tuple[float, float]) -> jax.Array:
    low, high = np.array(spans).T
    return jax.random.uniform(key, (len(spans),), minval=low, maxval=high)


def favouring_ends(key: jax.Array) -> jax.Array:
    """A number from 0 to 1, with `ENDS_SHARE` of the draws at each end."""
    return jnp.clip((jax.random.uniform(key) - ENDS_SHARE) / (1 - 2 * ENDS_SHARE), 0, 1)


def draw_command(key: jax.Array, commands: Commands) -> jax.Array:
    draw = uniform(key, commands.vx, commands.vy, commands.yaw_rate, (0, 1), (0, 1))
    command, kind, pick = draw[:3], draw[3], draw[4]
    axis = (pick > 0.6).astype(int) + (pick > 0.8)  # most straight commands are forward or back
    command = jnp.where(kind > 1 - commands.straight_share, command * (jnp.arange(3) == axis), command)
    size = jnp.linalg.norm(command / np.array([commands.slowest_m_s, commands.slowest_m_s, commands.slowest_rad_s]))
    stretched = command / jnp.clip(size, 1e-6, 1)
    command = jnp.clip(stretched, *np.transpose(commands.limits))
    if commands.only_m_s:
        command = command.at[0].set(commands.only_m_s)
    return jnp.where(kind < commands.standing_share, 0, command)


def _any_direction(key: jax.Array, longest: float) -> jax.Array:
    draw = uniform(key, (0, longest), (-1, 1), (0, 2 * np.pi))
    length, z, turn = draw
    return length * jnp.array([jnp.sqrt(1 - z * z) * jnp.cos(turn), jnp.sqrt(1 - z * z) * jnp.sin(turn), z])


def draw_tiles(ranges: Randomisation, key: jax.Array, difficulty: jax.Array) -> Tiles:
    steepest = np.tan(np.radians(ranges.slope_deg))
    bumps_m, slope = uniform(key, ranges.bumps_m, (-steepest / 2, steepest))
    slope = jnp.maximum(slope, 0)  # a third of it is level
    return Tiles(difficulty * bumps_m, jnp.full_like(bumps_m, ranges.tile_m), difficulty * slope)


def draw_world(key: jax.Array, ranges: Randomisation, hardware: Hardware, ground: Ground) -> World:
    keys = jax.random.split(key, 3)
    friction, payload_kg, strength = uniform(keys[0], ranges.friction, ranges.payload_kg, hardware.motor_strength)
    force_n, torque_nm = _any_direction(keys[1], ranges.force_n), _any_direction(keys[2], ranges.torque_nm)
    spans = ranges.spin_friction_m, ranges.roll_friction_m
    turning_m = uniform(jax.random.fold_in(key, 3), *spans) if np.any(spans) else None
    return World(ground, friction, payload_kg, strength, force_n, torque_nm, turning_m)


def draw_start(key: jax.Array, robot: Robot, ground: Ground) -> Body:
    """Near the default pose, facing anywhere, just clear of the ground."""
    draw = uniform(key, (-1, 1), (-1, 1), (-np.pi, np.pi), (0, START_POSE_RAD), *[(-1, 1)] * 12)
    x, y, yaw = ground.start_place(*draw[:3])
    forward, left = robot.model.body_pos[robot.links[:, :2], :2].sum(axis=1).T
    hips = x + jnp.cos(yaw) * forward - jnp.sin(yaw) * left, y + jnp.sin(yaw) * forward + jnp.cos(yaw) * left
    z = ground.height(*hips).max() + 1.03 * robot.standing_height_m
    trunk = jnp.array([x, y, z, jnp.cos(yaw / 2), 0, 0, jnp.sin(yaw / 2)])
    return Body(jnp.concatenate([trunk, robot.anatomy.default_pose + draw[3] * draw[4:]]), jnp.zeros(18), jnp.zeros(18))
