"""Whether a robot can hold its pose in C MuJoCo, with firm servos and the real torque limits."""

from typing import NamedTuple

import mujoco
import numpy as np

from qw_jax.evaluation import arena
from qw_jax.robots.motors import MotorLimits, motor_torque
from qw_jax.robots.robot import Robot
from qw_jax.robots.signals import Drive
from qw_jax.robots.stability import longest_step_s
from qw_jax.terrain.level import LEVEL

STAND_S = 2.0
FIRMNESS = 4  # times the usual kp: a policy learns to lean on its servos, and a fixed target cannot
HEIGHT_SHARE, UPRIGHTNESS = 0.8, 0.95


class Standing(NamedTuple):
    fault: str | None
    remedy: str | None
    torque_share: float  # of the limit, for the motor that is nearest to its own


def try_standing(robot: Robot) -> Standing:
    kp, kd = robot.usual_gains
    if longest_step_s(robot, kp, kd) < arena.TIMESTEP_S:
        return Standing("its servos shake even at 1 kHz", "lower kp and kd or raise armature in its TOML", 1.0)
    firm_kp, firm_kd = FIRMNESS * kp, FIRMNESS**0.5 * kd
    model = arena.arena(robot, LEVEL)
    model.opt.timestep = min(arena.TIMESTEP_S, longest_step_s(robot, firm_kp, firm_kd))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    angles, dofs = model.jnt_qposadr[robot.joints], model.jnt_dofadr[robot.joints]
    drive = Drive(robot.anatomy.default_pose, firm_kp, firm_kd, 0)
    limits = MotorLimits(robot.anatomy.torque_limits, robot.speed_limits_rad_s)
    for _ in range(round(STAND_S / model.opt.timestep)):
        data.qfrc_applied[dofs] = motor_torque(drive, limits, 1, data.qpos[angles], data.qvel[dofs])
        mujoco.mj_step(model, data)

    feet = {model.geom(name).id for name in robot.anatomy.foot_names}
    pressed = data.contact.geom[data.contact.dist < 0].ravel()
    touching = {
        model.body(model.geom_bodyid[g]).name or "a link" for g in pressed if model.geom_bodyid[g] and g not in feet
    }
    share = float((np.abs(data.qfrc_applied[dofs]) / limits.torque_nm).max())
    faults = [
        (
            share > 0.999,
            "its motors are too weak",
            f"check its mass of {robot.mass_kg:.3g} kg, or give higher torque_limits or a straighter pose in its TOML",
        ),
        (
            data.xmat[robot.trunk, 8] < UPRIGHTNESS,
            "it tips over",
            "give a pose with the feet around its centre of mass, or a higher kp, in its TOML",
        ),
        (
            data.qpos[2] < HEIGHT_SHARE * robot.standing_height_m,
            f"it sinks to {data.qpos[2]:.3f} m",
            "give a higher kp or a straighter pose in its TOML",
        ),
        (
            bool(touching),
            f"more than its feet touch something ({', '.join(sorted(touching))})",
            "give another pose or other feet in its TOML, or shrink those collision shapes",
        ),
    ]
    return next(
        (Standing(fault, remedy, share) for found, fault, remedy in faults if found), Standing(None, None, share)
    )
