"""The field test, its terrains and hardware, and other models of a policy's robot."""

import json
from dataclasses import replace
from pathlib import Path

import av
import mujoco
import numpy as np
import pytest

import qw_jax
from qw_jax.errors import InputError
from qw_jax.evaluation import arena
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.obstacles import evenly, obstacle_tries
from qw_jax.evaluation.settings import Conditions
from qw_jax.evaluation.simulation import Simulation
from qw_jax.recipes.home.protocol import walks
from qw_jax.recipes.home.protocol.shove import shove
from qw_jax.recipes.policies import open_policy
from qw_jax.robots.robot import load_robot
from qw_jax.terrain.level import LEVEL
from qw_jax.terrain.protocol.house import HOUSE, OBSTACLES, Carpet, Steps

GO2 = load_robot("go2")
FORWARD = np.array([0.1, 0, 0])


def test_runs_with_their_own_hardware_go_as_they_would_alone():
    hardware = [
        HardwareModel(latency_ms=7, sensor_noise=1),
        HardwareModel(latency_ms=30, motor_strength=0.8, chatter=0.1),
        HardwareModel(payload_kg=0.4, stuck_switches="on"),
    ]
    evaluator = Evaluator(open_policy("aibo-quiet"))
    together = evaluator.simulation([0, 0, 0], hardware=hardware).run(FORWARD, 0.3).qpos[-1]
    alone = [evaluator.simulation([0], hardware=each).run(FORWARD, 0.3).qpos[-1, 0] for each in hardware]
    np.testing.assert_allclose(together, alone, atol=1e-3)
    assert np.abs(together - np.roll(together, 1, axis=0)).max(axis=1).min() > 0.01


class Stander:
    rate_hz, inputs, metadata = 50, (), None

    def reset(self):
        pass

    def step(self):
        return {"target": GO2.anatomy.default_pose, "kp": np.full(12, 80), "kd": np.full(12, 2), "torque": np.zeros(12)}


def test_a_payload_loads_the_feet_and_carpet_gives_under_them():
    floor, carpet = (
        Simulation(GO2, Stander(), ground, [0, 0], [HardwareModel(), HardwareModel(payload_kg=3)]).run(FORWARD, 1.5)
        for ground in (LEVEL, Carpet())
    )
    assert floor.load_n[-1].sum(axis=1) == pytest.approx([GO2.weight_n, GO2.weight_n + 3 * 9.81], rel=0.02)
    assert 0.004 < (floor.foot_height_m - carpet.foot_height_m)[-1, 0].mean() < 0.01


@pytest.mark.parametrize("name", [*HOUSE, "high_stairs_down"])
def test_steps_are_solid_and_as_high_as_they_say(name):
    steps = (HOUSE | OBSTACLES)[name]
    model = arena.arena(GO2, steps)
    mujoco.mj_forward(model, data := mujoco.MjData(model))

    def ray(start, direction):
        return mujoco.mj_ray(model, data, np.array(start, float), np.array(direction, float), None, 1, -1, None)

    x = np.linspace(-1, 6, 200)
    tops = [2 - ray([at, 1, 2], [0, 0, -1]) for at in x]
    assert tops == pytest.approx(steps.height(x, x))
    assert max(tops) == pytest.approx({"sill": 0.05, "step": 0.12, "stairs": 0.6, "high_stairs_down": 0.85}[name])
    assert ray([9, 1, 0.01], [-1, 0, 0]) == pytest.approx(9 - steps.edges_m[-1])


def test_terrains_are_scaled_to_the_robot():
    risers = [Evaluator(open_policy(name)).course("stairs").riser_m for name in ("a1-eg", "aibo-quiet")]
    assert risers == pytest.approx([0.12, 0.12 * 0.137 / 0.426])


def test_ten_tries_leave_no_wide_gap():
    for seed, stream in np.ndindex(3, 2):
        shares = np.sort(evenly(range(10), seed, stream))
        assert np.diff(shares, append=shares[0] + 1).max() < 0.2


def test_a_low_edge_is_crossed_and_a_wall_is_not():
    evaluator = Evaluator(open_policy("aibo-dial"))
    (low,), (wall,) = (obstacle_tries(evaluator, Steps((0.2,), (0, top)), [0]) for top in (0.001, 0.05))
    assert low["outcome"] == "crossed" and low["seconds"] == pytest.approx((0.2 + low["reached_m"]) / 0.1, rel=0.4)
    assert low["dial_after"] > 0.9
    assert wall["outcome"] in ("stuck", "fell") and wall["reached_m"] < 0 and wall["dial_after"] is None


def test_a_shove_changes_the_trunks_velocity_once(monkeypatch):
    traces, run = [], Simulation.run
    monkeypatch.setattr(Simulation, "run", lambda *given: traces.append(run(*given)) or traces[-1])
    records = shove(Evaluator(open_policy("a1-dial")), range(3), 0.5)
    jumps = np.diff(traces[0].qvel[..., :2], axis=0) @ [1, 1j]
    (moments, runs) = np.nonzero(np.abs(jumps) > 1)
    assert sorted(runs) == [0, 1, 2] and len(set(moments)) == 3
    assert np.abs(jumps[moments, runs]) == pytest.approx(1.5, abs=0.05) and abs(jumps[moments, runs].mean()) < 0.75
    assert [record["fell"] for record in records] == traces[0].fell.tolist()


def test_the_guard_stops_a_robot_whose_switches_are_stuck():
    records = walks.switches(Evaluator(open_policy("aibo-whisper")), [0], 0.1)
    assert {record["row"]: record["stopped"] for record in records} == {
        "stuck on": True,
        "stuck off": True,
        "stuck on, no guard": False,
        "stuck off, no guard": False,
    }
    assert walks.switches(Evaluator(open_policy("aibo-no-switches")), [0], 0.1) == []


def test_the_field_test_has_its_own_defaults_and_runs_the_parts_that_are_named(qw, tmp_path):
    parts = "--protocol", "field", "--only", "commands", "switches", "--runs", 1
    done = qw("compare", "aibo-quiet", *parts, "--sensor-noise", 0.5, "--json", "--out", tmp_path / "both.html")
    (figures,) = json.loads(done.stdout)["aibo-quiet"]["seeds"]
    assert (figures["settings"]["latency_ms"], figures["settings"]["sensor_noise"]) == (20, 0.5)
    assert list(figures["field"]) == ["commands", "switches"] and "touchdown_m_s" not in figures
    conditions = Conditions(latency_ms=20, sensor_noise=0.5)
    trace = Evaluator(open_policy("aibo-quiet"), 0, conditions).simulation([0]).run(-FORWARD, 7).after(3)
    made_m_s = -trace.velocity[..., 0].mean()
    assert figures["field"]["commands"]["backward"]["share"] == pytest.approx(made_m_s / 0.1, abs=0.15)
    assert figures["worst_command_share"] == min(row["share"] for row in figures["field"]["commands"].values())
    assert "worst command" in (tmp_path / "both.html").read_text()


def test_parts_that_do_not_exist_are_refused(refused):
    assert "stairs_up" in refused("eval", "aibo-quiet", "--protocol", "field", "--only", "stair_up")
    assert "--protocol field" in refused("eval", "aibo-quiet", "--only", "level")


def model_file(folder, policy, *changes):
    xml = policy.robot.xml
    for old, new in changes:
        assert old in xml
        xml = xml.replace(old, new)
    (file := Path(folder) / "other.xml").write_text(xml)
    return str(file)


def test_another_model_is_matched_by_leg_and_starts_in_the_policys_pose(tmp_path):
    policy = open_policy("a1-dial")
    file = model_file(tmp_path, policy, ("FR_", "ZZ_"), ("0.9 -1.8", "0.7 -1.4"))
    other = policy.on_model(file)
    assert other.robot.anatomy.joint_names[0] == "ZZ_hip_joint"
    assert other.robot.standing_height_m == pytest.approx(policy.robot.standing_height_m, abs=0.002)
    own, theirs = (Evaluator(each).simulation([0]).run(5 * FORWARD, 1).qpos[-1] for each in (policy, other))
    np.testing.assert_allclose(theirs, own, atol=0.03)


def test_the_other_model_is_the_one_that_is_judged_and_named(qw, tmp_path):
    file = model_file(tmp_path, open_policy("go2-quiet"), ("-45.43 45.43", "-2 2"))
    done = qw("eval", "go2-quiet", "--protocol", "field", "--only", "payload", "--runs", 1, "--robot", file)
    assert "1 fell" in done.stdout and "FAILS" in done.stdout and f"The model is {file}." in done.stdout


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("-0.213", "-0.3"), "legs are 0.600 m long"),
        (('mass="6.921"', 'mass="20"'), "weighs"),
        (('axis="1 0 0"', 'axis="-1 0 0"'), "FR_hip_joint turns the other way"),
        (('range="-1.0472 1.0472"', 'range="-0.2 0.2"'), "FR_hip_joint moves from -0.20"),
        (("0.1934", "0.3"), "a foot stands 107 mm away"),
    ],
)
def test_a_model_of_another_robot_is_refused(change, words, tmp_path):
    policy = replace(open_policy("go2-quiet"), other_robot=GO2)
    with pytest.raises(InputError, match=words):
        policy.on_model(model_file(tmp_path, policy, change))


def test_a_video_shows_where_the_dial_is(tmp_path):
    def knob_column(quiet):
        file = qw_jax.video(
            "aibo-dial", tmp_path / f"{quiet}.mp4", terrain="stairs", quiet=quiet, seconds=0.1, width=192
        )
        with av.open(file) as container:
            return next(container.decode(video=0)).to_ndarray(format="gray")[6:9, :57].mean(axis=0).argmin()

    assert knob_column(0) < 12 and knob_column(1) > 45
