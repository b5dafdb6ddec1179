"""Random draws for one robot: its commands, its world, its start and its pushes."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.sim.course import Course
from qw_jax.sim.physics import Body, World
from qw_jax.sim.robot import Robot
from qw_jax.sim.terrain import Terrain, surface
from qw_jax.tasks.settings import Commands, Hardware, Randomisation

START_AREA_TILES = 30
START_POSE_RAD = 0.1


def uniform(key: jax.Array, *spans: tuple[float, float]) -> jax.Array:
    low, high = np.array(spans).T
    return jax.random.uniform(key, (len(spans),), minval=low, maxval=high)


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


def draw_world(key: jax.Array, varied: Randomisation, hardware: Hardware, rougher: jax.Array | float = 1.0) -> World:
    keys = jax.random.split(key, 3)
    steepest = np.tan(np.radians(varied.slope_deg))
    bumps, slope, friction, payload, strength = uniform(
        keys[0], varied.bumps_m, (-steepest / 2, steepest), varied.friction, varied.payload_kg, hardware.motor_strength
    )
    slope = jnp.maximum(slope, 0)  # a third of it is level
    terrain = Terrain(rougher * bumps, jnp.full_like(bumps, varied.tile_m), rougher * slope)
    force, torque = _any_direction(keys[1], varied.force_n), _any_direction(keys[2], varied.torque_nm)
    return World(terrain, friction, payload, strength, force, torque)


def draw_start(key: jax.Array, robot: Robot, terrain: Terrain | Course) -> Body:
    """Near the default pose, facing anywhere, just clear of the ground."""
    area = (-START_AREA_TILES, START_AREA_TILES)
    draw = uniform(key, area, area, (-np.pi, np.pi), (0, START_POSE_RAD), *[(-1, 1)] * 12)
    (x, y), yaw = draw[:2] * terrain.tile_m, draw[2]
    forward, left = robot.model.body_pos[robot.links[:, :2], :2].sum(axis=1).T
    if isinstance(terrain, Course):  # mostly across the gaps, not along one
        yaw = jnp.where(terrain.gap_m > 0, yaw / 4, yaw)
    hips = x + jnp.cos(yaw) * forward - jnp.sin(yaw) * left, y + jnp.sin(yaw) * forward + jnp.cos(yaw) * left
    z = surface(terrain, *hips)[0].max() + 1.03 * robot.standing_height_m
    trunk = jnp.array([x, y, z, jnp.cos(yaw / 2), 0, 0, jnp.sin(yaw / 2)])
    return Body(jnp.concatenate([trunk, robot.anatomy.default_pose + draw[3] * draw[4:]]), jnp.zeros(18), jnp.zeros(18))
