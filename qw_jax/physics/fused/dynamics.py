"""Kinematics, mass matrix and unconstrained forces. Six-vectors are angular, then linear, about the trunk's origin."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import mujoco
import numpy as np

from qw_jax.physics.fused.lanes import EYE, ZERO, Lane, cross, over_legs, per_leg, stage, symmetric, vec
from qw_jax.physics.state import World
from qw_jax.physics.training_model import FEET, LINKS, TRUNK

JOINTS, DOFS = LINKS - 1, LINKS + 4


class State(NamedTuple):
    """Lists of (N,) arrays for the trunk, and of (4, N) arrays for a leg's three joints."""

    position: list
    quaternion: list
    velocity: list  # world frame
    spin: list  # trunk frame
    angles: list
    speeds: list
    acceleration: list  # world frame
    spin_acceleration: list
    joint_accelerations: list


class Inertia(NamedTuple):
    mass: Any
    moment: np.ndarray  # mass times centre
    tensor: np.ndarray

    def momentum(self, motion: np.ndarray) -> np.ndarray:
        spin, velocity = motion[:3], motion[3:]
        angular = self.tensor @ spin + cross(self.moment, velocity)
        return np.concatenate([angular, velocity * self.mass - cross(self.moment, spin)])

    def wrench(self, motion: np.ndarray, change: np.ndarray) -> np.ndarray:
        spin, velocity, p = motion[:3], motion[3:], self.momentum(motion)
        turning = np.concatenate([cross(spin, p[:3]) + cross(velocity, p[3:]), cross(spin, p[3:])])
        return self.momentum(change) + turning

    def plus(self, other: "Inertia") -> "Inertia":
        tensor = symmetric(3, lambda i, j: self.tensor[i, j] + other.tensor[i, j])
        return Inertia(self.mass + other.mass, self.moment + other.moment, tensor)

    def over_legs(self) -> "Inertia":
        tensor = symmetric(3, lambda i, j: over_legs(self.tensor[i, j]))
        return Inertia(over_legs(self.mass), over_legs(self.moment), tensor)


class Dynamics(NamedTuple):
    """The mass matrix is an arrow: a 3x3 block for each leg, coupled only to the trunk's 6x6."""

    rotation: np.ndarray  # trunk to world
    motion: np.ndarray  # (6,) of the trunk
    axes: np.ndarray  # (3, 6) the motion that each joint causes
    knee: np.ndarray
    foot: np.ndarray
    trunk_mass: np.ndarray  # (6, 6)
    coupling: np.ndarray  # (3, 6)
    leg_mass: np.ndarray  # (3, 3)
    trunk_force: np.ndarray
    leg_force: np.ndarray


def rotation_matrix(quaternion: list) -> np.ndarray:
    w, x, y, z = vec(quaternion)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.array(rows, dtype=object)


def _own_tensor(model: mujoco.MjModel, body: int | np.integer) -> np.ndarray:
    frame = np.empty(9)
    mujoco.mju_quat2Mat(frame, model.body_iquat[body])
    return frame.reshape(3, 3) @ np.diag(model.body_inertia[body]) @ frame.reshape(3, 3).T


def _placed(mass: Any, centre: np.ndarray, turned: np.ndarray, frame: np.ndarray) -> Inertia:
    """The inertia of a body at `centre`; `turned` is `frame` times its own tensor."""
    moment = centre * mass
    spread = moment @ centre
    tensor = symmetric(3, lambda i, j: turned[i] @ frame[j] + spread * EYE[i, j] - moment[i] * centre[j])
    return Inertia(mass, moment, tensor)


def _down_the_legs(
    model: mujoco.MjModel, state: State, motion: np.ndarray, change: np.ndarray
) -> tuple[np.ndarray, list[Inertia], list[np.ndarray], np.ndarray, np.ndarray]:
    """Each link's joint axis, inertia and velocity-product wrench; then the knee and the foot."""
    sin, cos, speeds = vec(map(jnp.sin, state.angles)), vec(map(jnp.cos, state.angles)), vec(state.speeds)
    stage(sin, cos)
    frame, origin, axes, inertias, wrenches = EYE, ZERO, [], [], []
    for j, bodies in enumerate(LINKS.T):
        origin = origin + frame @ per_leg(model.body_pos[bodies])
        local = model.jnt_axis[JOINTS[:, j]]
        along, skew = per_leg(local[:, :, None] * local[:, None, :]), per_leg(np.cross(np.eye(3)[None], local[:, None]))
        axis = frame @ per_leg(local)
        frame = frame @ (along + (EYE - along) * cos[j] + skew * sin[j])
        stage(frame, origin, axis)
        sweep, centre = cross(origin, axis), origin + frame @ per_leg(model.body_ipos[bodies])
        turned = frame @ per_leg([_own_tensor(model, body) for body in bodies])
        stage(sweep, centre, turned)
        axes.append(np.concatenate([axis, sweep]))
        inertias.append(_placed(per_leg(model.body_mass[bodies]), centre, turned, frame))
        spin, velocity = motion[:3], motion[3:]
        change = change + np.concatenate([cross(spin, axis), cross(spin, sweep) + cross(velocity, axis)]) * speeds[j]
        motion = motion + axes[j] * speeds[j]
        stage(inertias[j], motion, change)
        wrenches.append(inertias[j].wrench(motion, change))
    foot = origin + frame @ per_leg(model.geom_pos[FEET])
    stage(wrenches, foot)
    return np.array(axes), inertias, wrenches, origin, foot


def dynamics(model: mujoco.MjModel, state: State, torques: list, world: World) -> Dynamics:
    rotation = rotation_matrix(state.quaternion)
    stage(rotation)
    spin, velocity = vec(state.spin), rotation.T @ vec(state.velocity)
    motion = np.concatenate([spin, velocity])
    change = np.concatenate([ZERO, rotation.T @ -model.opt.gravity.astype(object) - cross(spin, velocity)])
    stage(motion, change)
    axes, inertias, wrenches, knee, foot = _down_the_legs(model, state, motion, change)

    # Back up each leg, gathering what hangs from each joint.
    for j in (1, 0):
        inertias[j], wrenches[j] = inertias[j].plus(inertias[j + 1]), wrenches[j] + wrenches[j + 1]
    coupling = np.array([inertia.momentum(axis) for inertia, axis in zip(inertias, axes, strict=True)])
    bias = vec(axis @ wrench for axis, wrench in zip(axes, wrenches, strict=True))
    springs = (per_leg(model.qpos_spring[DOFS + 1]) - vec(state.angles)) * per_leg(model.jnt_stiffness[JOINTS])
    leg_force = vec(torques) + springs - vec(state.speeds) * per_leg(model.dof_damping[DOFS]) - bias
    stage(coupling, leg_force)
    armature = per_leg(model.dof_armature[DOFS])
    leg_mass = symmetric(3, lambda i, j: axes[j] @ coupling[i] + armature[i] * EYE[i, j])

    centre, tensor = model.body_ipos[TRUNK].astype(object), _own_tensor(model, TRUNK).round(14).astype(object)
    trunk = _placed(Lane(world.payload_kg + float(model.body_mass[TRUNK])), centre, tensor, EYE)
    push = rotation.T @ vec(world.force_n)
    outside = np.concatenate([rotation.T @ vec(world.torque_nm) + cross(centre, push), push])
    trunk_force = outside - trunk.wrench(motion, change) - over_legs(wrenches[0])
    whole = trunk.plus(inertias[0].over_legs())
    stage(leg_mass, whole, trunk_force)
    trunk_mass = np.array([whole.momentum(unit) for unit in np.eye(6).astype(object)])
    return Dynamics(rotation, motion, axes, knee, foot, trunk_mass, coupling, leg_mass, trunk_force, leg_force)
