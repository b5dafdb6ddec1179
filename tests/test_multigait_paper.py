"""The reproduction's verdicts and tables, from made figures whose answers are known."""

import json

import numpy as np
import pytest

import qw_jax
from qw_jax.evaluation.claims import CLOSE, FAILS, HOLDS, UNMEASURED, UNTESTABLE
from qw_jax.recipes.multigait.paper import claims, report, tables
from qw_jax.recipes.multigait.paper.confidence import share_interval, with_interval
from qw_jax.recipes.multigait.paper.controllers import CONTROLLERS
from qw_jax.recipes.multigait.paper.measurements import controller_figures
from qw_jax.recipes.multigait.protocol.level import COSTS, SPEEDS_M_S
from qw_jax.terrain.protocol import COURSES


def made(cost=0.3, top_m_s=2.5, crossed=20, ratio=1.2, scatter=0.001, level_gait="trot"):
    """A controller that holds every speed up to its top, at `cost` plus a tenth of the speed."""

    def run(speed, wobble):
        costs = dict.fromkeys(COSTS, cost + 0.1 * speed + wobble)
        steady = {"rmse_m_s": 0.02, "contact_agreement": 0.9, "stride_hz": 2, "gait": "trot", "fell": False}
        return {"command_m_s": speed, "speed_m_s": min(speed, top_m_s), **costs, **steady}

    def attempt(number, gait="trot"):
        """Later courses are dearer, and it fails on the last."""
        end = {"outcome": "crossed", "absolute_cot": cost + 0.05 * number} if number < crossed else {"outcome": "fell"}
        return {"command_m_s": 0.5, "gait_shares": {gait: 1.0}, "stride_hz": 2, **end}

    wobbles, tries = (-scatter, 0, scatter), [attempt(number) for number in range(20)]
    switches = [[{"joint_velocity_ratio": ratio + wobble, "power_ratio": 1}] for wobble in wobbles]
    records = {
        "level": [run(speed, wobble) for speed in SPEEDS_M_S for wobble in wobbles],
        "transitions": [{"fell": False, "switches": each} for each in switches],
    }
    parts = [part.format(name) for name in COURSES for part in ("{}", "{}/1", "{}/1.5", "map/{}")]
    records |= dict.fromkeys([*parts, "blind", "mixed"], tries) | {"map/level": [attempt(0, level_gait)]}
    return controller_figures(records)


def verdict(words, **results):
    (found,) = (v for v in claims.verdicts(results, ["multigait", "fsm"]) if words in v.claim)
    return found.verdict


def test_intervals_are_the_textbooks():
    assert with_interval([1, 2, 3, None]) == f"2.000 ± {4.3027 / np.sqrt(3):.3f}"
    assert share_interval(20, 20) == f"1.00 ({20 / (20 + 1.96**2):.2f}–1.00)"


def test_a_cheaper_average_must_be_clear_and_over_the_same_speeds():
    assert verdict("lower than the FSM", multigait=made(0.30), fsm=made(0.33)) == HOLDS
    assert verdict("lower than the FSM", multigait=made(0.30), fsm=made(0.33, scatter=0.05)) == CLOSE
    assert verdict("lower than the FSM", multigait=made(0.300), fsm=made(0.304)) == CLOSE
    slow, fast = made(0.33, top_m_s=0.5), made(0.30)
    assert slow["cot_avg"] < fast["cot_avg"]
    assert verdict("lower than the FSM", multigait=slow, fsm=fast) == FAILS
    assert verdict("0.4306", multigait=slow) == FAILS and verdict("0.4306", multigait=made(0.2)) == HOLDS


def test_terrain_and_transition_verdicts():
    for crossed, expected in ((19, HOLDS), (18, CLOSE), (10, FAILS)):
        assert verdict("as often as the FSM", multigait=made(crossed=crossed), fsm=made(crossed=19)) == expected
    assert verdict("smoother than", multigait=made(ratio=1.1), fsm=made(ratio=1.3)) == HOLDS
    assert verdict("smoother than", multigait=made(ratio=1.3), fsm=made(ratio=1.1)) == FAILS
    assert verdict("smoother than", multigait=made()) == UNMEASURED


def test_the_mixed_course_is_won_by_crossings_or_by_cost_on_the_same_courses():
    rival = made(0.30)
    for ours, expected in ((made(0.25), HOLDS), (made(0.30, crossed=17), CLOSE), (made(0.25, crossed=10), FAILS)):
        assert verdict("FSM on the mixed", multigait=ours, fsm=rival) == expected
    assert verdict("FSM on the mixed", multigait=rival, fsm=made(0.30, crossed=10)) == HOLDS


def test_trotting_everywhere_is_no_preference_for_it_on_rough_terrain():
    assert verdict("prefers to trot", multigait=made()) == CLOSE
    assert verdict("prefers to trot", multigait=made(level_gait="walk")) == HOLDS


def test_the_report_sets_ours_beside_the_papers():
    results = dict.fromkeys(CONTROLLERS, made(0.2)) | {"walk-0.8": made(0.5, top_m_s=0.5, crossed=10)}
    walk = {row[0]: row[1] for row in tables.table_2(results).rows}
    assert walk["Average cost of transport, paper"] == "0.7241"
    assert float(walk["Average cost of transport, ours"].split()[0]) == pytest.approx(0.5375, abs=0.001)
    assert float(walk["Selector's, at the same speeds"].split()[0]) == pytest.approx(0.2375, abs=0.001)
    assert walk["Success: gaps, ours"].startswith("0.50") and "not held" in walk["RMSE at 1.5 m/s, ours"]
    verdicts = [found._asdict() for found in claims.verdicts(results, CONTROLLERS)]
    page = report.render({"provenance": "", "missing": [], "claims": {"a1": verdicts}, "robots": {"a1": results}})
    assert len(verdicts) == len(claims.CLAIMS) and page.count("<img") == 4


def test_a_missing_policy_is_reported_as_missing(tmp_path):
    found = qw_jax.reproduce("multigait", tmp_path, policies=tmp_path, robots=["lite3"], only=["multigait", "eg"])
    assert found == json.loads((tmp_path / "figures.json").read_text())
    assert found["missing"] == ["lite3-multigait", "lite3-eg"] and found["robots"] == {"lite3": {}}
    assert {claim["verdict"] for claim in found["claims"]["lite3"]} == {UNMEASURED, UNTESTABLE}
    assert "lite3-multigait, lite3-eg" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--only trot-2", "trot-2.4"),
        ("--policies nowhere", "no folder"),
        ("--robots aibo", "lite3"),
        ("--seeds 2", "--train"),
    ],
)
def test_bad_input_is_refused_before_any_work(refused, flags, words, tmp_path):
    assert words in refused("reproduce", "multigait", "--out", "r", *flags.split())
    assert not list(tmp_path.iterdir())
