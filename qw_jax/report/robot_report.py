"""What qw-jax makes of a robot: what `qw robot` prints."""

from typing import Any

from qw_jax.evaluation.standing import try_standing
from qw_jax.evaluation.tables import Table
from qw_jax.physics.training_model import beyond_fused, simplifications
from qw_jax.robots.anatomy import LEGS
from qw_jax.robots.robot import Robot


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
    standing = try_standing(robot)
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
        "usual_speed_m_s": robot.size.usual_speed_m_s,
        "stands": standing.fault is None,
        "standing_fault": standing.fault,
        "standing_remedy": standing.remedy,
        "standing_torque_share": standing.torque_share,
    }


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
