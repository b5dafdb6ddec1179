"""The runtime's interface, its guards and its torque limit."""

import logging

import numpy as np
import pytest
from switches import go2_with_switches

from qw_jax.runtime import DRIVE, Controller, PolicyError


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


def asked_nm(drive, given):
    target, kp, kd, torque = (drive[name].astype(float) for name in DRIVE)
    return kp * (target - given["joint_pos"]) - kd * given["joint_vel"] + torque


def is_stop(drive):
    return not drive["kp"].any() and not drive["torque"].any() and (drive["kd"] > 0).all()


@pytest.mark.parametrize("name", ["aibo-quiet", "go2-quiet"])
def test_targets_and_torques_stay_within_the_limits_in_any_state(name):
    order = Controller(name).joint_names[::-1]
    controller, rng = Controller(name, order, hanging=True), np.random.default_rng(0)
    (low, high), targets, shares = controller.joint_limits.T, [], []
    for _ in range(200):
        given = inputs(controller, joint_pos=rng.uniform(low, high), joint_vel=rng.uniform(-45, 45, 12))
        targets.append((drive := controller.step(**given))["target"])
        shares.append(np.abs(asked_nm(drive, given)) / controller.torque_limits)
    assert controller.fault is None and (targets >= low).all() and (targets <= high).all()
    assert (targets == low).any() or (targets == high).any()
    assert 0.99 < np.max(shares) <= 1
    stop = controller.step(**given | {"gravity": None})
    assert is_stop(stop) and 0.99 < np.max(np.abs(asked_nm(stop, given)) / controller.torque_limits) <= 1


def test_limiting_weakens_only_the_joints_that_ask_too_much():
    controller = Controller("go2-quiet")
    state = {"joint_pos": np.zeros(12), "joint_vel": np.zeros(12)}
    drive = {"target": [1.0, -1.0, -1.0, 0.1] + [0] * 8, "kp": [60] * 12, "kd": [5] * 12, "torque": [0] * 12}
    limited = controller.limited(drive, **state)
    np.testing.assert_allclose(
        asked_nm(limited | {"target": np.array(drive["target"])}, state)[:4], [23.7, -23.7, -45.43, 6], 1e-3
    )
    assert limited["target"] == drive["target"] and (limited["kp"][3:] == 60).all() and (limited["kd"][3:] == 5).all()
    blind = controller.limited(drive, [np.nan] + [0] * 11, [np.nan] + [0] * 11)
    assert (blind["kp"][0], blind["kd"][0]) == (0, 5) and np.array_equal(blind["kp"][1:], limited["kp"][1:])


BAD_READINGS = [
    ({"joint_vel": [0] * 5 + [np.nan] * 7}, "'joint_vel' is NaN or infinite at FL_calf"),
    ({"command": [np.inf, 0, 0]}, "'command'"),
    ({"gyro": [1e300, 0, 0]}, "'gyro'"),
    ({"gravity": [0, 0, -9.81]}, "unit vector"),
    ({"gravity": [0, 0, 1]}, "on its back"),
    ({"gravity": [0.966, 0, -0.259]}, "tilts 75 degrees"),
    ({"contact": [30, 0, 0, 41]}, "threshold"),
    ({"joint_pos": [0, 50, -100] * 4}, "not degrees"),
    ({"joint_pos": [0, -0.9, 1.8] * 4}, "signs"),
    ({"joint_vel": [0, 120, 0] * 4}, "deg/s"),
    ({"gyro": [0, 30, 0]}, "deg/s"),
]


@pytest.fixture(scope="module")
def go2_file(tmp_path_factory):
    return go2_with_switches(tmp_path_factory.mktemp("go2"))


@pytest.fixture(scope="module")
def _go2(go2_file):
    return Controller(go2_file)


@pytest.fixture
def go2(_go2):
    _go2.reset()
    return _go2


@pytest.mark.parametrize(("changes", "said"), BAD_READINGS)
def test_a_bad_first_reading_gives_a_damping_stop_until_reset(go2, changes, said):
    first = go2.step(**inputs(go2))
    go2.reset()
    for given in (inputs(go2, **changes), inputs(go2)):
        drive = go2.step(**given)
        assert is_stop(drive) and (drive["kd"] > first["kd"]).all() and said in go2.fault
    go2.reset()
    np.testing.assert_equal(go2.step(**inputs(go2)), first)


@pytest.mark.parametrize(("changes", "said"), BAD_READINGS)
def test_a_glitch_is_ridden_out_unless_it_comes_again_soon(go2, changes, said, caplog):
    good, bad = inputs(go2), inputs(go2, **changes)
    expected = [go2.step(**good) for _ in range(23)]
    go2.reset()
    with caplog.at_level(logging.WARNING):
        np.testing.assert_equal([go2.step(**bad if i in (1, 20) else good) for i in range(23)], expected)
    assert go2.fault is None and caplog.text.count(said) == 2
    assert is_stop(go2.step(**bad)) and said in go2.fault


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"contact": None}, "'contact' is missing"),
        ({"joint_pos": [0] * 11}, "must be 12 numbers"),
        ({"gyro": "fast"}, "must be 3 numbers"),
        ({"joint_vel": np.zeros((3, 4))}, "shape (3, 4)"),
        ({"joint_positions": [0] * 12}, "no input 'joint_positions'"),
    ],
)
def test_a_mistake_in_the_call_stops_at_once(go2, changes, said):
    go2.step(**inputs(go2))
    assert is_stop(go2.step(**inputs(go2, **changes))) and said in go2.fault


@pytest.mark.parametrize("shape", [(4, 3), (1, 12), (12, 1)])
def test_shapes_with_only_one_reading_are_taken(go2, shape):
    given = inputs(go2)
    expected = go2.step(**given)
    go2.reset()
    np.testing.assert_equal(go2.step(**given | {"joint_pos": given["joint_pos"].reshape(shape)}), expected)


def test_the_tilt_limit_can_be_tightened():
    controller = Controller("aibo-quiet", max_tilt_deg=30)
    assert is_stop(controller.step(**inputs(controller, gravity=[0.6, 0, -0.8]))) and "37 degrees" in controller.fault


@pytest.mark.parametrize(
    ("switches", "swing_rad", "command", "hanging", "stops"),
    [
        (lambda t: [1, 1, 1, 1], 0.06, 0.5, False, True),
        (lambda t: [0, 0, 0, 0], 0.0, 0.5, False, True),
        (lambda t: [t > 0.3, 1, 1, 1], 0.3, 0.5, False, True),
        (lambda t: [0, 0, 0, 0], 0.3, 0.5, True, False),
        (lambda t: [1, 1, 1, 1], 0.3, 0.0, False, False),
        (lambda t: [1, 1, 1, 1], 0.02, 0.5, False, False),
        (lambda t: [t % 0.6 > 0.3, 1, 1, 1], 0.3, 0.5, False, False),
    ],
    ids=["stuck on", "stuck off", "they die later", "on a strap", "pushed at a stand", "not stepping", "alive"],
)
def test_switches_must_change_while_the_robot_steps(go2_file, switches, swing_rad, command, hanging, stops):
    controller = Controller(go2_file, hanging=hanging)
    for t in np.arange(210) / controller.rate_hz:
        pose = controller.default_pose + swing_rad * np.sin(10 * t)
        controller.step(**inputs(controller, joint_pos=pose, contact=switches(t), command=[command, 0, 0]))
    assert "'contact' stayed at" in controller.fault if stops else controller.fault is None


@pytest.mark.parametrize("stuck", [[0] * 4, [1] * 4, None])
def test_go2_quiet_takes_switches_in_any_state_and_ignores_them(stuck):
    controller, other = Controller("go2-quiet"), Controller("go2-quiet")
    for t in np.arange(210) / controller.rate_hz:
        given = inputs(controller, joint_pos=controller.default_pose + 0.3 * np.sin(10 * t), command=[0.5, 0, 0])
        np.testing.assert_equal(controller.step(**given | {"contact": stuck}), other.step(**given))
    assert controller.fault is None


def test_unknown_cells_of_the_map_take_their_neighbours_height():
    controller = Controller("a1-dial")
    x = np.array(controller.metadata["height_grid"])[:, 0]

    def targets(heights):
        controller.reset()
        drives = [controller.step(**inputs(controller, heights=heights))["target"] for _ in range(5)]
        assert controller.fault is None
        return np.array(drives)

    step = 3.0 + 0.05 * (x > 0.4)
    assert np.abs(targets(step) - targets(None)).max() > 1e-3
    np.testing.assert_equal(targets(np.where((x < 0) | (x > 0.7), np.nan, step)), targets(step))
    np.testing.assert_equal(targets(np.full(63, np.inf)), targets(None))


@pytest.mark.parametrize(("name", "most_rad_s"), [("go2-quiet", 2 * 30.1), ("aibo-quiet", 50)])
def test_the_speed_guard_follows_the_robots_motors(name, most_rad_s):
    controller = Controller(name)
    for speed, stops in ((most_rad_s - 1, False), (most_rad_s + 1, True)):
        controller.reset()
        assert is_stop(controller.step(**inputs(controller, joint_vel=[speed] * 12))) == stops
