"""The ONNX file against JAX, and the faults that other exporters have shipped."""

import json
from functools import cache

import jax
import mujoco
import numpy as np
import onnx
import onnxruntime
import pytest
import yaml

import qw_jax
from qw_jax import runtime
from qw_jax.control.policy import Policy
from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.simulation import Simulation
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.recipes.assemble import make_controller
from qw_jax.recipes.compose import compose
from qw_jax.recipes.policies import open_policy
from qw_jax.robots.robot import load_robot
from qw_jax.robots.signals import Drive, Sensors
from qw_jax.runs.exporting import policy_bytes
from qw_jax.runs.policy import shipped_names
from qw_jax.runs.stages import Trained
from qw_jax.terrain.level import LEVEL

KINDS = {
    "variable gains": ("quiet", {}),
    "no switches": ("no-switches", {}),
    "clock and history": ("whisper", {"controller.history": 3}),
    "fixed gains, legs in another order": ("velocity", {"robot": "lite3", "controller.kp": (41, 41)}),
}


@cache
def exported(kind):
    """An untrained controller whose weights are large enough to move the robot."""
    recipe = compose(KINDS[kind][0], None, KINDS[kind][1])
    controller = make_controller(recipe, robot := load_robot(recipe.robot))
    weights = jax.device_get(controller.random_weights(jax.random.PRNGKey(1)))
    weights["kernel_3"] = weights["kernel_3"] / 2
    return controller, weights, policy_bytes(recipe, robot, Trained(Policy(controller), weights, []), 0)


def written(kind, tmp_path):
    (file := tmp_path / "policy.onnx").write_bytes(exported(kind)[2])
    return file


class Shadow:
    """Drives with the ONNX file, and runs JAX beside it with a memory of its own."""

    inputs = (*Sensors._fields, "command")

    def __init__(self, policy, controller, weights):
        self.file, self.rate_hz, self.errors = policy.controller, policy.controller.rate_hz, []
        self.carry, self.jax_step = controller.init(), jax.jit(lambda *given: Policy(controller).step(weights, *given))

    def reset(self):
        self.file.reset()

    def step(self, command, **sensors):
        outputs = self.file.step(command=command, **sensors)
        self.carry, drive = self.jax_step(self.carry, jax.tree.map(np.float32, sensors | {"command": command}))
        drive = self.file.limited(drive, sensors["joint_pos"], sensors["joint_vel"])
        self.errors.append(max(np.abs(drive[name] - outputs[name]).max() for name in Drive._fields))
        return outputs


def closed_loop_error(policy, controller, weights):
    shadow = Shadow(policy, controller, weights)
    trace = Simulation(policy.robot, shadow, LEVEL, [0], HardwareModel(sensor_noise=1), friction=0.7).run(
        np.array([0.1, 0.02, 0.2]), 3
    )
    assert len(shadow.errors) == 3 * shadow.rate_hz and np.abs(trace.joint_vel).max() > 1
    return max(shadow.errors)


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_and_jax_agree_in_closed_loop(kind, tmp_path):
    controller, weights, _ = exported(kind)
    assert closed_loop_error(open_policy(written(kind, tmp_path)), controller, weights) < 1e-4


@pytest.mark.parametrize("name", ["aibo-quiet", "aibo-baseline", "aibo-whisper"])
def test_a_shipped_file_is_what_todays_code_makes_of_its_weights(name):
    policy = open_policy(name)
    assert closed_loop_error(policy, make_controller(policy.recipe, policy.robot), stored_weights(policy.file)) < 1e-4


def test_shipped_policies_fit_their_budget():
    assert 0 < sum(open_policy(name).file.stat().st_size for name in shipped_names()) < 25e6


@pytest.mark.parametrize("kind", KINDS)
def test_the_file_is_standard_and_gives_its_weights_back(kind, tmp_path):
    model = onnx.load(file := written(kind, tmp_path))
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {opset.domain for opset in model.opset_import} == {""}
    for tensor in [*model.graph.input, *model.graph.output]:
        assert (tensor.type.tensor_type.elem_type, tensor.type.tensor_type.shape.dim[0].dim_value) == (
            onnx.TensorProto.FLOAT,
            1,
        )
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    designed = "format_version robot rate_hz joint_names foot_names default_pose joint_limits torque_limits"
    assert metadata.keys() >= {*designed.split(), "command_limits", "height_grid", "gait_names", "config"}
    np.testing.assert_equal(stored_weights(file), exported(kind)[1])


def test_the_file_has_only_the_inputs_that_it_uses(tmp_path):
    inputs = {kind: runtime.Controller(written(kind, tmp_path)).inputs for kind in KINDS}
    assert inputs["variable gains"] == ["joint_pos", "joint_vel", "gravity", "contact", "command"]
    assert inputs["no switches"] == ["joint_pos", "joint_vel", "gravity", "command"]


def test_the_scaling_of_raw_sensors_is_inside_the_file(tmp_path):
    """A NumPy rewrite of the quiet controller, from raw SI units."""
    _, weights, _ = exported("variable gains")
    file, rng = runtime.Controller(written("variable gains", tmp_path)), np.random.default_rng(0)
    pose, speed, contact = file.default_pose + rng.normal(0, 0.1, 12), rng.normal(0, 2, 12), np.array([1, 0, 0, 1])
    largest = np.abs(file.metadata["command_limits"]).max(axis=1)
    x = np.hstack(
        [3 * (pose - file.default_pose), speed / 7, [1.8, 0, 0.6], contact - 1, np.zeros(24), 2 * 0.05 / largest, 0, 0]
    )
    for i in range(4):
        x = (np.where(x > 0, x, np.expm1(x)) if i else x) @ weights[f"kernel_{i}"] + weights[f"bias_{i}"]
    drive = file.step(joint_pos=pose, joint_vel=speed, gravity=[0.6, 0, -0.8], contact=contact, command=[0.05] * 3)
    scale = file.metadata["config"]["controller"]["action_scale_rad"]
    np.testing.assert_allclose(drive["target"], file.default_pose + scale * x[:12], atol=1e-5)
    np.testing.assert_allclose(drive["kp"], 3 + 4 / (1 + np.exp(-x[12:])), atol=1e-5)


def test_limits_follow_their_joints_and_gains_follow_the_override(tmp_path):
    file = runtime.Controller(written("fixed gains, legs in another order", tmp_path))
    model = mujoco.MjModel.from_xml_string(file.metadata["mjcf"])
    assert file.joint_names != [model.joint(joint).name for joint in model.actuator_trnid[:, 0]]
    for i, name in enumerate(file.joint_names):
        np.testing.assert_allclose(file.joint_limits[i], model.joint(name).range, rtol=1e-6)
        assert file.torque_limits[i] == model.actuator(name.removesuffix("_joint")).forcerange[1]
    still = {"joint_pos": file.default_pose, "joint_vel": np.zeros(12), "gravity": [0, 0, -1], "gyro": np.zeros(3)}
    np.testing.assert_array_equal(file.step(**still, command=np.zeros(3))["kp"], 41)


def test_the_flat_form_used_as_its_yaml_says_gives_the_same_targets(tmp_path):
    source = written("fixed gains, legs in another order", tmp_path)
    flat = onnxruntime.InferenceSession(qw_jax.export(source, tmp_path / "flat.onnx", flat=True))
    layout, whole = yaml.safe_load((tmp_path / "flat.yaml").read_text()), runtime.Controller(source)
    rng, actions, pose = np.random.default_rng(0), np.zeros(12), np.array(layout["default_pose"])
    for _ in range(20):
        noisy = {
            "joint_pos": pose + rng.normal(0, 0.2, 12),
            "joint_vel": rng.normal(0, 3, 12),
            "gyro": rng.normal(0, 1, 3),
        }
        sensors = noisy | {"gravity": np.array([0.1, 0, -0.99]), "command": rng.normal(0, 1, 3)}
        terms = sensors | {"joint_pos": sensors["joint_pos"] - pose, "actions": actions}
        obs = np.hstack([terms[term["name"]] for term in layout["obs"]], dtype=np.float32)
        actions = flat.run(["actions"], {"obs": obs[None]})[0][0]
        target = np.clip(pose + layout["action_scale"] * actions, *np.transpose(layout["joint_limits"]))
        np.testing.assert_allclose(target, whole.step(**sensors)["target"], atol=1e-4)
    assert layout["kp"] == [41] * 12


def test_the_flat_form_says_why_a_policy_does_not_fit(refused, tmp_path):
    assert "sets its own gains" in refused("export", "aibo-quiet", "--flat", "--out", "flat.onnx")
    assert not list(tmp_path.iterdir())


def test_export_replaces_another_file_only_when_forced(refused, tmp_path):
    (mine := tmp_path / "mine.onnx").write_text("precious")
    assert "--force" in refused("export", "aibo-quiet", "--out", mine) and mine.read_text() == "precious"
    qw_jax.export("aibo-quiet", mine, force=True)
    assert mine.read_bytes() == open_policy("aibo-quiet").file.read_bytes()
