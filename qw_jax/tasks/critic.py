"""What only the critic sees: true readings and velocity, the ground, the forces on the trunk, friction and payload."""

import jax
import jax.numpy as jnp

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import Percept
from qw_jax.tasks.sensing import in_trunk_frame
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene


def true_percept(env: Scene, state: EnvState) -> Percept:
    """What the controller would observe with perfect sensors."""
    return env.controller.observe(state.carry, jax.tree.map(lambda x: x[0], state.recent), state.command)


def privileged(env: Scene, state: EnvState, now: Percept) -> Features:
    robot, body, world = env.robot, state.body, state.world
    height_m = robot.standing_height_m
    uphill = jnp.array([*world.terrain.incline(body.qpos[0], body.qpos[1]), 0])
    roughness = 10 * world.terrain.roughness_m() / height_m
    scalars = jnp.array([world.friction, 5 * world.payload_kg / robot.mass_kg, roughness, world.strength])
    return mirror.join(
        now.reading,
        env.controller.context(now),
        Features(in_trunk_frame(body, body.qvel[:3]) * (2 / env.controller.command_scale[0]), mirror.VECTOR),
        Features(in_trunk_frame(body, 5 * uphill), mirror.VECTOR),
        Features(in_trunk_frame(body, world.force_n) * (50 / robot.weight_n), mirror.VECTOR),
        Features(in_trunk_frame(body, world.torque_nm) * (30 / robot.weight_n / height_m), mirror.ROTATION),
        Features(now.sensors.gyro, mirror.ROTATION),
        Features(jnp.minimum(3 * state.air_s, 3), mirror.FEET),
        Features(20 * state.gap_m / height_m, mirror.FEET),
        mirror.unchanged(scalars),
    )
