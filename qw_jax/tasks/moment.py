"""Everything that a reward or a termination may look at: one robot, over one step of its policy."""

from typing import NamedTuple

import jax

from qw_jax.control.terms import Carry
from qw_jax.physics.state import Substeps
from qw_jax.robots.robot import Robot
from qw_jax.robots.signals import Drive, Sensors
from qw_jax.tasks.settings import TaskSettings


class Moment(NamedTuple):
    robot: Robot
    settings: TaskSettings
    dt_s: float
    command: jax.Array  # (3,) vx, vy and yaw rate
    moving: jax.Array  # 0 when the command is to stand, else 1
    sensors: Sensors  # true readings at the end of the step
    sensors_before: Sensors
    velocity: jax.Array  # (3,) of the trunk, in its own frame
    height_m: jax.Array  # of the trunk above the ground
    action: jax.Array
    action_before: jax.Array
    drive: Drive
    drive_before: Drive
    substeps: Substeps
    touchdowns: jax.Array  # (S, 4) true at the first physics step of each contact
    air_s: jax.Array  # (4,) time since each foot last touched, before this step
    knee_heights_m: jax.Array  # (4,) above the ground
    chin_height_m: jax.Array  # likewise, of a point ahead of the hips and below them, where a head would hang
    clearance_m: jax.Array  # (4,) of each foot over the ground under it and just ahead; negative in a gap
    torque_before_nm: jax.Array  # (12,) the last step's mean
    carry: Carry  # the state of each observation term, under its name
    swing_height_m: jax.Array | float  # the setting, as far as no term scales it
    # A recipe's terms fill these in, if it has them.
    leg_phases: jax.Array | None = None  # (4,) of the gait clock
    stepping: jax.Array | float = 0.0  # 1 for each leg that follows the clock, 0 for one that stands
    relief_m: jax.Array | float = 0.0  # the tallest obstacle on the height map
    loudness: jax.Array | int = 0  # 1 minus the dial
