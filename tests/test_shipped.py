"""The shipped policies reach the figures that the docs give for them."""

import json
from functools import cache

import numpy as np
import pytest
from conftest import run_qw

import qw_jax
from qw_jax.evaluation.crossing import crossings
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.jobs import PolicySpec
from qw_jax.evaluation.settings import Conditions
from qw_jax.recipes.multigait import variants
from qw_jax.recipes.multigait.protocol import level
from qw_jax.recipes.policies import open_policy
from qw_jax.recipes.quiet.paper.measurements import walks


@cache
def figures(name):
    done = run_qw("eval", name, "--json", "--runs", 2, "--seed", 7, "--ramp", "false")
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", ["aibo-quiet", "aibo-whisper"])
def test_it_walks_in_real_steps_and_obeys(name):
    walk = figures(name)
    assert walks(walk) and walk["speed_m_s"] == pytest.approx(walk["command_m_s"], rel=0.2)
    for row in walk["commands"].values():
        command, measured = np.array(row["command"]), np.array(row["measured"])
        assert not row["fell"]
        if command.any():
            assert measured @ command > 0.5 * command @ command
        else:
            assert np.abs(measured).max() < 0.002 and row["landings_per_s"] == 0


def test_quiet_beats_the_papers_touchdown_speed_and_the_baseline():
    quiet, baseline = figures("aibo-quiet"), figures("aibo-baseline")
    assert walks(baseline) and baseline["touchdown_m_s"] > 3.4 * quiet["touchdown_m_s"]
    assert quiet["touchdown_m_s"] == pytest.approx(0.098, rel=0.1)  # the paper's is 0.123
    assert all(quiet[name] < baseline[name] for name in ("joint_acceleration_rad_s2", "trunk_acceleration_rad_s2"))


@pytest.mark.parametrize("name", ["aibo-quiet", "aibo-whisper", "aibo-dial"])
def test_it_walks_on_late_noisy_sensors_and_weak_motors(name):
    flawed = Conditions(latency_ms=30, sensor_noise=1, motor_strength=0.85, quiet=1 if name == "aibo-dial" else None)
    walk, _ = Evaluator(open_policy(name), 7, flawed).walk(0.1, runs=4)
    assert walk["speed_m_s"] >= 0.08 and walk["steps_per_s"] >= 1 and not walk["falls"]


def test_whisper_breaks_the_papers_trade_off():
    """Its documented ramp is 16 degrees, where rounding on another CPU could decide."""
    assert figures("aibo-whisper")["touchdown_m_s"] <= 0.06
    evaluator = Evaluator(open_policy("aibo-whisper"))
    assert evaluator.crosses_ramp(15) and not Evaluator(open_policy("aibo-quiet")).crosses_ramp(12)


@pytest.mark.parametrize("name", ["aibo-quiet", "aibo-whisper"])
def test_it_sets_off_from_a_perfectly_symmetric_stand(name, monkeypatch):
    monkeypatch.setattr("qw_jax.evaluation.simulation.START_POSE_RAD", 0.0)
    simulation = Evaluator(open_policy(name)).simulation([0])
    simulation.run(np.zeros(3), 2)
    assert simulation.run(np.array([0.1, 0, 0]), 3).after(1.5).velocity[..., 0].mean() > 0.08


def test_the_a1s_selector_has_its_documented_figures_on_level_ground():
    evaluator = PolicySpec("a1-multigait", 7, Conditions(vary_hardware=True)).evaluator()
    rows = level.by_speed(level.level_runs(evaluator, [0.375, 0.9, 1.5, 2.5], runs=2))
    documented = {"absolute_cot": (0.361, 0.398, 0.524), "positive_cot": (0.230, 0.241, 0.316)}
    for name, values in documented.items():
        assert [row[name] for row in rows[:3]] == pytest.approx(values, rel=0.1), name
    assert all(row["held"] and row["contact_agreement"] >= 0.8 for row in rows)
    assert all(row["rmse_m_s"] < 0.1 for row in rows[:3]) and rows[3]["rmse_m_s"] == pytest.approx(0.132, rel=0.15)


def test_the_a1s_selector_owes_its_cost_to_its_weights_and_crosses_edges(tmp_path):
    (zeroed := tmp_path / "zeroed.onnx").write_bytes(variants.zeroed(open_policy("a1-multigait")))
    ours, theirs = (PolicySpec(source, seed=7).evaluator() for source in ("a1-multigait", zeroed))
    costs = [level.level_runs(evaluator, [1.25], runs=1)[0]["absolute_cot"] for evaluator in (ours, theirs)]
    assert costs[0] < 0.9 * costs[1]
    tries = [each for terrain in ("platforms", "gaps") for each in crossings(ours, terrain, range(4), 1.0)]
    assert sum(each["outcome"] == "crossed" for each in tries) >= 6


@pytest.mark.parametrize(("name", "gaits"), [("a1-springs", 1), ("lite3-multigait", 2)])
def test_it_goes_through_its_gaits_and_back_and_then_stands(name, gaits):
    simulation = PolicySpec(name, seed=7).evaluator().simulation([0])
    trace = simulation.run(lambda now: np.array([[np.interp(now.time_s, [1, 6, 7, 12], [0, 2.5, 2.5, 0]), 0, 0]]), 14)
    assert not trace.fell.any() and (trace.outputs["gait"][1000:12000].max(axis=0) == 1).sum() >= gaits
    assert trace.after(13.5).contact.all() and np.abs(trace.after(13.5).velocity).max() < 0.05


def test_the_lite3_stays_up_where_it_changes_gait_at_speed():
    evaluator = PolicySpec("lite3-multigait", 7, Conditions(vary_hardware=True)).evaluator()
    assert not any(run["fell"] for run in level.level_runs(evaluator, [1.75, 2.0], runs=4))


def test_go2_home_is_quiet_on_a_floor_and_sturdy_on_stairs_and_in_a_shove():
    """It is documented to stay up after 92 shoves in 100, so ten tries may well have two or three falls."""
    parts = ["shove", "sill", "stairs_up", "stairs_down"]
    field = qw_jax.evaluate("go2-home", seed=7, only=parts)
    assert field["verdict"]["passed"] and field["success_shove"] >= 0.7
    assert min(field[f"success_{part}"] for part in parts[1:]) >= 0.9
    for part in parts[1:]:
        row = field["field"][part][part]
        assert row["dial_before"] > 0.95 and row["dial_on"] < 0.6 and row["dial_after"] > 0.9
    assert field["field"]["shove"]["shove"]["lowest_dial"] == 0
    quiet, sturdy = (
        Evaluator(open_policy("go2-home"), 7, Conditions(latency_ms=20, sensor_noise=1, quiet=dial)).walk(0.5, 1)[0]
        for dial in (None, 0)
    )
    assert quiet["speed_m_s"] == pytest.approx(0.5, rel=0.1) and quiet["steps_per_s"] > 1.2
    assert quiet["touchdown_m_s"] == pytest.approx(0.44, rel=0.15) and sturdy["touchdown_m_s"] > 0.7


def test_the_trim_does_not_push_a_gait_past_its_top_speed(tmp_path):
    (file := tmp_path / "trot.onnx").write_bytes(variants.single_gait(open_policy("a1-multigait"), "trot"))
    simulation = PolicySpec(file, conditions=Conditions(frequency=1.2)).evaluator().simulation([0, 0])
    at_top, beyond = simulation.run(np.outer([1.08 * 1.2, 2.5], [1, 0, 0]), 8).after(5).velocity[..., 0].mean(axis=0)
    assert beyond == pytest.approx(at_top, rel=0.03) and at_top > 0.9


def test_the_a1_sidesteps_and_turns_as_told_from_a_stand():
    commands = np.array([[0, 0.5, 0], [0, -0.5, 0], [0, 0, 0.5], [0, 0, -0.5]] * 3)
    evaluator = PolicySpec("a1-multigait", 7, Conditions(vary_hardware=True)).evaluator()
    trace = evaluator.simulation(range(len(commands))).run(commands, 7)
    shares = (trace.after(3).velocity.mean(axis=0) * commands).sum(axis=1) / 0.5**2
    assert not trace.fell.any() and shares == pytest.approx(1, abs=0.1)
