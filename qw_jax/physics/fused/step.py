"""The fused physics step, which keeps the batch last."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from qw_jax.physics.batching import in_blocks
from qw_jax.physics.fused import constraints, kernel, solver
from qw_jax.physics.fused.dynamics import State, dynamics
from qw_jax.physics.fused.lanes import Lane, cross, per_leg, raw, stage, vec
from qw_jax.physics.state import Body, Step, Substeps, World
from qw_jax.robots.motors import MotorLimits, motor_torque, smooth_friction
from qw_jax.robots.robot import Robot
from qw_jax.robots.signals import Drive

CPU_BLOCK = 256  # robots stepped together: their intermediate values then stay in a core's own cache
SEEN = jax.tree.structure(([0] * 3, [0] * 3, 0, 0, 0, 0, [0] * 3, [0] * 3))  # `Substeps`, as lanes


def _by_joint(values: Any) -> list:
    """(12, N) as three of (4, N)."""
    return [values[j::3] for j in range(3)]


def _all_joints(values: list) -> jax.Array:
    return jnp.stack(values, axis=-2).reshape(*values[0].shape[:-2], 12, -1)


def _turned(quaternion: np.ndarray, half_turn: np.ndarray) -> np.ndarray:
    squared = half_turn @ half_turn  # the series of cos and sinc are exact to rounding for one step's turn
    real = 1 - squared * (1 / 2 - squared * (1 / 24))
    axis = half_turn * (1 - squared * (1 / 6 - squared * (1 / 120)))
    w, xyz = quaternion[0], quaternion[1:]
    product = vec([w * real - xyz @ axis, *(axis * w + xyz * real + cross(xyz, axis))])
    stage(product)
    return product * Lane(jax.lax.rsqrt(raw(product @ product)))


def _advance(model: mujoco.MjModel, state: State, torques: list, world: World) -> tuple[State, tuple]:
    """One physics step, and the feet's part of `Substeps`."""
    moving = dynamics(model, state, torques, world)
    feet, stops = constraints.contacts(model, state, moving, world), constraints.limits(model, state)
    if world.turning_m is not None:
        moving = constraints.with_turning_friction(moving, feet, state, world.turning_m)
    trunk_guess = np.concatenate([vec(state.spin_acceleration), moving.rotation.T @ vec(state.acceleration)])
    stage(trunk_guess)
    guess = solver.Acceleration(trunk_guess, vec(state.joint_accelerations))
    solution = solver.solve(moving, feet, stops, guess, model.opt.iterations)

    dt = float(model.opt.timestep)
    acceleration = moving.rotation @ solution.trunk[3:]
    velocity, spin = vec(state.velocity) + acceleration * dt, vec(state.spin) + solution.trunk[:3] * dt
    speeds = vec(state.speeds) + solution.leg * dt
    position, angles = vec(state.position) + velocity * dt, vec(state.angles) + speeds * dt
    quaternion = _turned(vec(state.quaternion), spin * (dt / 2))
    fields = position, quaternion, velocity, spin, angles, speeds, acceleration, solution.trunk[:3], solution.leg

    rise, *along = map(raw, feet.velocity)
    knee = vec(state.position) + moving.rotation @ moving.knee
    places = ([raw(x) for x in place] for place in (knee, feet.centre))
    seen = feet.gap.x, rise, jnp.sqrt(along[0] ** 2 + along[1] ** 2), solver.normal_force(feet, solution), *places
    return State(*([raw(x) for x in field] for field in fields)), seen


def fused_step(robot: Robot, model: mujoco.MjModel, substeps: int) -> Step:
    def constants(values: np.ndarray | None) -> list:
        return [None] * 3 if values is None else [raw(x) for x in per_leg(values.reshape(4, 3))]

    def substep(state: State, held: tuple[list[Drive], World]) -> tuple[State, tuple]:
        drives, world = held
        limits = list(map(MotorLimits, constants(robot.anatomy.torque_limits), constants(robot.speed_limits_rad_s)))
        friction = constants(robot.joint_friction_nm)
        motors = [
            motor_torque(drives[j], limits[j], world.strength, state.angles[j], state.speeds[j]) for j in range(3)
        ]
        torques = [motors[j] + smooth_friction(friction[j], state.speeds[j]) for j in range(3)]
        after, seen = _advance(model, state, torques, world)
        return after, (motors, state.speeds, *seen)

    def step_block(inputs: tuple[Body, Drive, World]) -> tuple[Body, Substeps]:
        (qpos, qvel, qacc), drive, world = jax.tree.map(lambda x: x.T, inputs)
        motion = [*qpos[:3]], [*qpos[3:7]], [*qvel[:3]], [*qvel[3:6]], _by_joint(qpos[7:]), _by_joint(qvel[6:])
        start = State(*motion, [*qacc[:3]], [*qacc[3:6]], _by_joint(qacc[6:]))
        drives = [Drive(*fields) for fields in zip(*map(_by_joint, drive), strict=True)]
        held = drives, jax.tree.map(lambda x: [*x] if x.ndim > 1 else x, world)
        if kernel.usable():
            end, history = kernel.scan(substep, start, held, substeps, SEEN)
        else:
            end, history = jax.lax.scan(lambda state, _: substep(state, held), start, length=substeps)
        motors, speeds, gap, rise, slide, load, knees, feet = history
        body = Body(
            jnp.concatenate([jnp.stack(end.position + end.quaternion), _all_joints(end.angles)]),
            jnp.concatenate([jnp.stack(end.velocity + end.spin), _all_joints(end.speeds)]),
            jnp.concatenate(
                [jnp.stack(end.acceleration + end.spin_acceleration), _all_joints(end.joint_accelerations)]
            ),
        )
        places = jnp.stack(knees, 2), jnp.stack(feet, 2)
        seen = Substeps(_all_joints(motors), _all_joints(speeds), gap, rise, slide, load, *places)
        return jax.tree.map(lambda x: jnp.moveaxis(x, -1, 0), (body, seen))

    return in_blocks(step_block, CPU_BLOCK)
