"""Springs in parallel with the leg motors. They go into the MJCF, so both engines and evaluation have them."""

from dataclasses import replace

import mujoco
import numpy as np

from qw_jax.robots.robot import Robot, robot_from_xml
from qw_jax.robots.stance import foot_lifts


def with_springs(robot: Robot, stiffness_nm_rad: tuple[float, float, float], preload_share: float) -> Robot:
    """Each is wound so that, in the default pose, it takes `preload_share` of its joint's standing load."""
    if not any(stiffness_nm_rad):
        return robot
    lift = foot_lifts(robot).sum(axis=0)
    load_nm = -lift * robot.weight_n / 4
    spec = mujoco.MjSpec.from_string(robot.xml)
    to_unit = np.degrees if spec.compiler.degree else float
    joints = robot.anatomy.joint_names, np.tile(stiffness_nm_rad, 4), robot.anatomy.default_pose, load_nm
    for name, stiffness, angle, load in zip(*joints, strict=True):
        if stiffness:
            spec.joint(name).stiffness[0] = stiffness
            spec.joint(name).springref = to_unit(angle + preload_share * load / stiffness)
    spec.compile()
    return replace(robot_from_xml(spec.to_xml()), origin=robot.origin)
