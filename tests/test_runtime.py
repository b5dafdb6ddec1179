import sys
from pathlib import Path

import numpy as np
import pytest

from qw_jax.runtime import SHIPPED, Controller, PolicyError

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import deploy
from stand_in import StandIn


def inputs(controller, **changes):
    rng = np.random.default_rng(0)
    usual = {"joint_pos": controller.default_pose + rng.normal(0, 0.05, 12), "joint_vel": rng.normal(0, 1, 12)}
    return usual | {"gravity": [0, 0, -1], "gyro": [0, 0, 0], "contact": [1, 0, 1, 1], "command": [0.1, 0, 0]} | changes


def test_a_robots_own_joint_and_foot_order_is_followed():
    ours, rng = Controller("aibo-quiet"), np.random.default_rng(1)
    joints, feet = rng.permutation(12), np.array([2, 0, 3, 1])
    theirs = Controller("aibo-quiet", np.array(ours.joint_names)[joints], np.array(ours.foot_names)[feet])
    given = inputs(ours)
    shuffled = {name: given[name][joints] for name in ("joint_pos", "joint_vel")} | {
        "contact": np.array(given["contact"])[feet]
    }
    for _ in range(3):
        expected, got = ours.step(**given), theirs.step(**given | shuffled)
        np.testing.assert_equal(got, {name: values[joints] for name, values in expected.items()})
    np.testing.assert_array_equal(theirs.joint_limits, ours.joint_limits[joints])


def test_a_wrong_joint_name_is_named():
    names = Controller("aibo-quiet").joint_names
    with pytest.raises(PolicyError, match="tail"):
        Controller("aibo-quiet", ["tail", *names[1:]])


def test_commands_are_clamped_to_the_trained_range():
    one, other = Controller("aibo-quiet"), Controller("aibo-quiet")
    (_, fastest), (rightmost, _), _ = one.metadata["command_limits"]
    np.testing.assert_equal(
        one.step(**inputs(one, command=[9, -9, 0])), other.step(**inputs(one, command=[fastest, rightmost, 0]))
    )


def test_targets_stay_within_the_joint_limits():
    controller, rng = Controller("aibo-quiet"), np.random.default_rng(0)
    low, high = controller.joint_limits.T
    wild = (inputs(controller, joint_pos=rng.normal(0, 3, 12), joint_vel=rng.normal(0, 50, 12)) for _ in range(200))
    targets = np.array([controller.step(**given)["target"] for given in wild])
    assert controller.fault is None and (targets >= low).all() and (targets <= high).all()
    assert (targets == low).any() or (targets == high).any()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"joint_vel": [0] * 5 + [np.nan] * 7}, "entry 5 of 'joint_vel'"),
        ({"command": [np.inf, 0, 0]}, "'command'"),
        ({"contact": None}, "'contact' is missing"),
        ({"joint_pos": [0] * 11}, "must be 12 numbers"),
        ({"gravity": [0, 0, -9.81]}, "unit vector"),
        ({"contact": [30, 0, 0, 41]}, "threshold"),
        ({"joint_positions": [0] * 12}, "no input 'joint_positions'"),
    ],
)
def test_a_bad_sensor_gives_a_damping_stop_until_reset(changes, said):
    controller = Controller("aibo-quiet")
    first = controller.step(**inputs(controller))
    for given in (inputs(controller, **changes), inputs(controller)):
        drive = controller.step(**given)
        assert not drive["kp"].any() and not drive["torque"].any() and (drive["kd"] > first["kd"]).all()
        assert said in controller.fault
    controller.reset()
    np.testing.assert_equal(controller.step(**inputs(controller)), first)


@pytest.mark.parametrize("damage", ["empty", "cut short", "text", "zeroed weights"])
def test_a_damaged_file_is_refused(damage, tmp_path, refused):
    whole = (SHIPPED / "aibo-quiet.onnx").read_bytes()
    middle = whole.index(b"kernel_2J") + 20_000
    content = {
        "empty": b"",
        "cut short": whole[: len(whole) // 2],
        "text": b"version https://git-lfs.github.com/spec/v1\n",
        "zeroed weights": whole[:middle] + bytes(4096) + whole[middle + 4096 :],
    }[damage]
    (tmp_path / "broken.onnx").write_bytes(content)
    assert "broken.onnx is damaged" in refused("eval", "broken.onnx")


class Watched(StandIn):
    """Remembers the gains and the targets that it was sent, and can fail after some reads."""

    def __init__(self, failure=None):
        self.sent, self.reads, self.failure = [], 0, failure
        super().__init__(Controller("aibo-quiet").metadata["mjcf"])

    def write(self, q, kp, kd, torque):
        self.sent.append((q.copy(), kp))
        super().write(q, kp, kd, torque)

    def read(self):
        self.reads += 1
        age_s, sensors = super().read()
        return self.failure(sensors) if self.failure and self.reads > 200 else (age_s, sensors)


def test_the_example_stands_up_gently_walks_and_stops():
    robot = Watched()
    assert robot.data.qpos[2] < 0.09
    deploy.walk(robot, Controller("aibo-quiet", robot.joint_names, robot.foot_names), [0.1, 0, 0], 5)
    assert np.abs(np.diff([q for q, _ in robot.sent[1:151]], axis=0)).max() < 0.03
    assert robot.data.qpos[0] > 0.35 and not robot.sent[-1][1].any()


def interrupt(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (lambda sensors: (0.2, sensors), "200 ms old"),
        (lambda sensors: (0, sensors | {"gravity": np.array([0.8, 0, -0.6])}), "tilts"),
        (lambda sensors: (0, sensors | {"joint_vel": np.full(12, np.nan)}), "NaN"),
        (lambda sensors: (0, {name: sensors[name] for name in ("joint_pos", "gravity")}), "missing"),
        (interrupt, None),
    ],
)
def test_the_example_ends_in_a_damping_stop_whatever_goes_wrong(failure, said):
    robot = Watched(failure)
    with pytest.raises((deploy.WatchdogError, KeyboardInterrupt), match=said):
        deploy.walk(robot, Controller("aibo-quiet", robot.joint_names, robot.foot_names), [0.1, 0, 0], 5)
    assert robot.reads == 201 and robot.sent[199][1].all() and not any(kp.any() for _, kp in robot.sent[200:300])
