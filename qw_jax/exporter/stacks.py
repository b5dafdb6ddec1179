"""The files of `qw export --flat`: the network, our description of it, and a folder each for two deployment stacks."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from qw_jax.control.controller import Controller
from qw_jax.exporter.flat import flat_form
from qw_jax.exporter.policy_file import stored_weights

Layout = dict[str, Any]

# What each stack calls the terms of `obs`. Neither has one for foot switches.
RL_SAR_TERMS = {
    "gyro": "ang_vel",
    "gravity": "gravity_vec",
    "command": "commands",
    "joint_pos": "dof_pos",
    "joint_vel": "dof_vel",
    "actions": "actions",
}
RL_LAB_TERMS = {
    "gyro": "base_ang_vel",
    "gravity": "projected_gravity",
    "command": "velocity_commands",
    "joint_pos": "joint_pos_rel",
    "joint_vel": "joint_vel_rel",
    "actions": "last_action",
}
MOTOR_ORDER = "The motors are taken to be numbered as Unitree's: front right, front left, rear right, rear left."

log = logging.getLogger(__name__)


def stack_folders(out: Path) -> tuple[Path, Path]:
    """For rl_sar and for unitree_rl_lab, when the network goes to `out`."""
    return out.parent / "rl_sar" / out.stem, out.parent / "unitree_rl_lab" / out.stem


def flat_files(controller: Controller, policy_file: Path, robot_name: str, out: Path) -> dict[Path, bytes]:
    """The content of each file, when the network goes to `out`."""
    model, layout = flat_form(controller, stored_weights(policy_file))
    network = model.SerializeToString()
    files = {out: network, out.with_suffix(".yaml"): _yaml(layout)}
    if controller.settings.switches:
        log.warning("This policy reads foot switches, which rl_sar and unitree_rl_lab do not; they get no files.")
        return files
    rl_sar, rl_lab = stack_folders(out)
    rate = f"In the robot's base.yaml, dt times decimation must be {1 / layout['rate_hz']:g} s."
    return files | {
        rl_sar / "policy.onnx": network,
        rl_sar / "config.yaml": _yaml({f"{robot_name}/{out.stem}": _for_rl_sar(layout)}, MOTOR_ORDER, rate),
        rl_lab / "exported" / "policy.onnx": network,
        rl_lab / "params" / "deploy.yaml": _yaml(_for_rl_lab(layout), MOTOR_ORDER),
    }


def _yaml(data: Layout, *notes: str) -> bytes:
    comments = "".join(f"# {note}\n" for note in notes)
    return (comments + yaml.safe_dump(data, sort_keys=False, default_flow_style=None)).encode()


def _for_rl_sar(layout: Layout) -> Layout:
    """rl_sar does not clip targets, so its limits on actions keep them within the joints' range."""
    lowest, highest = (np.transpose(layout["joint_limits"]) - layout["default_pose"]) / layout["action_scale"]
    return {
        "model_name": "policy.onnx",
        "num_observations": sum(term["size"] for term in layout["obs"]),
        "observations": [RL_SAR_TERMS[term["name"]] for term in layout["obs"]],
        "observations_history": [],
        "clip_obs": 100.0,
        "clip_actions_lower": lowest.tolist(),
        "clip_actions_upper": highest.tolist(),
        "rl_kp": layout["kp"],
        "rl_kd": layout["kd"],
        "num_of_dofs": 12,
        "action_scale": [layout["action_scale"]] * 12,
        "wheel_indices": [],
        "ang_vel_scale": 1.0,
        "dof_pos_scale": 1.0,
        "dof_vel_scale": 1.0,
        "commands_scale": [1.0] * 3,
        "torque_limits": layout["torque_limits"],
        "default_dof_pos": layout["default_pose"],
        "joint_mapping": list(range(12)),
    }


def _for_rl_lab(layout: Layout) -> Layout:
    """Its reader takes observations in the file's order, and needs a `clip` even where there is none."""
    ranges = dict(zip(("lin_vel_x", "lin_vel_y", "ang_vel_z"), layout["command_limits"], strict=True))
    action = {
        "clip": layout["joint_limits"],
        "joint_ids": None,
        "scale": [layout["action_scale"]] * 12,
        "offset": list(layout["default_pose"]),
    }
    return {
        "joint_ids_map": list(range(12)),
        "step_dt": 1 / layout["rate_hz"],
        "stiffness": layout["kp"],
        "damping": layout["kd"],
        "default_joint_pos": layout["default_pose"],
        "commands": {"base_velocity": {"ranges": ranges}},
        "actions": {"JointPositionAction": action},
        "observations": {
            RL_LAB_TERMS[term["name"]]: {"params": {}, "clip": None, "scale": [1.0] * term["size"], "history_length": 1}
            for term in layout["obs"]
        },
    }
