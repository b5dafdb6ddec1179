"""The reproduction's verdicts and tables, from made figures whose answers are known."""

import json

import numpy as np
import pytest

import qw_jax
from qw_jax.evaluation.claims import CLOSE, FAILS, HOLDS, UNMEASURED
from qw_jax.recipes.multigait.paper import claims, report, tables
from qw_jax.recipes.multigait.paper.confidence import share_interval, with_interval
from qw_jax.recipes.multigait.paper.controllers import CONTROLLERS
from qw_jax.recipes.multigait.paper.measurements import controller_figures
from qw_jax.recipes.multigait.protocol.level import SPEEDS_M_S
from qw_jax.terrain.protocol import COURSES


def made(cost=0.3, top_m_s=2.5, crossed=20, ratio=1.2, scatter=0.001):
    """A controller that holds every speed up to its top, at `cost` plus a tenth of the speed."""

    def run(speed, wobble):
        costs = dict.fromkeys(("cot", "positive_cot"), cost + 0.1 * speed + wobble)
        steady = {"rmse_m_s": 0.02, "contact_agreement": 0.9, "stride_hz": 2, "gait": "trot", "fell": False}
        return {"command_m_s": speed, "speed_m_s": min(speed, top_m_s), **costs, **steady}

    def attempt(outcome):
        return {"command_m_s": 0.5, "outcome": outcome, "gait_shares": {"trot": 1.0}, "stride_hz": 2}

    wobbles, tries = (-scatter, 0, scatter), [attempt("crossed")] * crossed + [attempt("fell")] * (20 - crossed)
    switches = [[{"joint_velocity_ratio": ratio + wobble, "power_ratio": 1}] for wobble in wobbles]
    records = {
        "level": [run(speed, wobble) for speed in SPEEDS_M_S for wobble in wobbles],
        "transitions": [{"fell": False, "switches": each} for each in switches],
    }
    return controller_figures(records | dict.fromkeys([*COURSES, "map/level"], tries))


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
    assert {claim["verdict"] for claim in found["claims"]["lite3"]} == {UNMEASURED}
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
