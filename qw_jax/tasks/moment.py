"""Everything that a reward may look at: one robot, over one step of its policy."""

from typing import NamedTuple

import jax

from qw_jax.control.signals import Drive, Sensors
from qw_jax.sim.physics import Substeps
from qw_jax.sim.robot import Robot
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
    clearance_m: jax.Array  # (4,) of each foot over the ground under it and just ahead; negative in a gap
    leg_phases: jax.Array | None  # (4,) of the gait clock, if the controller has one
    stepping: jax.Array  # 1 for each leg that follows the clock, 0 for one that stands
    swing_height_m: jax.Array | float  # the setting, at this position of the dial
    relief_m: jax.Array  # the tallest obstacle on the height map
    torque_before_nm: jax.Array | None  # (12,) the last step's mean, if `smooth_torque` has a weight
    loudness: jax.Array | int  # 1 minus the dial; 0 without one
