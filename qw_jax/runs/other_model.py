"""Another model of the robot that a policy was trained on."""

from dataclasses import replace

import mujoco
import numpy as np

from qw_jax.errors import InputError
from qw_jax.robots.robot import Robot, load_robot, robot_from_xml

LENGTH_SHARE = 0.05  # of the leg's length: how far a leg's length, a hip or a standing foot may differ
MASS_SHARE = 0.3
AXIS_DEG = 15.0
RANGE_SHARE = 0.5  # of a joint's trained range, which the other model must allow
SAME_POSE_RAD = 0.02


def other_model(trained: Robot, name_or_file: str) -> Robot:
    """The robot in a file, standing in the trained one's pose. Joints match by leg and order, not by name."""
    other = load_robot(name_or_file)
    if misfit := _size_misfit(trained, other) or _joint_misfit(trained, other) or _stance_misfit(trained, other):
        raise InputError(f"{name_or_file} is not a model of this policy's robot, {trained.name}: {misfit}.")
    pose = trained.anatomy.default_pose
    if np.allclose(other.anatomy.default_pose, pose, atol=SAME_POSE_RAD):
        return other
    spec, qpos = mujoco.MjSpec.from_string(other.xml), other.model.key("home").qpos.copy()
    qpos[2] = other.foot_radius_m - _feet_m(other, pose)[:, 2].min()
    qpos[other.model.jnt_qposadr[other.joints]] = pose
    spec.key("home").qpos = qpos
    return replace(robot_from_xml(spec.to_xml()), origin=other.origin)


def _size_misfit(trained: Robot, other: Robot) -> str | None:
    if abs(other.leg_length_m / trained.leg_length_m - 1) > LENGTH_SHARE:
        return f"its legs are {other.leg_length_m:.3f} m long, not {trained.leg_length_m:.3f}"
    if abs(other.mass_kg / trained.mass_kg - 1) > MASS_SHARE:
        return f"it weighs {other.mass_kg:.1f} kg, not {trained.mass_kg:.1f}"
    return None


def _joint_misfit(trained: Robot, other: Robot) -> str | None:
    cosines = (trained.model.jnt_axis[trained.joints] * other.model.jnt_axis[other.joints]).sum(axis=1)
    for i, name in enumerate(other.anatomy.joint_names):
        if cosines[i] < np.cos(np.radians(AXIS_DEG)):
            way = "the other way" if cosines[i] < -np.cos(np.radians(AXIS_DEG)) else "about another axis"
            return f"its joint {name} turns {way}"
        (low, high), (own_low, own_high) = other.anatomy.joint_limits[i], trained.anatomy.joint_limits[i]
        shared = (min(high, own_high) - max(low, own_low)) / (own_high - own_low)
        if shared < RANGE_SHARE or not low <= trained.anatomy.default_pose[i] <= high:
            return f"its joint {name} moves from {low:.2f} to {high:.2f} rad, not from {own_low:.2f} to {own_high:.2f}"
    return None


def _stance_misfit(trained: Robot, other: Robot) -> str | None:
    """Feet are compared about their middle, since models put the trunk's origin in different places."""
    own, theirs = (_feet_m(robot, trained.anatomy.default_pose) for robot in (trained, other))
    hips = [robot.model.body_pos[robot.links[:, 0]].mean(axis=0) for robot in (trained, other)]
    apart_m = np.linalg.norm((own - hips[0]) - (theirs - hips[1]), axis=1).max()
    if apart_m > LENGTH_SHARE * trained.leg_length_m:
        return f"at the same joint angles a foot stands {1000 * apart_m:.0f} mm away, so its shape or its zeros differ"
    return None


def _feet_m(robot: Robot, pose: np.ndarray) -> np.ndarray:
    """(4, 3) the feet's centres in the trunk's frame."""
    data = mujoco.MjData(robot.model)
    data.qpos[:7] = [0, 0, 0, 1, 0, 0, 0]
    data.qpos[robot.model.jnt_qposadr[robot.joints]] = pose
    mujoco.mj_kinematics(robot.model, data)
    return data.geom_xpos[robot.feet]
