"""A policy's whole evaluation: what `qw eval` prints and `eval.json` holds."""

import dataclasses
from typing import Any, NamedTuple

from qw_jax.evaluation.trace import Trace
from qw_jax.runs.policy import StoredPolicy
from qw_jax.studies.dial import dial_tables, evaluate_dial
from qw_jax.studies.gaits.evaluation import evaluate_gaits
from qw_jax.studies.gaits.tables import detail_tables
from qw_jax.studies.protocols import Judge, check_conditions
from qw_jax.studies.settings import EvalSettings
from qw_jax.studies.tables import Table, commands_table, measures_table
from qw_jax.studies.verdict import judge_policy

FORMAT_VERSION = 1


class Evaluation(NamedTuple):
    figures: dict[str, Any]
    trace: Trace | None  # of the level walk, or for gaits of the speed ramp


def protocol_of(policy: StoredPolicy, chosen: EvalSettings) -> str:
    return chosen.protocol or policy.recipe.protocol


def _evaluate_quiet(policy: StoredPolicy, chosen: EvalSettings) -> tuple[dict[str, Any], Trace | None]:
    judge = Judge(policy, chosen.seed, chosen)
    walk, trace = judge.walk(judge.command_for(chosen.speed or judge.usual_speed_m_s), chosen.runs)
    steepest = judge.steepest_ramp_deg() if chosen.ramp else None
    return walk | {"steepest_ramp_deg": steepest, "commands": judge.obedience()}, trace


def _level_falls(figures: dict[str, Any]) -> list[str]:
    """The protocol's falls on a level floor, in the words of a verdict."""
    falls = []
    if figures.get("falls"):
        falls.append(f"in {figures['falls']} of {figures['runs']} runs of the level walk")
    if speeds := [f"{row['command_m_s']:g}" for row in figures.get("by_speed", ()) if row["falls"]]:
        falls.append(f"in level runs at {', '.join(speeds)} m/s")
    return falls


def evaluate_policy(policy: StoredPolicy, chosen: EvalSettings) -> Evaluation:
    check_conditions(policy, chosen)
    protocol = protocol_of(policy, chosen)
    measured, trace = (evaluate_gaits if protocol == "gaits" else _evaluate_quiet)(policy, chosen)
    if "quiet" in policy.controller.inputs and chosen.quiet is None:
        measured["dial"] = evaluate_dial(policy, chosen)
    verdict = judge_policy(policy, chosen, chosen.seed, _level_falls(measured))
    about = {
        "format_version": FORMAT_VERSION,
        "robot": policy.robot.name,
        "recipe": policy.recipe.recipe,
        "protocol": protocol,
        "verdict": verdict,
        "settings": dataclasses.asdict(chosen),
    }
    return Evaluation(about | measured, trace)


def evaluation_tables(name: str, figures: dict[str, Any]) -> list[Table]:
    details = detail_tables(figures) if figures["protocol"] == "gaits" else []
    dial = dial_tables(figures["dial"]) if "dial" in figures else []
    return [measures_table({name: [figures]}), *details, *dial, commands_table(figures)]
