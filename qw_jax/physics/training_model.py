"""The model that both engines train on: the robot's masses and joints, with only its feet to touch the ground."""

import copy
import logging
from dataclasses import replace

import mujoco
import numpy as np

from qw_jax.robots.robot import Robot

log = logging.getLogger(__name__)

TRUNK = 1
LINKS = np.arange(2, 14).reshape(4, 3)
FEET = np.arange(4)
SOFT_SHARE = 0.02  # of the leg length: on feet that sink deeper, a robot can shuffle without leaving the ground


def solver_passes(engine: str, least_friction: float) -> int:
    """Newton passes after which sliding matches a converged solver. MJX's line search shortens some, and costs one."""
    return (4 if least_friction >= 0.3 else 6) + (engine == "mjx")


def soft_feet_sink_m(robot: Robot) -> float:
    """How far soft feet sink when two of them carry the robot, or 0 for firm ones."""
    model, depths = robot.model, np.linspace(0, 0.25 * robot.leg_length_m, 500)
    (time_s, ratio), solimp = model.geom_solref[robot.feet[0]], model.geom_solimp[robot.feet[0]]
    (low, high), (width, middle, power) = np.clip(solimp[:2], mujoco.mjMINIMP, mujoco.mjMAXIMP), solimp[2:]
    x = np.minimum(depths / max(width, mujoco.mjMINVAL), 1)
    rise = np.where(x < middle, middle * (x / middle) ** power, 1 - (1 - middle) * ((1 - x) / (1 - middle)) ** power)
    impedance, stiffness = low + (high - low) * rise, (1 / (time_s * ratio) ** 2 if time_s > 0 else -time_s) / high**2
    force_n = stiffness * depths * impedance**2 / (1 - impedance) / model.body_invweight0[robot.links[0, 2], 0]
    sink_m = float(np.interp(robot.weight_n / 2, force_n, depths))
    return sink_m if sink_m > SOFT_SHARE * robot.leg_length_m else 0.0


def with_firm_feet(robot: Robot) -> Robot:
    """Soft feet get MuJoCo's default contact, for training in which nothing else would lift them clear."""
    if not soft_feet_sink_m(robot):
        return robot
    model, usual = copy.copy(robot.model), mujoco.MjSpec().default.geom
    model.geom_solref[robot.feet], model.geom_solimp[robot.feet] = usual.solref, usual.solimp
    return replace(robot, model=model)


def beyond_fused(robot: Robot) -> str | None:
    """Why the fused engine cannot reproduce the robot's training model, if it cannot."""
    model, legs = robot.model, robot.joints.reshape(4, 3)
    softness = {"feet": (model.geom_solref[robot.feet], model.geom_solimp[robot.feet])}
    if robot.has_own_stops:
        softness["joint stops"] = model.jnt_solref[legs], model.jnt_solimp[legs]
    for parts, (solref, solimp) in softness.items():
        if np.ptp(solref, axis=0).any() or np.ptp(solimp, axis=0).any():
            return f"its {parts} differ from leg to leg in solref or solimp"
        if (solref <= 0).any():
            return f"its {parts} give solref as a stiffness and a damping"
        if (solimp[..., 3:] != (0.5, 2)).any():
            return f"the solimp of its {parts} has a midpoint or a power of its own"
    return None


def simplifications(robot: Robot) -> list[str]:
    """How the training model differs from the one that is evaluated."""
    model, feet, sink_m = robot.model, robot.feet, soft_feet_sink_m(robot)
    own_friction = model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC or model.opt.impratio != 1
    notes = {
        "Only the feet touch the ground; knees and other legs are kept clear by penalties.": True,
        f"Without a gait clock, feet are firm: these sink {1000 * sink_m:.0f} mm, and would teach shuffling.": sink_m,
        "Friction is a pyramid with impratio 1, which needs few solver passes.": own_friction,
        "Feet resist spinning and rolling by a torque, smoothed near standstill.": (model.geom_condim[feet] > 3).any(),
        "Feet have no contact margin.": model.geom_margin[feet].any(),
        "Dry joint friction is smoothed near standstill.": robot.joint_friction_nm.any(),
    }
    return [note for note, applies in notes.items() if applies]


def log_changes(robot: Robot) -> None:
    """Say what became of the user's file."""
    if robot.changes:
        lines = robot.changes + [f"In training alone: {note}" for note in simplifications(robot)]
        log.info("Changes to %s, which `qw robot` shows too:%s", robot.name, "".join(f"\n- {line}" for line in lines))
    if reason := beyond_fused(robot):
        log.warning("%s trains on MJX, which is slow on a CPU, as %s.", robot.name, reason)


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
            hinge = body.add_joint(
                axis=joint.axis,
                range=joint.range,
                armature=joint.armature[0],
                damping=joint.damping[0],
                stiffness=joint.stiffness[0],
                springref=joint.qpos_spring[0],
            )
            if robot.has_own_stops:
                hinge.solref_limit, hinge.solimp_limit = source.jnt_solref[joint.id], source.jnt_solimp[joint.id]
        foot = source.geom(robot.feet[leg])
        body.add_geom(
            size=[robot.foot_radius_m, 0, 0],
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
