"""One robot's state in training, and the view of it that only the critic has."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.control import mirror
from qw_jax.control.controller import Carry, Controller
from qw_jax.control.encoder import speed_miss
from qw_jax.control.mirror import Features
from qw_jax.control.signals import Sensors
from qw_jax.sim.course import Course
from qw_jax.sim.physics import Body, World
from qw_jax.sim.robot import Robot
from qw_jax.sim.terrain import surface
from qw_jax.tasks.sensing import in_trunk_frame


class Episode(NamedTuple):
    """A part that the task does not use is None."""

    key: jax.Array
    age: jax.Array  # in steps of the policy
    body: Body
    world: World
    command: jax.Array
    carry: Carry  # before it has observed `sensed`
    sensed: Sensors
    recent: Sensors  # true readings, the newest first
    noise_scale: jax.Array
    latency_steps: jax.Array
    air_s: jax.Array
    gap_m: jax.Array
    gain_factor: jax.Array | None = None
    torque_nm: jax.Array | None = None  # the last step's mean
    encoder_offset_rad: jax.Array | None = None  # (12,) what each joint reads over its true angle
    ball_n_s: jax.Array | None = None
    mapped: jax.Array | None = None  # 0 when the robot goes without its height map


def privileged(robot: Robot, controller: Controller, episode: Episode) -> Features:
    """The truth."""
    body, world, height = episode.body, episode.world, robot.standing_height_m
    sensors, terrain = jax.tree.map(lambda x: x[0], episode.recent), world.terrain
    carry = controller.observe(episode.carry, sensors, episode.command)[0]
    velocity, extras = in_trunk_frame(body, body.qvel[:3]), []
    if isinstance(terrain, Course):
        assert episode.ball_n_s is not None
        ground_m, slope_x, slope_y = surface(terrain, body.qpos[0], body.qpos[1])
        uphill, bumps_m = jnp.array([slope_x, slope_y, 0]), terrain.rough_m
        sizes = jnp.array([terrain.step_m, terrain.depth_m, body.qpos[2] - ground_m - height]) * (5 / height)
        extras = [
            Features(sizes, mirror.flips(1, 1, 1)),
            Features(jnp.array([episode.ball_n_s / robot.mass_kg, episode.latency_steps]), mirror.flips(1, 1)),
            speed_miss(controller.aim(carry, episode.command), velocity),
        ]
    else:
        uphill, bumps_m = jnp.array([terrain.slope, 0, 0]), terrain.bumps_m
    scalars = [world.friction, 5 * world.payload_kg / robot.mass_kg, 10 * bumps_m / height, world.strength]
    return mirror.join(
        controller.read(sensors),
        controller.context(carry, episode.command),
        Features(velocity * (2 / controller.command_scale[0]), mirror.VECTOR),
        Features(in_trunk_frame(body, 5 * uphill), mirror.VECTOR),
        Features(in_trunk_frame(body, world.force_n) * (50 / robot.weight_n), mirror.VECTOR),
        Features(in_trunk_frame(body, world.torque_nm) * (30 / robot.weight_n / height), mirror.ROTATION),
        Features(sensors.gyro, mirror.ROTATION),
        Features(jnp.minimum(3 * episode.air_s, 3), mirror.FEET),
        Features(20 * episode.gap_m / height, mirror.FEET),
        Features(jnp.array(scalars), mirror.flips(*[1] * 4)),
        *extras,
    )
