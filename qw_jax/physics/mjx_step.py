"""The reference engine: MJX, with one mocap plane that follows the ground under each foot."""

import jax
import jax.numpy as jnp
import mujoco

from qw_jax.imports import mjx
from qw_jax.physics.batching import in_blocks
from qw_jax.physics.state import Body, Step, Substeps, World
from qw_jax.physics.training_model import FEET, LINKS, TRUNK
from qw_jax.physics.turning import turning_torque
from qw_jax.robots.motors import MotorLimits, motor_torque, smooth_friction
from qw_jax.robots.robot import Robot
from qw_jax.robots.signals import Drive

# jaxlib hands a larger batch of Cholesky factorisations to its thread pool, and waits. With a device on each core,
# every thread of that pool would wait for ever.
CPU_BLOCK = 32


def _turning_torques(model: mjx.Model, data: mjx.Data, normal: jax.Array, friction_m: jax.Array) -> jax.Array:
    """(4, 3). At rest, a contact's reference acceleration is its spring's alone, which gives the load for its depth."""
    at_rest = mjx.fwd_position(model, data.replace(qvel=0 * data.qvel))
    load_n = (at_rest._impl.efc_D * at_rest._impl.efc_aref)[-16:].reshape(4, 4).sum(axis=1)
    rate = mjx.com_vel(model, at_rest.replace(qvel=data.qvel)).cvel[LINKS[:, 2], :3]
    return jnp.stack(turning_torque([*rate.T], [*normal.T], load_n, [*friction_m]), axis=1)


def mjx_step(robot: Robot, model: mujoco.MjModel, substeps: int) -> Step:
    nominal, blank = mjx.put_model(model, impl="jax"), mjx.make_data(model, impl="jax")
    limits, radius = MotorLimits(robot.anatomy.torque_limits, robot.speed_limits_rad_s), robot.foot_radius_m
    calves = LINKS[:, 2]

    def step(body: Body, drive: Drive, world: World) -> tuple[Body, Substeps]:
        varied = nominal.replace(
            body_mass=nominal.body_mass.at[TRUNK].add(world.payload_kg),
            body_subtreemass=nominal.body_subtreemass.at[: TRUNK + 1].add(world.payload_kg),
            geom_friction=nominal.geom_friction.at[: len(FEET), 0].set(world.friction),
        )

        def substep(body: Body, _: None) -> tuple[Body, Substeps]:
            speed = body.qvel[6:]
            torque = motor_torque(drive, limits, world.strength, body.qpos[7:], speed)
            data = blank.replace(qpos=body.qpos, qvel=body.qvel, qacc_warmstart=body.qacc)
            feet = mjx.kinematics(varied, data).geom_xpos[FEET]
            distance, (nx, ny, nz) = world.terrain.nearest(*feet.T)
            normal = jnp.stack([nx, ny, nz], axis=1)
            data = data.replace(
                mocap_pos=feet - normal * distance[:, None],
                mocap_quat=jnp.stack([1 + nz, -ny, nx, jnp.zeros(4)], axis=1) * jax.lax.rsqrt(2 + 2 * nz)[:, None],
                qfrc_applied=data.qfrc_applied.at[6:].set(torque + smooth_friction(robot.joint_friction_nm, speed)),
                xfrc_applied=data.xfrc_applied.at[TRUNK].set(jnp.concatenate([world.force_n, world.torque_nm])),
            )
            if world.turning_m is not None:
                turning = _turning_torques(varied, data, normal, world.turning_m)
                data = data.replace(xfrc_applied=data.xfrc_applied.at[calves, 3:].set(turning))
            data = mjx.step(varied, data)

            gap = distance - radius
            point = feet - normal * (radius + jnp.minimum(gap, 0) / 2)[:, None]
            velocity = data.cvel[calves, 3:] + jnp.cross(data.cvel[calves, :3], point - data.subtree_com[TRUNK])
            rise = (velocity * normal).sum(axis=1)
            slide = jnp.linalg.norm(velocity - normal * rise[:, None], axis=1)
            # The last rows are the four edges of each foot's friction pyramid, and their sum is its normal force.
            load = data._impl.efc_force[-16:].reshape(4, 4).sum(axis=1)
            seen = Substeps(torque, speed, gap, rise, slide, load, data.xpos[calves], feet)
            return Body(data.qpos, data.qvel, data.qacc), seen

        with jax.default_matmul_precision("highest"):  # a GPU's default, TF32, spoils the physics
            return jax.lax.scan(substep, body, length=substeps)

    return in_blocks(lambda inputs: jax.vmap(step)(*inputs), CPU_BLOCK)
