"""Good policies pass, and the same policies fail by name once they are broken in a known way."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest

from qw_jax.evaluation.settings import Conditions
from qw_jax.evaluation.trials import trial_commands
from qw_jax.evaluation.verdict import find_faults, policy_verdict, with_verdict
from qw_jax.recipes.policies import open_policy
from qw_jax.runs import config

FEET = ["FR", "FL", "RR", "RL"]


def tampered(name, inputs=lambda given: given, outputs=lambda result, controller: result):
    policy = open_policy(name)

    class Tampered:
        def __getattr__(self, name):
            return getattr(policy.controller, name)

        def reset(self):
            self.own = copy.copy(policy.controller)
            self.own.reset()

        def step(self, **given):
            return outputs(self.own.step(**inputs(given)), self.own)

        def __copy__(self):
            return Tampered()

    return replace(policy, controller=Tampered())


def faults_of(verdict):
    assert not verdict["passed"] and all(fault["advice"] for fault in verdict["faults"])
    return {fault["kind"]: fault["fault"] for fault in verdict["faults"]}


def test_a_good_policy_passes_and_its_file_says_so(tmp_path):
    (tmp_path / "judged.onnx").write_bytes(with_verdict(open_policy("aibo-quiet").file.read_bytes()))
    verdict = open_policy(tmp_path / "judged.onnx").controller.metadata["verdict"]
    assert verdict["passed"] and len(verdict["trials"]) == 8


def test_a_robot_that_cannot_reverse_or_turn_is_told_which():
    def deaf(given):
        return given | {"command": np.array([max(given["command"][0], 0), given["command"][1], 0])}

    faults = faults_of(policy_verdict(tampered("go2-quiet", inputs=deaf)))
    assert list(faults) == ["commands"]
    assert all(f"{name} (" in faults["commands"] for name in ("backward", "turn left", "turn right"))
    assert "forward" not in faults["commands"] and "; left" not in faults["commands"]


def test_front_feet_that_never_lift_are_named():
    def stiff_front(result, controller):
        result["target"][:6] = controller.default_pose[:6]
        return result

    trials = policy_verdict(tampered("go2-quiet", outputs=stiff_front))["trials"]
    (fault,) = (f for f in find_faults(trials, open_policy("go2-quiet").recipe, FEET) if f["kind"] == "feet")
    assert "FR, FL do not lift" in fault["fault"]


def test_a_foot_that_lifts_but_mostly_slides_fails():
    trial = {"command": [0.1, 0, 0], "measured": [0.1, 0, 0], "fell": False, "steps_per_s": [2] * 4}
    trials = {"forward": trial | {"dragged_share": [0.1, 0.1, 0.7, 0.1]}}
    (fault,) = find_faults(trials, open_policy("aibo-quiet").recipe, FEET)
    assert "RR does not lift" in fault["fault"]


def test_eval_judges_under_its_own_conditions(qw):
    done = qw("eval", "aibo-quiet", "--runs", 1, "--ramp", "false", "--motor-strength", 0.02, "--json")
    falls = faults_of(json.loads(done.stdout)["verdict"])["falls"]
    assert done.returncode == 0 and "forward" in falls and "1 of 1 runs" in falls


def test_only_trained_kinds_of_command_are_tried():
    commands = trial_commands(open_policy("a1-eg"))
    assert list(commands) == ["forward", "turn left", "turn right", "full speed"]
    assert all(command[0] >= 0.2 for command in commands.values())  # it never turned on the spot


@pytest.mark.parametrize(
    ("changes", "forward_m_s"),
    [({"commands.only_m_s": 0.375}, 0.375), ({"commands.vx": (-3, 8)}, 4)],
)
def test_commands_follow_the_recipe(changes, forward_m_s):
    policy = open_policy("go2-quiet")
    policy.controller.metadata["config"] = config.as_data(config.changed(open_policy("go2-quiet").recipe, changes))
    assert trial_commands(policy)["forward"][0] == forward_m_s


def test_a_dial_is_tried_at_both_ends():
    def asleep_when_quiet(given):
        return given | {"command": given["command"] * (given["quiet"] < 1)}

    missed = faults_of(policy_verdict(tampered("aibo-dial", inputs=asleep_when_quiet), Conditions()))["commands"]
    assert "forward at dial 1" in missed and "dial 0" not in missed
