"""What qw-jax makes of a robot: what `qw robot` prints."""

from typing import Any

import mujoco
import numpy as np

from qw_jax.control.anatomy import LEGS
from qw_jax.control.signals import Drive
from qw_jax.sim import arena
from qw_jax.sim.motors import MotorLimits, motor_torque
from qw_jax.sim.robot import Robot
from qw_jax.sim.training_model import beyond_fused, simplifications
from qw_jax.studies.tables import Table

STAND_S = 2.0
FIRMNESS = 4  # times the usual kp: a policy learns to lean on its servos, and a fixed target cannot
STANDING_HEIGHT_SHARE, STANDING_UPRIGHTNESS = 0.8, 0.95


def describe_robot(robot: Robot) -> dict[str, Any]:
    model, anatomy, reason = robot.model, robot.anatomy, beyond_fused(robot)
    dofs, speeds = model.jnt_dofadr[robot.joints], robot.speed_limits_rad_s
    joints = {
        name: {
            "pose_rad": anatomy.default_pose[i],
            "limits_rad": anatomy.joint_limits[i].tolist(),
            "torque_limit_nm": anatomy.torque_limits[i],
            "speed_limit_rad_s": None if speeds is None else speeds[i],
            "damping": model.dof_damping[dofs[i]],
            "friction_nm": model.dof_frictionloss[dofs[i]],
            "armature": model.dof_armature[dofs[i]],
        }
        for i, name in enumerate(anatomy.joint_names)
    }
    return {
        "name": robot.name,
        "trunk": model.body(robot.trunk).name,
        "mass_kg": robot.mass_kg,
        "leg_length_m": robot.leg_length_m,
        "standing_height_m": robot.standing_height_m,
        "foot_radius_m": robot.foot_radius_m,
        "legs": {
            leg: {"joints": anatomy.joint_names[3 * i : 3 * i + 3], "foot": anatomy.foot_names[i]}
            for i, leg in enumerate(LEGS)
        },
        "joints": joints,
        **dict(zip(("kp", "kd"), robot.usual_gains, strict=True)),
        "symmetric": robot.is_symmetric,
        "changes": robot.changes,
        "training_only": simplifications(robot),
        "engine": "mjx" if reason else "fused",
        "engine_reason": reason,
        **_stand(robot),
    }


def _stand(robot: Robot) -> dict[str, Any]:
    """Hold the pose in C MuJoCo, with firm servos and the real torque limits."""
    model = arena.arena(robot, arena.Ground(friction=1.0))
    data, (kp, kd) = mujoco.MjData(model), robot.usual_gains
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    angles, dofs = model.jnt_qposadr[robot.joints], model.jnt_dofadr[robot.joints]
    drive = Drive(robot.anatomy.default_pose, FIRMNESS * kp, FIRMNESS**0.5 * kd, 0)
    limits = MotorLimits(robot.anatomy.torque_limits, robot.speed_limits_rad_s)
    for _ in range(round(STAND_S / model.opt.timestep)):
        data.qfrc_applied[dofs] = motor_torque(drive, limits, 1, data.qpos[angles], data.qvel[dofs])
        mujoco.mj_step(model, data)

    feet = {model.geom(name).id for name in robot.anatomy.foot_names}
    pressed = data.contact.geom[data.contact.dist < 0].ravel()
    touching = {
        model.body(model.geom_bodyid[g]).name or "a link" for g in pressed if model.geom_bodyid[g] and g not in feet
    }
    load = float((np.abs(data.qfrc_applied[dofs]) / limits.torque_nm).max())
    faults = {
        "its motors are too weak": load > 0.999,
        "it tips over": data.xmat[robot.trunk, 8] < STANDING_UPRIGHTNESS,
        f"it sinks to {data.qpos[2]:.3f} m": data.qpos[2] < STANDING_HEIGHT_SHARE * robot.standing_height_m,
        f"more than its feet touch something ({', '.join(sorted(touching))})": bool(touching),
    }
    fault = next((fault for fault, found in faults.items() if found), None)
    return {"stands": fault is None, "standing_fault": fault, "standing_torque_share": load}


def joints_table(report: dict[str, Any]) -> Table:
    rows = []
    for leg, parts in report["legs"].items():
        for i, name in enumerate(parts["joints"]):
            joint = report["joints"][name]
            limits, speed = "{:.2f} to {:.2f}".format(*joint["limits_rad"]), joint["speed_limit_rad_s"]
            figures = (
                f"{joint['pose_rad']:.2f}",
                limits,
                f"{joint['torque_limit_nm']:g}",
                f"{speed:g}" if speed else "–",
            )
            rows.append([(leg, f"foot {parts['foot']}", "")[i], name, *figures])
    return Table(["Leg", "Joint", "Pose", "Range (rad)", "Nm", "rad/s"], rows)
