"""The flat form's files, read as rl_sar's and unitree_rl_lab's C++ reads them, against the whole controller."""

import jax
import numpy as np
import onnxruntime
import pytest
import yaml

from qw_jax.control.policy import Policy
from qw_jax.exporter.stacks import flat_files
from qw_jax.recipes.assemble import make_controller
from qw_jax.recipes.compose import compose
from qw_jax.recipes.policies import open_policy
from qw_jax.robots.robot import load_robot
from qw_jax.runs.exporting import policy_bytes
from qw_jax.runs.stages import Trained

UNITREE_MOTORS = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")]


def exported(folder, **changes):
    recipe = compose("velocity", None, {"robot": "go2", "controller.hidden": (16,), **changes})
    controller = make_controller(recipe, robot := load_robot(recipe.robot))
    weights = jax.device_get(controller.random_weights(jax.random.PRNGKey(1)))
    (folder / "whole.onnx").write_bytes(policy_bytes(recipe, robot, Trained(Policy(controller), weights, []), 0))
    policy = open_policy(folder / "whole.onnx")
    files = flat_files(controller, policy.file, robot.name, folder / "walk.onnx")
    return policy, {file.relative_to(folder).as_posix(): content for file, content in files.items()}


@pytest.fixture(scope="module")
def go2(tmp_path_factory):
    return exported(tmp_path_factory.mktemp("flat"))


class RlSar:
    def __init__(self, files):
        self.config = yaml.safe_load(files["rl_sar/walk/config.yaml"])["go2/walk"]
        self.network = onnxruntime.InferenceSession(files[f"rl_sar/walk/{self.config['model_name']}"])
        self.actions = np.zeros(self.config["num_of_dofs"])

    def step(self, joint_pos, joint_vel, gravity, gyro, command):
        config, motors = self.config, self.config["joint_mapping"]
        terms = {
            "ang_vel": gyro * config["ang_vel_scale"],
            "gravity_vec": gravity,
            "commands": command * config["commands_scale"],
            "dof_pos": (joint_pos[motors] - config["default_dof_pos"]) * config["dof_pos_scale"],
            "dof_vel": joint_vel[motors] * config["dof_vel_scale"],
            "actions": self.actions,
        }
        obs = np.hstack([terms[name] for name in config["observations"]]).clip(-config["clip_obs"], config["clip_obs"])
        assert len(obs) == config["num_observations"] and not config["observations_history"] + config["wheel_indices"]
        actions = self.network.run(None, {"obs": np.float32([obs])})[0][0]
        self.actions = actions.clip(config["clip_actions_lower"], config["clip_actions_upper"])
        sent = np.zeros((3, 12))
        target = self.actions * config["action_scale"] + config["default_dof_pos"]
        sent[:, motors] = target, config["rl_kp"], config["rl_kd"]
        return sent


class RlLab:
    def __init__(self, files):
        self.config = yaml.safe_load(files["unitree_rl_lab/walk/params/deploy.yaml"])
        self.network = onnxruntime.InferenceSession(files["unitree_rl_lab/walk/exported/policy.onnx"])
        self.actions = np.zeros(12)
        assert self.config["step_dt"] == 0.02

    def step(self, joint_pos, joint_vel, gravity, gyro, command):
        config, motors = self.config, self.config["joint_ids_map"]
        ranges = [config["commands"]["base_velocity"]["ranges"][x] for x in ("lin_vel_x", "lin_vel_y", "ang_vel_z")]
        terms = {
            "base_ang_vel": gyro,
            "projected_gravity": gravity,
            "velocity_commands": command.clip(*np.transpose(ranges)),
            "joint_pos_rel": joint_pos[motors] - config["default_joint_pos"],
            "joint_vel_rel": joint_vel[motors],
            "last_action": self.actions,
        }
        assert all(term["clip"] is None and term["history_length"] == 1 for term in config["observations"].values())
        obs = np.hstack([terms[name] * term["scale"] for name, term in config["observations"].items()])
        self.actions = self.network.run(["actions"], {"obs": np.float32([obs])})[0][0]
        action, target = config["actions"]["JointPositionAction"], np.zeros(12)
        target[motors] = (self.actions * action["scale"] + action["offset"]).clip(*np.transpose(action["clip"]))
        return np.array([target, config["stiffness"], config["damping"]])


def readings(rng, pose, wildness):
    return {
        "joint_pos": pose + rng.uniform(-0.1, 0.1, 12),
        "joint_vel": rng.uniform(-wildness, wildness, 12),
        "gravity": np.array([0.1, -0.05, -0.99]),
        "gyro": rng.uniform(-1, 1, 3),
        "command": rng.normal(0, 1, 3),
    }


@pytest.mark.parametrize("stack", [RlSar, RlLab])
def test_a_stack_sends_the_motors_what_the_whole_controller_does(go2, stack):
    (policy, files), rng = go2, np.random.default_rng(0)
    theirs, ours = stack(files), type(policy.controller)(policy.file, UNITREE_MOTORS)
    for _ in range(20):
        given = readings(rng, ours.default_pose, 3)
        drive = ours.step(**given)
        np.testing.assert_allclose(theirs.step(**given), [drive[name] for name in ("target", "kp", "kd")], atol=1e-4)


@pytest.mark.parametrize("stack", [RlSar, RlLab])
def test_a_stacks_targets_stay_within_the_joint_limits(go2, stack):
    (policy, files), rng = go2, np.random.default_rng(0)
    theirs, (low, high) = stack(files), policy.controller.joint_limits.T
    targets = np.array([theirs.step(**readings(rng, policy.controller.default_pose, 90))[0] for _ in range(50)])
    assert np.maximum(low - targets, targets - high).max() == pytest.approx(0, abs=1e-6)


def test_a_policy_with_switches_gets_only_our_own_description(tmp_path, caplog):
    _, files = exported(tmp_path, **{"controller.switches": True})
    assert files.keys() == {"walk.onnx", "walk.yaml"} and "foot switches" in caplog.text
