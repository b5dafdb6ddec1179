import importlib.util
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sdk_double import Sdk
from simulated_go2 import THRESHOLDS, TOUR, SimulatedGo2
from switches import go2_with_switches

from qw_jax.deploy.go2 import Go2
from qw_jax.deploy.go2_fit import require_go2
from qw_jax.deploy.robot import SetupError, StopError
from qw_jax.runtime import Controller

TESTS = Path(__file__).parent
LOOPBACK = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
ON_GO2 = ["go2-quiet", "--robot", "go2", "--interface", LOOPBACK]
WITH_FEET = [*ON_GO2, "--foot-threshold", *map(str, THRESHOLDS)]
SDK_PYTHON = os.environ.get("QW_GO2_PYTHON") or (importlib.util.find_spec("unitree_sdk2py") and sys.executable)


@pytest.fixture
def sdk(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Sdk(SimulatedGo2(), monkeypatch)


def assert_toured(outcome):
    """The sticks ask for 0.44 m/s, then for 0.62 rad/s to the left, and then for nothing."""
    assert outcome["offences"] == []
    assert outcome["standing_m"] > 0.25
    assert outcome["speed_m_s"] == pytest.approx(0.44, rel=0.25)
    assert outcome["turn_rad_s"] == pytest.approx(0.62, rel=0.3)
    assert outcome["drift_m_s"] < 0.03
    assert outcome["last_height_m"] < 0.15 and outcome["last_kp"] == 0 and outcome["last_kd"] > 1


def test_the_go2_stands_up_walks_turns_and_stops_at_the_sdks_boundary(sdk, qw):
    sdk.go2.tour = TOUR
    done = qw("deploy", *ON_GO2)
    assert done.returncode == 0, done.stderr
    assert (sdk.started_with, sdk.published) == ((0, LOOPBACK), [("rt/lowcmd", "LowCmd_")])
    assert_toured(outcome := sdk.go2.outcome())
    assert outcome["commands_hz"] == pytest.approx(500, rel=0.01)
    (log,) = Path("logs").iterdir()
    assert "foot_force.RL" in log.read_text().splitlines()[0]


@pytest.mark.skipif(not SDK_PYTHON, reason="needs unitree_sdk2py here, or in the Python that QW_GO2_PYTHON names")
def test_the_go2_stands_up_walks_turns_and_stops_through_the_makers_sdk(tmp_path):
    """In a network namespace that has only loopback, so that no real robot can hear it."""
    script = 'ip link set lo up; "$0" -m slow_motion simulated_go2 outcome.json & '
    script += '"$0" -m slow_motion qw_jax.deploy "$@" && wait $!'
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "sh", "-ec", script]
    done = subprocess.run(
        [*isolated, SDK_PYTHON, *WITH_FEET],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": f"{TESTS.parent}:{TESTS}"},
        stdin=subprocess.DEVNULL,
        timeout=600,
    )
    assert done.returncode == 0
    print(outcome := json.loads((tmp_path / "outcome.json").read_text()))
    assert_toured(outcome)


def test_the_remotes_emergency_stop_overrules_a_script(sdk, qw):
    sdk.go2.tour = [(3, {"held": ["B"]})]
    done = qw("deploy", *WITH_FEET, "--command", 0.3, 0, 0)
    assert done.returncode == 1 and "Walking" in done.stdout and "emergency stop" in done.stderr
    assert sdk.go2.path[-1][0] == pytest.approx(4, abs=0.1) and not sdk.go2.motors[:, 1].any()


def test_a_check_publishes_nothing_and_leaves_the_sport_mode(sdk, qw):
    done = qw("deploy", *ON_GO2, "--check", "--seconds", 0.5)
    assert done.returncode == 0 and "The foot forces span" in done.stdout
    assert not sdk.published and sdk.go2.mode == "normal" and sdk.go2.data.qpos[2] > 0.28


def test_the_writer_damps_by_itself_and_for_good_when_the_loop_stalls(sdk):
    stiff = np.zeros(12), np.full(12, 5.0), np.ones(12), np.zeros(12)
    sdk.go2.mode = ""
    with Go2(Controller("go2-quiet"), LOOPBACK) as go2:
        go2.write(*stiff)
        sdk.sleep(0.09)
        assert (sdk.go2.motors[:, 1] == 5).all()
        sdk.sleep(0.02)
        go2.write(*stiff)
        sdk.sleep(0.02)
        assert not sdk.go2.motors[:, 1].any() and sdk.go2.motors[:, 2].all()
        with pytest.raises(StopError, match="no command for 100 ms"):
            go2.read()


def test_gravity_follows_the_quaternion_and_a_repeated_tick_is_old(sdk):
    turn = Rotation.from_euler("xyz", [0.3, -0.5, 2.0])

    def frozen(state):
        state.imu_state.quaternion, state.tick = np.roll(turn.as_quat(), 1), 7
        return state

    sdk.meddle = frozen
    go2 = Go2(Controller("go2-quiet"), LOOPBACK)
    sdk.sleep(0.1)
    age_s, sensors = go2.read()
    np.testing.assert_allclose(sensors["gravity"], turn.inv().apply([0, 0, -1]))
    assert age_s == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda sdk: setattr(sdk, "rival", True), "another program writes"),
        (lambda sdk: setattr(sdk, "switcher_code", 3102), "does not answer"),
        (lambda sdk: setattr(sdk.go2, "stand_down", lambda: None), "did not lie down"),
        (lambda sdk: setattr(sdk.go2, "release_mode", lambda: None), "keeps its mode 'normal'"),
        (lambda sdk: setattr(sdk, "meddle", lambda state: None), "No Go2 speaks"),
    ],
)
def test_nothing_is_sent_to_a_go2_that_is_not_free(sdk, qw, spoil, said):
    spoil(sdk)
    done = qw("deploy", *WITH_FEET)
    assert done.returncode and said in done.stderr
    assert not sdk.published and not sdk.go2.offences and not list(Path().glob("logs/*"))


def test_a_simulator_needs_no_motion_switcher(sdk, qw):
    sdk.switcher_code, sdk.go2.mode, sdk.go2.tour = 3102, "", [(0.1, {"held": ["Select"]})]
    assert qw("deploy", *WITH_FEET, "--no-sport-mode", "--domain", 1).returncode == 0
    assert sdk.started_with == (1, LOOPBACK) and sdk.go2.commands


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (ON_GO2[:3], "Give --interface"),
        ([*ON_GO2, "--foot-threshold", 1, 2], "one number, or four"),
        (["a1-multigait", *ON_GO2[1:]], "'a1', does not match the Go2"),
        (["aibo-quiet", *ON_GO2[1:]], "'aibo', does not match the Go2"),
        ([*WITH_FEET, "--interface", 'no"such'], "no network interface"),
        (["go2-quiet", "--interface", LOOPBACK], "need --robot go2"),
    ],
)
def test_mistakes_are_refused_before_the_network_is_touched(sdk, refused, arguments, said):
    assert said in refused("deploy", *arguments)
    assert sdk.started_with is None


def test_a_policy_that_feels_its_feet_needs_their_thresholds(sdk, refused, tmp_path):
    assert "--foot-threshold" in refused("deploy", go2_with_switches(tmp_path), *ON_GO2[1:])
    assert sdk.started_with is None


def test_a_go2_model_with_other_signs_zeros_or_motors_is_refused():
    metadata = Controller("go2-quiet").metadata
    require_go2(metadata | {"robot": "my dog"})
    others = {
        "the other way": {"mjcf": metadata["mjcf"].replace('axis="1 0 0"', 'axis="-1 0 0"')},
        "springs": {"mjcf": metadata["mjcf"].replace('axis="1 0 0"', 'axis="1 0 0" stiffness="2"')},
        "another zero": {"joint_limits": np.add(metadata["joint_limits"], 0.3)},
        "stronger": {"torque_limits": [60] * 12},
    }
    for said, changes in others.items():
        with pytest.raises(SetupError, match=said):
            require_go2(metadata | changes)
