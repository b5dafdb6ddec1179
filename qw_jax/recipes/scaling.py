"""Fitting a recipe to another robot by dynamic similarity. docs/own-robot.md gives the rules."""

import math
from typing import Any

import numpy as np

from qw_jax.physics.training_model import soft_feet_sink_m
from qw_jax.recipes.quiet.recipes import QUIET_LARGE
from qw_jax.robots.robot import Robot
from qw_jax.robots.size import ALIKE_SHARE, USUAL_TURN_RAD_S
from qw_jax.robots.stability import longest_step_s
from qw_jax.runs import config
from qw_jax.runs.recipe import Recipe

SPARE_SPEED = 1.2  # commands reach this far past the judged ones, since a policy may lag behind its command
SOFT_SWING_FACTOR, SOFT_ARC_FACTOR = 0.8, 1.5  # a soft foot starts its swing below the floor, and shuffles cheaply
SPARE_TURNING_FRICTION = 1.5  # training goes this far past the friction of the feet against spinning and rolling
LARGE_VERSIONS = {QUIET_LARGE.recipe: QUIET_LARGE}

# Powers of the two robots' ratios of leg length, mass and strength. Gravity is the same for both, so time goes as
# the root of length. Strength is motor torque for weight and leg length, and counts only where the new robot is weaker.
LENGTH, MASS, STRENGTH = np.eye(3)
TIME = LENGTH / 2
SPEED, RATE, TORQUE = LENGTH - TIME, -TIME, MASS + LENGTH
# `gait` stands for each of the controller's gaits, and `tolerances` for those of the task.
SETTING_UNITS = [
    (LENGTH, "task.swing_height_m randomisation.bumps_m randomisation.tile_m gait.stride_m"),
    (LENGTH, "courses.rough_m courses.gap_m courses.tile_m"),
    (LENGTH + STRENGTH, "courses.step_m courses.depth_m"),
    (LENGTH, "controller.longest_stride_m randomisation.spin_friction_m randomisation.roll_friction_m house.tread_m"),
    (LENGTH + STRENGTH, "house.sill_m house.step_m"),
    (2 * LENGTH, "tolerances.height"),
    (TIME, "task.air_time_s controller.alarm.hold_s controller.alarm.fade_s controller.trim_s"),
    (RATE, "gait.frequency_hz controller.joint_speed_rad_s commands.yaw_rate commands.slowest_rad_s"),
    (2 * RATE, "task.yaw_tolerance tolerances.joint_speed"),
    (SPEED, "commands.vx commands.vy commands.slowest_m_s commands.only_m_s gait.top_m_s"),
    (SPEED, "controller.expert_speeds_m_s tolerances.hold_speed house.crossing_m_s"),
    (2 * SPEED, "task.speed_tolerance tolerances.stance_speed"),
    (SPEED + STRENGTH, "randomisation.push_m_s house.shove_m_s"),
    (MASS + STRENGTH, "randomisation.payload_kg randomisation.force_n"),
    (MASS + SPEED + STRENGTH, "courses.ball_n_s"),
    (2 * MASS, "tolerances.swing_force"),
    (TORQUE, "springs.stiffness_nm_rad"),
    (TORQUE + STRENGTH, "randomisation.torque_nm"),
    (2 * TORQUE, "tolerances.smooth_torque"),
]
# The unit of each term that has one; its weight takes the inverse. The policy's rate stays as it is, so a change from
# one step to the next counts as a rate.
REWARD_UNITS = [
    (SPEED, "foot_slip speed_error sidestep_error scuffing alive_at_speed"),
    (2 * SPEED, "vertical_speed contact_speed approach_speed sinking_speed drift"),
    (2 * SPEED + RATE, "touchdown_speed landing_speed"),
    (RATE, "fastest_joint turn_error"),
    (2 * RATE, "roll_pitch_rate target_change gain_change action_change"),
    (4 * RATE, "joint_acceleration trunk_acceleration"),
    (2 * TORQUE, "torque"),
    (TORQUE + RATE, "power absolute_power"),
]
WEIGHT_TABLES = ("rewards", "curriculum.rewards", "choices.rewards")


def version_for(recipe: Recipe, robot: Robot) -> Recipe:
    """Of a named recipe's versions, the one that was written for a robot most like this one."""
    return recipe if robot.size.is_small else LARGE_VERSIONS.get(recipe.recipe, recipe)


def for_robot(recipe: Recipe, written_for: Robot, robot: Robot) -> Recipe:
    length, mass = robot.leg_length_m / written_for.leg_length_m, robot.mass_kg / written_for.mass_kg
    torque = np.median(robot.anatomy.torque_limits) / np.median(written_for.anatomy.torque_limits)
    alike = max(abs(length - 1), abs(mass - 1)) <= ALIKE_SHARE
    ratios = np.ones(3) if alike else np.array([length, mass, min(torque / (mass * length), 1)])

    units = {name: unit for unit, names in SETTING_UNITS for name in names.split()}
    for unit, names in REWARD_UNITS:
        units |= {f"{table}.{name}": -unit for table in WEIGHT_TABLES for name in names.split()}
    factors = {name: float(np.prod(ratios**unit)) for name, unit in units.items()}
    for name, new, old in zip(("kp", "kd"), robot.usual_gains, written_for.usual_gains, strict=True):
        factors[f"controller.{name}"] = new / old if old else 1.0

    changes: config.Flat = {} if robot.is_symmetric else {"ppo.symmetry": False}
    if "swing_arc" in recipe.rewards and soft_feet_sink_m(robot) and not soft_feet_sink_m(written_for):
        # `swing_arc` is blind below the surface, so `low_swing` first draws the feet out of their own softness.
        changes |= {"rewards.low_swing": recipe.rewards["swing_arc"], "curriculum.rewards.low_swing": 0.0}
        factors["rewards.swing_arc"] = SOFT_ARC_FACTOR
        factors["task.swing_height_m"] *= SOFT_SWING_FACTOR
    for name, value in config.flatten(config.as_data(recipe)).items():
        if (factor := factors.get(rule_name(name), 1)) != 1:
            changes[name] = _scaled(value, factor)
    scaled = config.changed(recipe, changes)
    substeps = max(recipe.task.substeps, least_substeps(scaled, robot))
    fitted = _judged_commands(recipe, written_for, scaled, robot) | _turning_friction(scaled, robot)
    return config.changed(scaled, fitted | {"task.substeps": substeps})


def firmest_gains(recipe: Recipe) -> tuple[float, float]:
    """The highest kp and kd that a joint can meet in training."""
    factor = max(recipe.hardware.gain_factor[1] * recipe.hardware.motor_strength[1], 1)
    return factor * recipe.controller.kp[1], factor * recipe.controller.kd[1]


def least_substeps(recipe: Recipe, robot: Robot) -> int:
    """The fewest with which training is stable at every gain that the recipe can ask for."""
    step_s = longest_step_s(robot, *firmest_gains(recipe), smooth_friction=True)
    return math.ceil(1 / (recipe.controller.rate_hz * step_s))


def _judged_commands(recipe: Recipe, written_for: Robot, scaled: Recipe, robot: Robot) -> config.Flat:
    """Widen the scaled commands until they cover those of the protocol as well as they do on the recipe's own robot.

    Scaling alone does not, since a dog is judged at three times the aibo's pace for its size.
    """
    speeds, turns = (written_for.size.usual_speed_m_s, robot.size.usual_speed_m_s), (USUAL_TURN_RAD_S,) * 2
    own, now, changes = recipe.commands, scaled.commands, config.Flat()
    for name, (was_judged, judged) in {"vx": speeds, "vy": speeds, "yaw_rate": turns}.items():
        low, high = np.clip(getattr(own, name), -SPARE_SPEED * was_judged, SPARE_SPEED * was_judged) / was_judged
        widened = min(getattr(now, name)[0], low * judged), max(getattr(now, name)[1], high * judged)
        changes[f"commands.{name}"] = _scaled(widened, 1)
    for name, (was_judged, judged) in {"slowest_m_s": speeds, "slowest_rad_s": turns}.items():
        slowest = min(getattr(now, name), max(getattr(own, name) / was_judged, 1) * judged)
        changes[f"commands.{name}"] = _scaled(slowest, 1)
    return changes


def _turning_friction(recipe: Recipe, robot: Robot) -> config.Flat:
    """Widen the ranges of friction against spinning and rolling until they cover what the robot's own feet have."""
    condim, friction = robot.model.geom_condim[robot.feet], robot.model.geom_friction[robot.feet]
    own = {"spin_friction_m": friction[:, 1] * (condim >= 4), "roll_friction_m": friction[:, 2] * (condim == 6)}
    changes = config.Flat()
    for name, by_foot in own.items():
        low, high = getattr(recipe.randomisation, name)
        changes[f"randomisation.{name}"] = _scaled((low, max(high, SPARE_TURNING_FRICTION * by_foot.max())), 1)
    return changes


def rule_name(name: str) -> str:
    """A setting's name as the tables above have it."""
    *groups, last = name.split(".")
    if name.startswith(("controller.gait.", "controller.gaits.")):
        return f"gait.{last}"
    return f"tolerances.{last}" if groups == ["task", "tolerances"] else name


def _scaled(value: Any, factor: float) -> Any:
    return [_scaled(x, factor) for x in value] if isinstance(value, tuple) else float(f"{value * factor:.3g}")
