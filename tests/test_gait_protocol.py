"""The terrains against ray casts, and the gaits protocol on traces and scripted controllers with known answers."""

import numpy as np
import pytest
from glfw import KEY_ENTER, KEY_EQUAL, KEY_MINUS
from rays import cast

from qw_jax.evaluation import arena, crossing
from qw_jax.evaluation.evaluator import Driven, Evaluator
from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.settings import Conditions
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.multigait.mpc.spec import MpcSpec
from qw_jax.recipes.multigait.protocol import level, transitions
from qw_jax.report.viewer import dialled
from qw_jax.robots.robot import load_robot
from qw_jax.terrain.level import LEVEL
from qw_jax.terrain.names import LAID_OUT
from qw_jax.terrain.protocol.layout import COURSE_END_M, COURSE_START_M

A1 = load_robot("a1")
ALONG_M = np.arange(0.0005, 6.2, 0.002)


def course(name, number=0):
    return LAID_OUT[name](seed=(0, number))


@pytest.mark.parametrize("name", LAID_OUT)
def test_the_height_map_is_the_ground_that_mujoco_has(name):
    x, y = np.random.default_rng(0).uniform([-1, -2], [19 if name == "mixed" else 7, 2], (400, 2)).T
    np.testing.assert_allclose(course(name).height(x, y), cast(course(name), x, y), atol=1e-4)


def test_the_terrains_have_their_sizes():
    x, y = (grid.ravel() for grid in np.meshgrid(np.linspace(0.601, 5.601, 51), np.linspace(-0.4995, 0.5005, 11)))
    assert np.ptp(cast(course("fractal"), x, y)) == pytest.approx(0.08, abs=0.001)
    degrees = np.degrees(np.arctan(np.diff(cast(course("slope"), ALONG_M, 0)) / 0.002))
    assert [0.002 * np.isclose(degrees, angle).sum() for angle in (15, -15)] == pytest.approx([2, 2], abs=0.01)
    platforms = cast(course("platforms"), ALONG_M, 0.13).round(6)
    assert set(platforms) == {0, 0.06} and 0.002 * np.count_nonzero(platforms) == pytest.approx(2.5, abs=0.01)
    gaps = cast(course("gaps"), ALONG_M, 0).round(6)
    assert set(gaps) == {0, -0.1} and COURSE_END_M - COURSE_START_M == 5
    np.testing.assert_allclose(np.diff(ALONG_M[1:][np.diff(gaps) != 0])[::2], [0.08] * 7, atol=0.0021)


def test_our_own_courses_have_their_sizes():
    tops = np.unique(cast(course("scattered"), ALONG_M, 0.13).round(6))
    assert tops[0] == 0 and len(tops) == 6 and tops[1] >= 0.02 and tops[-1] <= 0.05
    mixed, along_m = course("mixed"), np.arange(0.605, 18.6, 0.01)
    heights = mixed.height(along_m, 0 * along_m + 0.13).reshape(-1, 100)  # by the metre
    assert not heights[np.arange(18) % 5 < 3].any() and {-0.1, 0.06} < set(heights.ravel().round(6))
    speeds = np.array([mixed.speed_m_s(x) for x in along_m])
    assert len(set(speeds)) == 7 and speeds[heights.ravel() != 0].max() <= 1.5


@pytest.mark.parametrize("name", ["fractal", "platforms", "gaps"])
def test_each_try_has_ground_of_its_own_and_keeps_it(name):
    first, again, second = (course(name, number).height(ALONG_M, 0 * ALONG_M + 0.13) for number in (0, 0, 1))
    assert (first == again).all() and (first != second).any()


class Stander:
    """Holds the default pose, and notes what it is given. It claims to trot above 1 m/s."""

    rate_hz = 50

    def __init__(self, inputs=("command",), kp=80.0):
        self.inputs, self.kp, self.heard = inputs, kp, []
        self.metadata = {"height_grid": [[0, 0], [0.2, 0], [0, 0.2]], "gait_names": ["walk", "trot"]}

    def reset(self):
        pass

    def step(self, **inputs):
        self.heard.append({name: value.copy() for name, value in inputs.items()})
        drive = {
            "target": A1.anatomy.default_pose,
            "kp": np.full(12, self.kp),
            "kd": np.ones(12),
            "torque": np.zeros(12),
        }
        trots = int(inputs["command"][0] > 1) if "command" in inputs else 0
        return drive | {"gait": np.eye(2)[trots], "swing": np.array([1, 0, 0, 0]), "stride_hz": np.array([2.0])}


def test_a_ball_of_2_kg_hits_the_trunk_at_4_m_s_every_2_s():
    simulation = Simulation(A1, Stander(), course("projectiles"), [0], HardwareModel())
    trace = simulation.run(np.zeros(3), 4.4)
    apart_m = np.linalg.norm(trace.qpos[:, 0, -7:-4] - trace.qpos[:, 0, :3], axis=-1)
    assert simulation.model.body_mass[-1] == 2 and apart_m[:2000].min() > 10
    for thrown in (2000, 4000):
        start, velocity = trace.qpos[thrown, 0, -7:-4], trace.qvel[thrown, 0, -6:-3]
        flight_s = np.linalg.norm((trace.qpos[thrown, 0, :3] - start)[:2]) / 4
        end = start + velocity * flight_s - [0, 0, 9.81 * flight_s**2 / 2]
        assert np.hypot(*velocity[:2]) == pytest.approx(4) and flight_s > 0.15
        np.testing.assert_allclose(end, trace.qpos[thrown, 0, :3], atol=0.005)
        assert np.abs(trace.qvel[thrown : thrown + 300, 0, :2]).max() > 0.1  # it hit, if only a glancing blow


@pytest.mark.parametrize("height_map", [True, False])
def test_the_height_grid_turns_with_the_trunk(height_map):
    stander = Stander(["heights"])
    simulation = Simulation(A1, stander, course("slope"), [0], HardwareModel(), height_map=height_map)
    simulation.qpos[0, :7] = (
        1.5,
        0,
        2,
        np.sqrt(0.5),
        0,
        0,
        np.sqrt(0.5),
    )  # in the air, with the slope's top to its right
    simulation.run(np.zeros(3), 0.04)
    heights = stander.heard[1]["heights"]
    np.testing.assert_allclose(heights - heights[0], [0, 0, -0.2 * np.tan(np.radians(15)) * height_map], atol=1e-3)


def test_a_controller_gets_what_it_lists_and_the_trace_what_it_did():
    stander = Stander(["command", "frequency", "quiet", "trunk_velocity"])
    simulation = Simulation(A1, stander, LEVEL, [0, 1], HardwareModel(), frequency=[1.2, 2.4])
    simulation.run(np.zeros(3), 0.02)
    simulation.quiet[1] = 0.5
    trace = simulation.run(lambda now: np.array([20 * now.time_s, 0, 0]), 0.06)
    assert all(list(heard) == stander.inputs for heard in stander.heard)
    knobs = [(heard["frequency"][0], heard["quiet"][0]) for heard in stander.heard[:4]]
    assert knobs == [(1.2, -1), (2.4, -1), (1.2, -1), (2.4, 0.5)]
    np.testing.assert_allclose(stander.heard[-1]["trunk_velocity"][:2], trace.velocity[40, 1, :2], atol=1e-6)
    assert list(trace.outputs["gait"][:, 0, 1]) == [0] * 40 + [1] * 20
    spring = 80 * (A1.anatomy.default_pose - trace.qpos[..., 7:])
    np.testing.assert_allclose(trace.torque_nm, spring - trace.qvel[..., 6:], atol=1e-4)


def made_trace(x_m=0.0, z_m=0.27, grounds=()):
    """One second at 1 ± 0.1 m/s. One motor gives 6 W, another takes back 2 W, and a third swaps 3π W at its peak."""
    wave = np.sin(2 * np.pi * np.arange(1000)[:, None] / 500)
    qpos, qvel, torque = np.zeros((1000, 1, 19)), np.zeros((1000, 1, 18)), np.zeros((1000, 1, 12))
    qpos[..., 2:4], qvel[..., 0], qvel[..., 6:9] = (z_m, 1), 1 + 0.1 * wave, 2
    torque[..., :2], torque[..., 2] = (3, -1), 1.5 * np.pi * wave
    feet = np.zeros((1000, 1, 4, arena.FOOT_SENSORS))
    feet[:600, ..., arena.TOUCHING], feet[..., arena.POSITION][..., 0] = 1, x_m
    sensors = np.concatenate([feet.reshape(1000, 1, -1), np.zeros((1000, 1, 1))], axis=-1)
    swing = np.broadcast_to(np.arange(1000)[:, None, None] >= 500, (1000, 1, 4))
    return Trace(A1, 20, qpos, qvel, sensors, torque * 0, torque, {"swing": swing}, grounds)


def test_tracking_costs_and_contacts_in_closed_form():
    measured, weight_n = level.measure_level(made_trace(), np.array([1.2])), 13.741 * 9.81
    offset, peak = 4, 3 * np.pi
    mean_size = 2 / np.pi * (np.sqrt(peak**2 - offset**2) + offset * np.arcsin(offset / peak))  # of offset + peak sin
    assert measured["cot"] == pytest.approx(mean_size / weight_n, rel=1e-3)
    assert measured["positive_cot"] == pytest.approx((6 + 3) / weight_n, rel=1e-3)
    assert measured["absolute_cot"] == pytest.approx((6 + 2 + 6) / weight_n, rel=1e-3)
    assert measured["rmse_m_s"] == pytest.approx(np.sqrt(0.2**2 + 0.1**2 / 2))
    assert measured["contact_agreement"] == pytest.approx(0.9)


def test_a_fall_is_judged_from_the_ground_under_the_feet():
    top_m = 2 * np.tan(np.radians(15))
    assert made_trace(3.1, top_m + 0.1, [course("slope")]).fell[0]
    assert not made_trace(3.1, top_m + 0.25, [course("slope")]).fell[0]


def test_only_held_speeds_count_towards_the_average_cost():
    def run(command, speed, cot, agreement=0.9, fell=False):
        figures = {"speed_m_s": speed, "cot": cot, "contact_agreement": agreement}
        return dict.fromkeys(level.MEANS, 1) | figures | {"command_m_s": command, "fell": fell, "gait": None}

    runs = [run(0.25, 0.205, 0.1), run(0.5, 0.44, 9), run(0.75, 0.7, 0.2), run(0.9, 0.9, 9), run(1.0, 1.09, 0.6)]
    rows = level.by_speed([*runs, run(1.25, 1.25, 0.3, agreement=0.7), run(1.5, 1.5, 9), run(1.5, 1.5, 9, fell=True)])
    assert level.held_speeds(rows) == [0.25, 0.75, 1.0, 1.25]
    assert level.average_costs(rows, level.held_speeds(rows)) == pytest.approx([0.3])
    assert level.feasible_range(rows) == [0.75, 1.0]


@pytest.mark.parametrize("blend_steps", [1, 20])
def test_a_switch_is_compared_with_the_steady_new_gait_at_its_command(blend_steps):
    step = np.arange(400)
    new = np.clip((step - 99) / blend_steps, 0, 1)
    command, peak = np.where(step < 260, 1.0, 1.5), np.select([step < 100, step == 101, step < 260], [30, 12, 8], 20.0)
    series = transitions.Series(command, np.column_stack([1 - new, new]), peak, np.full(400, 5.0))
    (switch,) = transitions.find_switches(series, 50, 0)
    assert switch == {"command_m_s": 1, "from": 0, "to": 1, "joint_velocity_ratio": 1.5, "power_ratio": 1}
    (unsettled,) = transitions.find_switches(transitions.Series._make(x[:180] for x in series), 50, 0)
    assert unsettled["joint_velocity_ratio"] is None


def test_the_ramp_waits_three_seconds_at_each_switch():
    stander = Stander()
    (record,) = transitions.transition_runs(Evaluator(Driven(A1, stander), top_m_s=1.25), [0])
    assert [(switch["from"], switch["to"]) for switch in record["switches"]] == [("walk", "trot"), ("trot", "walk")]
    commands = np.array([heard["command"][0] for heard in stander.heard])
    assert np.isclose(commands, 1, atol=0.006).sum() / 50 == pytest.approx(6, abs=0.15)
    assert commands.max() == pytest.approx(1.25, abs=0.01) and commands[-1] == 0.25


def test_each_run_keeps_hardware_of_its_own_but_for_what_is_given():
    evaluator = Evaluator(Driven(A1, Stander()), conditions=Conditions(vary_hardware=True, motor_strength=0.5))
    first, second, again = evaluator.simulation([0, 1, 0]).hardware
    assert first == again and first.motor_strength == second.motor_strength == 0.5
    assert first.latency_ms != second.latency_ms and first.sensor_noise != second.sensor_noise


def test_a_try_ends_as_soon_as_it_is_decided():
    (stuck,), (fallen,) = (crossing.crossings(Evaluator(Driven(A1, Stander(kp=kp))), "gaps", [0]) for kp in (80, 0))
    assert (stuck["outcome"], fallen["outcome"]) == ("stuck", "fell")
    assert stuck["seconds"] == pytest.approx(6, abs=0.21) and fallen["seconds"] < 2


def test_a_trotting_robot_is_steered_over_the_whole_course():
    (record,) = crossing.crossings(MpcSpec("a1").evaluator(), None, [0], 1.2)
    assert record["outcome"] == "crossed" and 5.05 < record["reached_m"] < 5.7
    assert record["gait_shares"] == pytest.approx({"trot": 1})
    (steady,) = level.level_runs(MpcSpec("a1").evaluator(), [1.2], runs=1)
    assert record["absolute_cot"] == pytest.approx(steady["absolute_cot"], rel=0.15)


def test_keys_turn_the_dial_from_where_it_is():
    assert dialled(-1, KEY_MINUS, 0.9) == pytest.approx(0.65) and dialled(0.9, KEY_EQUAL, 0.2) == 1
    assert dialled(0.5, KEY_ENTER, 0.5) == -1 and dialled(0.5, ord("Q"), 0.5) == 0.5


@pytest.mark.parametrize("flag", ["--frequency", "--quiet"])
def test_an_input_that_the_policy_lacks_is_refused(refused, flag):
    assert flag in refused("eval", "aibo-quiet", flag, 1)
