"""A whole controller as one ONNX file, and its weights back out of one."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from jax.flatten_util import ravel_pytree

from qw_jax.control import clock
from qw_jax.control.controller import Controller
from qw_jax.control.onnx_graph import Arrays, to_onnx
from qw_jax.control.signals import Sensors
from qw_jax.runtime import FORMAT_VERSION


def example_inputs(controller: Controller) -> Arrays:
    """The inputs that this controller uses, near rest, with no two numbers alike."""
    inputs = controller.at_rest()._asdict() | {"command": controller.command_limits[:, 1] / 2}
    inputs["carry"] = ravel_pytree(controller.start())[0]
    unused = {"gyro": not controller.settings.gyro, "contact": not controller.settings.switches}
    rng = np.random.default_rng(0)
    return {
        name: np.asarray(np.asarray(x) + rng.uniform(0, 0.1, len(x)), np.float32)
        for name, x in inputs.items()
        if not unused.get(name)
    }


def tensor_step(controller: Controller) -> Callable[[Any, Any], dict[str, jax.Array]]:
    """`Controller.step` from the file's inputs to its outputs."""
    leaves, structure = jax.tree.flatten(controller.start())
    ends = np.cumsum([len(leaf) for leaf in leaves])

    def step(weights: Any, inputs: Any) -> dict[str, jax.Array]:
        parts = [inputs["carry"][end - len(leaf) : end] for end, leaf in zip(ends, leaves, strict=True)]
        sensors = Sensors._make(inputs.get(name) for name in Sensors._fields)
        carry, drive = controller.step(weights, jax.tree.unflatten(structure, parts), sensors, inputs["command"])
        outputs = drive._asdict() | {"next_carry": jnp.concatenate(jax.tree.leaves(carry))}
        if controller.settings.gait and carry.stride is not None:
            in_swing = clock.leg_phases(controller.settings.gait, carry.stride) < np.pi
            outputs["swing"] = in_swing * controller.moving(inputs["command"])
        return outputs

    return step


def controller_onnx(controller: Controller, weights: Arrays, about: dict[str, Any]) -> onnx.ModelProto:
    """`about` joins the metadata that comes from the controller itself."""
    step, example, anatomy = tensor_step(controller), example_inputs(controller), controller.anatomy
    model = to_onnx(step, weights, example)
    with jax.default_matmul_precision("highest"):
        expected = jax.jit(step)(weights, example)
    metadata = {
        "format_version": FORMAT_VERSION,
        "rate_hz": controller.settings.rate_hz,
        "joint_names": anatomy.joint_names,
        "foot_names": anatomy.foot_names,
        "default_pose": anatomy.default_pose,
        "joint_limits": anatomy.joint_limits,
        "torque_limits": anatomy.torque_limits,
        "command_limits": controller.command_limits,
        "height_grid": [],
        "gait_names": [],
        "stop_kd": 4 * controller.settings.kd[1],
        "self_test": {"inputs": example, "outputs": expected},
    }
    as_json = {
        key: json.dumps(value, default=lambda array: array.tolist()) for key, value in (metadata | about).items()
    }
    onnx.helper.set_model_props(model, as_json)
    onnx.checker.check_model(model, full_check=True)
    return model


def stored_weights(file: Path) -> Arrays:
    initializers = onnx.load(file, format="protobuf").graph.initializer
    return {x.name: onnx.numpy_helper.to_array(x) for x in initializers if not x.name.startswith("constant_")}
