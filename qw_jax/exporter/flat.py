"""The flat `obs` to `actions` form that deployment stacks in the style of legged_gym expect."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx

from qw_jax.control.controller import Controller
from qw_jax.control.policy import Policy
from qw_jax.errors import InputError
from qw_jax.exporter.onnx_graph import Arrays, to_onnx
from qw_jax.exporter.policy_file import example_inputs

TERMS = {
    "gyro": "rad/s in the trunk's frame",
    "gravity": "unit vector in the trunk's frame; upright is (0, 0, -1)",
    "command": "vx and vy in m/s, yaw rate in rad/s",
    "joint_pos": "rad, minus default_pose",
    "joint_vel": "rad/s",
    "carry": "the last actions; zeros at the start",
    "contact": "switches, 0 or 1, in the order of foot_names",
}


def flat_form(controller: Controller, weights: Arrays) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """The graph, and the description of its input and output. All scaling stays inside the graph."""
    settings, anatomy = controller.settings, controller.anatomy
    carry = jax.eval_shape(controller.init)
    reasons = ["sets its own gains"] if settings.sets_gains else []
    reasons += [term.doing or f"keeps a state in '{term.name}'" for term in controller.terms if term.name in carry]
    reasons += ["eases into its commands"] if "command" in carry else []
    if reasons := list(dict.fromkeys(reasons)):
        raise InputError(
            f"This policy {' and '.join(reasons)}, which the flat form cannot express; export it without --flat."
        )
    example = example_inputs(policy := Policy(controller))
    sizes = {name: len(example[name]) for name in TERMS if name in example}
    ends = dict(zip(sizes, np.cumsum(list(sizes.values())), strict=True))

    def step(weights: Any, inputs: Any) -> dict[str, jax.Array]:
        terms = {name: inputs["obs"][end - sizes[name] : end] for name, end in ends.items()}
        terms["joint_pos"] += jnp.asarray(anatomy.default_pose)
        return {"actions": policy.step(weights, {"action": terms["carry"]}, terms)[0]["action"]}

    model = to_onnx(step, weights, {"obs": np.zeros(sum(sizes.values()), np.float32)})
    onnx.checker.check_model(model, full_check=True)
    return model, {
        "rate_hz": settings.rate_hz,
        "obs": [
            {"name": name.replace("carry", "actions"), "size": n, "holds": TERMS[name]} for name, n in sizes.items()
        ],
        "target": "clip(default_pose + action_scale * actions, joint_limits)",
        "action_scale": settings.action_scale_rad,
        "kp": [settings.kp[0]] * 12,
        "kd": [settings.kd[0]] * 12,
        "joint_names": list(anatomy.joint_names),
        "foot_names": list(anatomy.foot_names),
        "default_pose": anatomy.default_pose.tolist(),
        "joint_limits": anatomy.joint_limits.tolist(),
        "torque_limits": anatomy.torque_limits.tolist(),
        "command_limits": controller.command_limits.tolist(),
    }
