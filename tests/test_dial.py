import jax.numpy as jnp
import numpy as np
import pytest

from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.settings import Conditions, EvalSettings
from qw_jax.recipes.policies import open_policy
from qw_jax.recipes.quiet.paper.figures import level_against_ramp
from qw_jax.recipes.quiet.paper.measurements import walks
from qw_jax.recipes.shared import dial_evaluation as dial
from qw_jax.robots.motor_noise import motor_noise
from qw_jax.terrain.protocol.ramp import Ramp


@pytest.mark.parametrize("array", [np.array, jnp.array])
def test_braking_and_idling_gears_make_noise_and_a_held_joint_none(array):
    torques_nm, speeds_rad_s = array([[2.0, -2.0], [0, 0], [5, 5]]), array([[3.0, 3.0], [1, -1], [0, 0]])
    np.testing.assert_allclose(motor_noise(torques_nm, speeds_rad_s, array([10.0, 20.0])), [21, 3, 0])


@pytest.fixture(scope="module")
def figures():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qw_jax.evaluation.jobs.usable_cores", lambda: 1)
        patch.setattr("qw_jax.evaluation.evaluator.MEASURE_S", 4.0)
        return dial.evaluate_dial(open_policy("aibo-dial"), EvalSettings(seed=7, runs=1, ramp=False))


def test_touchdown_speed_falls_threefold_with_the_dial_in_real_steps(figures):
    *by_hand, automatic = figures["by_setting"]
    touchdowns = [row["touchdown_m_s"] for row in by_hand]
    assert (np.diff(touchdowns) < 0).all() and touchdowns[0] >= 3 * touchdowns[-1]
    assert all(map(walks, figures["by_setting"])) and automatic["touchdown_m_s"] <= 0.06
    assert [row["quietness"] for row in figures["by_setting"]] == pytest.approx([0, 0.25, 0.5, 0.75, 1, 1], abs=0.05)


def test_turning_the_dial_in_mid_stride_causes_no_fall(figures):
    turning = figures["turning"]
    assert turning["turns"] >= 10 and turning["falls"] == 0 and turning["speed_m_s"] == pytest.approx(0.12, rel=0.1)


def test_automatic_mode_firms_up_on_a_ramp_and_climbs_it():
    evaluator = Evaluator(open_policy("aibo-dial"), seed=7)
    trace = evaluator.simulation([0], Ramp(10, 0.15)).run(np.array([0.1, 0, 0]), 14)
    quietness = trace.outputs["quietness"]
    assert quietness.min() < 0.1 and quietness[-1] > 0.9 and trace.qpos[-1, 0, 0] > 0.8 and not trace.fell.any()


def test_the_a1_lands_threefold_softer_in_real_steps_and_survives_the_turning():
    policy = open_policy("a1-dial")
    rows = [Evaluator(policy, 7, Conditions(quiet=quiet)).walk(0.52, runs=1)[0] for quiet in (0, 0.5, 1)]
    loud, middle, quiet = (row["touchdown_m_s"] for row in rows)
    assert loud > middle > quiet and loud >= 3 * quiet
    for row in rows:
        assert row["speed_m_s"] == pytest.approx(0.5, rel=0.1) and row["steps_per_s"] > 1.2 and not row["falls"]
    (turning,) = dial.while_turning(Evaluator(policy, 7), 0.5, runs=1)
    assert turning["turns"] >= 10 and turning["falls"] == 0


def test_the_curve_is_drawn_only_on_the_simulated_axis(figures):
    rows = [row | {"steepest_ramp_deg": 20 - i} for i, row in enumerate(figures["by_setting"])]
    theirs, ours = level_against_ramp({}, [{"by_setting": rows}]).axes
    assert list(ours.lines[0].get_ydata()) == [row["simulated_level_db"] for row in rows[:5]]
    assert not any("Dial" in line.get_label() for line in theirs.lines)
    settings, _ = dial.dial_tables(figures)
    assert list(settings.header[1:]) == ["0", "0.25", "0.5", "0.75", "1", "auto"]
