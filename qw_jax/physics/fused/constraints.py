"""MuJoCo's soft constraints: one contact for each foot, and the nearer limit of each joint."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from qw_jax.physics.fused.dynamics import DOFS, JOINTS, Dynamics, State
from qw_jax.physics.fused.lanes import EYE, ZERO, Lane, cross, over_legs, per_leg, raw, stage, vec
from qw_jax.physics.state import World
from qw_jax.physics.training_model import FEET, LINKS
from qw_jax.physics.turning import turning_torque


class Contacts(NamedTuple):
    """Rows are the ground's normal and two tangents."""

    centre: np.ndarray  # of the foot, in the world's frame
    gap: Lane
    velocity: np.ndarray
    by_trunk: np.ndarray  # (3, 6) Jacobian
    by_leg: np.ndarray  # (3, 3) Jacobian
    friction: Lane
    weight: Lane  # inverse of the softness; zero in the air
    wanted: np.ndarray  # the reference acceleration
    resting_load: Lane  # the normal force on a foot that stayed this deep


class Limits(NamedTuple):
    direction: np.ndarray  # +1 at the lower limit, -1 at the upper
    weight: np.ndarray
    wanted: np.ndarray


def _softness(solref: np.ndarray, solimp: np.ndarray, gap: jax.Array, timestep_s: float) -> tuple[Any, float, Any]:
    """A row's firmness, and the damping and spring terms of its reference acceleration (solimp's power is 2)."""
    low, high, width = (float(x) for x in np.clip(solimp[:3], mujoco.mjMINIMP, mujoco.mjMAXIMP))
    x = jnp.minimum(jnp.abs(gap) / width, 1.0)
    impedance = low + (high - low) * jnp.where(x < 0.5, 2 * x * x, 1 - 2 * (1 - x) * (1 - x))
    time_s = max(float(solref[0]), 2 * timestep_s)
    firmness = jnp.where(gap < 0, impedance / (1 - impedance), 0)
    return firmness, 2 / (high * time_s), impedance * gap / (high * time_s * float(solref[1])) ** 2


def _ground_frame(normal: np.ndarray) -> np.ndarray:
    """The normal, and MuJoCo's choice of tangents, which orients the friction pyramid."""
    along_y = (jnp.abs(raw(normal[1])) < 0.5).astype(raw(normal[1]).dtype)
    seed = vec([0.0, along_y, 1 - along_y])
    side = seed - normal * (normal @ seed)
    side = side * Lane(jax.lax.rsqrt(raw(side @ side)))
    stage(side)
    return np.array([normal, side, cross(normal, side)])


def contacts(model: mujoco.MjModel, state: State, moving: Dynamics, world: World) -> Contacts:
    foot, friction = model.geom(FEET[0]), Lane(world.friction)
    radius, centre = float(foot.size[0]), vec(state.position) + moving.rotation @ moving.foot
    stage(centre)
    ground = world.terrain.nearest(*map(raw, centre))
    normal, gap = vec(ground.normal), Lane(ground.distance_m - radius)
    stage(normal, gap)
    rows = _ground_frame(normal) @ moving.rotation
    point = moving.foot - rows[0] * Lane(jnp.minimum(gap.x, 0) / 2 + radius)
    stage(rows, point)
    by_trunk = np.array([np.concatenate([cross(point, row), row]) for row in rows])
    stage(by_trunk)
    by_leg = by_trunk @ moving.axes.T
    stage(by_leg)
    velocity = by_trunk @ moving.motion + by_leg @ vec(state.speeds)
    firmness, damping, spring = _softness(foot.solref, foot.solimp, gap.x, float(model.opt.timestep))
    give = per_leg(model.body_invweight0[LINKS[:, 2], 0]) * (1 + friction * friction) * 2 * friction * friction
    weight, wanted = Lane(firmness / raw(give)), velocity * -damping - EYE[0] * Lane(spring)
    stage(velocity, weight, wanted)
    return Contacts(centre, gap, velocity, by_trunk, by_leg, friction, weight, wanted, weight * Lane(-4 * spring))


def with_turning_friction(moving: Dynamics, feet: Contacts, state: State, friction_m: Any) -> Dynamics:
    rate = moving.motion[:3] + moving.axes[:, :3].T @ vec(state.speeds)
    stage(rate)
    normal = feet.by_trunk[0, 3:]
    torque = vec(turning_torque([*map(raw, rate)], [*map(raw, normal)], feet.resting_load.x, friction_m))
    stage(torque)
    trunk_force = moving.trunk_force + np.concatenate([over_legs(torque), ZERO])
    leg_force = moving.leg_force + moving.axes[:, :3] @ torque
    stage(trunk_force, leg_force)
    return moving._replace(trunk_force=trunk_force, leg_force=leg_force)


def limits(model: mujoco.MjModel, state: State) -> Limits:
    rows = []
    for j, (angle, speed) in enumerate(zip(state.angles, state.speeds, strict=True)):
        low, high = map(raw, per_leg(model.jnt_range[JOINTS[:, j]]))
        room = jnp.minimum(angle - low, high - angle)
        direction = jnp.where(angle - low < high - angle, 1, -1).astype(angle.dtype)
        solref, solimp = model.jnt_solref[JOINTS[0, j]], model.jnt_solimp[JOINTS[0, j]]
        firmness, damping, spring = _softness(solref, solimp, room, float(model.opt.timestep))
        weight = firmness / raw(per_leg(model.dof_invweight0[DOFS[:, j]]))
        rows.append(vec([direction, weight, -damping * speed - direction * spring]))
    stage(rows)
    return Limits(*np.array(rows).T)
