"""A whole controller as one ONNX file, and its weights back out of one."""

import json
import re
from pathlib import Path
from typing import Any

import jax
import numpy as np
import onnx

from qw_jax.control import height_map
from qw_jax.control.controller import Controller
from qw_jax.control.onnx_graph import Arrays, name_nodes, to_onnx
from qw_jax.control.selector import Selector
from qw_jax.control.tensors import example_inputs, tensor_step
from qw_jax.runtime import BLANK_DIGEST, FORMAT_VERSION, with_digest


def controller_onnx(
    controller: Controller, weights: Arrays, about: dict[str, Any], selector: Selector | None = None
) -> onnx.ModelProto:
    """`about` joins the metadata that comes from the controller itself. An encoder's kernels are stored as float16."""
    tensors, example, anatomy = tensor_step(controller, selector), example_inputs(controller), controller.anatomy
    weights = {name: x.astype(np.float16) if "encoder/kernel" in name else x for name, x in weights.items()}

    def step(weights: Any, inputs: Any) -> dict[str, jax.Array]:
        return tensors(jax.tree.map(lambda x: x.astype(np.float32), weights), inputs)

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
        "height_grid": height_map.GRID_M if "heights" in example else [],
        "gait_names": list(controller.settings.gaits),
        "stop_kd": 4 * controller.settings.kd[1],
        "self_test": {"inputs": example, "outputs": expected},
    }
    as_json = {
        key: json.dumps(value, default=lambda array: array.tolist()) for key, value in (metadata | about).items()
    }
    onnx.helper.set_model_props(model, as_json)
    onnx.checker.check_model(model, full_check=True)
    return model


def file_bytes(model: onnx.ModelProto) -> bytes:
    """A controller as it is stored: with named nodes, and a digest of the whole file.

    The digest stands before the graph and again at the end, so that no one damaged block can hide that there was one.
    """
    stored = onnx.ModelProto()
    stored.CopyFrom(model)
    name_nodes(stored)
    stored.doc_string = BLANK_DIGEST
    entries = {entry.key: entry.value for entry in model.metadata_props if entry.key != "digest"}
    onnx.helper.set_model_props(stored, entries | {"digest": json.dumps(BLANK_DIGEST)})
    return with_digest(stored.SerializeToString())


def with_metadata(policy: bytes, entries: dict[str, Any]) -> bytes:
    """A stored controller with these entries added to its metadata, or replaced, and a fresh digest."""
    model = onnx.load_from_string(policy)
    kept = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, kept | {key: json.dumps(value) for key, value in entries.items()})
    return file_bytes(model)


def stored_weights(file: Path) -> Arrays:
    initializers = onnx.load(file, format="protobuf").graph.initializer
    named = [x for x in initializers if not re.fullmatch(r"constant_\d+", x.name)]
    return {x.name: onnx.numpy_helper.to_array(x).astype(np.float32) for x in named}
