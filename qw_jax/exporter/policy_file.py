"""A whole controller as one ONNX file, and its weights back out of one."""

import json
import re
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx

from qw_jax.compiling import compiler_options
from qw_jax.control.policy import Policy
from qw_jax.exporter.onnx_graph import Arrays, name_nodes, to_onnx
from qw_jax.runtime import BLANK_DIGEST, FORMAT_VERSION, with_digest

STOP_DAMPING_FACTOR = 4  # on the policy's firmest damping


def example_inputs(policy: Policy) -> Arrays:
    """Every input of the file, near rest, with no two numbers alike."""
    inputs, rng = policy.example_inputs(), np.random.default_rng(0)
    inputs["carry"] = np.zeros(sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(policy.init))))
    return {name: np.asarray(np.asarray(x) + rng.uniform(0, 0.1, len(x)), np.float32) for name, x in inputs.items()}


def policy_onnx(policy: Policy, weights: Arrays, about: dict[str, Any]) -> onnx.ModelProto:
    """`about` joins the metadata that comes from the policy itself. An encoder's kernels are stored as float16."""
    controller, example, anatomy = policy.controller, example_inputs(policy), policy.controller.anatomy
    weights = {name: x.astype(np.float16) if "encoder/kernel" in name else x for name, x in weights.items()}
    leaves, structure = jax.tree.flatten(jax.eval_shape(policy.init))
    ends = np.cumsum([leaf.size for leaf in leaves])

    def step(weights: Any, inputs: Any) -> dict[str, jax.Array]:
        parts = [inputs["carry"][end - x.size : end].reshape(x.shape) for end, x in zip(ends, leaves, strict=True)]
        weights = jax.tree.map(lambda x: x.astype(np.float32), weights)
        carry, outputs = policy.step(weights, jax.tree.unflatten(structure, parts), inputs)
        return outputs | {"next_carry": jnp.concatenate([x.ravel() for x in jax.tree.leaves(carry)])}

    model = to_onnx(step, weights, example)
    with jax.default_matmul_precision("highest"):
        expected = jax.jit(step, compiler_options=compiler_options(runs_once=True))(weights, example)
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
        "stop_kd": STOP_DAMPING_FACTOR * controller.settings.kd[1],
        "self_test": {"inputs": example, "outputs": expected},
    }
    entries = metadata | policy.metadata() | about
    onnx.helper.set_model_props(model, {k: json.dumps(v, default=lambda x: x.tolist()) for k, v in entries.items()})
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
