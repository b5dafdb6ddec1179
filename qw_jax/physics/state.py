"""What both engines take and give, for one robot."""

from collections.abc import Callable
from typing import NamedTuple

import jax

from qw_jax.robots.signals import Drive
from qw_jax.terrain.ground import Ground


class Body(NamedTuple):
    """MuJoCo's state of the training model."""

    qpos: jax.Array  # (19,) position, quaternion, joint angles
    qvel: jax.Array  # (18,) velocity in the world's frame, rotation rate in the trunk's, joint speeds
    qacc: jax.Array  # (18,) the last acceleration, from which the solver starts


class World(NamedTuple):
    """All that differs from one robot to the next."""

    terrain: Ground
    friction: jax.Array
    payload_kg: jax.Array  # at the trunk's centre of mass
    strength: jax.Array  # multiplies every motor's torque
    force_n: jax.Array  # (3,) on the trunk, in the world's frame
    torque_nm: jax.Array  # (3,) likewise
    turning_m: jax.Array | None = None  # (2,) the feet's friction against spinning and against rolling


class Substeps(NamedTuple):
    """What held at the start of each physics step, with the steps along the first axis."""

    torque_nm: jax.Array  # (S, 12) of the motors
    joint_vel: jax.Array  # (S, 12)
    gap_m: jax.Array  # (S, 4) from foot to ground, negative in contact
    rise_m_s: jax.Array  # (S, 4) speed of the foot's lowest point away from the ground
    slide_m_s: jax.Array  # (S, 4) and along it
    load_n: jax.Array  # (S, 4) the ground's normal force
    knees_m: jax.Array  # (S, 4, 3) in the world's frame
    feet_m: jax.Array  # (S, 4, 3)


Step = Callable[[Body, Drive, World], tuple[Body, Substeps]]
