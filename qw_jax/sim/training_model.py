"""The model that both engines train on: the robot's masses and joints, with only its feet to touch the ground."""

import mujoco
import numpy as np

from qw_jax.sim.robot import Robot

TRUNK = 1
LINKS = np.arange(2, 14).reshape(4, 3)
FEET = np.arange(4)


def solver_passes(engine: str, least_friction: float) -> int:
    """Newton passes after which sliding matches a converged solver. MJX's line search shortens some, and costs one."""
    return (4 if least_friction >= 0.3 else 6) + (engine == "mjx")


def training_model(robot: Robot, timestep_s: float, passes: int = 4) -> mujoco.MjModel:
    """Bodies, joints and feet are numbered as above, and foot `i` collides only with the plane on mocap body `i`.

    Dry joint friction is left to `motors.smooth_friction`.
    """
    source, spec = robot.model, mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep, spec.option.gravity = timestep_s, source.opt.gravity
    spec.option.iterations, spec.option.ls_iterations = passes, 5
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_EULERDAMP

    def add_body(parent: mujoco.MjsBody, original: int) -> mujoco.MjsBody:
        body = source.body(original)
        return parent.add_body(
            pos=body.pos,
            mass=body.mass[0],
            ipos=body.ipos,
            iquat=body.iquat,
            inertia=body.inertia,
            explicitinertial=True,
        )

    trunk = add_body(spec.worldbody, robot.trunk)
    trunk.add_freejoint()
    for leg, links in enumerate(robot.links):
        body = trunk
        for link in links:
            body, joint = add_body(body, link), source.joint(source.body_jntadr[link])
            body.add_joint(
                axis=joint.axis,
                range=joint.range,
                armature=joint.armature[0],
                damping=joint.damping[0],
                stiffness=joint.stiffness[0],
                springref=joint.qpos_spring[0],
            )
        foot = source.geom(robot.feet[leg])
        body.add_geom(
            size=foot.size,
            pos=foot.pos,
            friction=foot.friction,
            solref=foot.solref,
            solimp=foot.solimp,
            priority=1,
            contype=1 << leg,
            conaffinity=0,
        )
    for leg in range(4):
        plane = spec.worldbody.add_body(mocap=True)
        plane.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], contype=0, conaffinity=1 << leg)
    spec.add_key(name="home", qpos=[0, 0, robot.standing_height_m, 1, 0, 0, 0, *robot.anatomy.default_pose])
    return spec.compile()
