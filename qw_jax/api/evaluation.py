"""A policy's whole evaluation: what `qw eval` prints and `eval.json` holds."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from qw_jax.errors import InputError
from qw_jax.evaluation.commands import top_speed_m_s
from qw_jax.evaluation.crossing import crossings_table
from qw_jax.evaluation.evaluator import Evaluator, check_conditions
from qw_jax.evaluation.obstacles import cross_ground
from qw_jax.evaluation.settings import EvalSettings
from qw_jax.evaluation.tables import Table, commands_table, measures_table
from qw_jax.evaluation.trace import Trace
from qw_jax.evaluation.verdict import policy_verdict
from qw_jax.recipes.protocols import PROTOCOLS
from qw_jax.recipes.shared.dial_evaluation import dial_tables, evaluate_dial
from qw_jax.runs.policy import StoredPolicy
from qw_jax.settings import validated
from qw_jax.terrain.names import check_terrain_name

FORMAT_VERSION = 1


class Evaluation(NamedTuple):
    figures: dict[str, Any]
    trace: Trace | None  # of the level walk, or for gaits of the speed ramp


def protocol_of(policy: StoredPolicy, chosen: EvalSettings) -> str:
    return chosen.protocol or policy.recipe.protocol


def settings_for(policy: StoredPolicy, given: Mapping[str, Any]) -> EvalSettings:
    """The settings that a user gave, and for the rest the protocol's defaults."""
    protocol = protocol_of(policy, validated(EvalSettings, given))
    chosen = validated(EvalSettings, {**PROTOCOLS[protocol].defaults, **given})
    if chosen.only and protocol != "field":
        raise InputError("--only names parts of the field test; add --protocol field, or leave it out.")
    return chosen


def evaluate_policy(policy: StoredPolicy, chosen: EvalSettings) -> Evaluation:
    policy = policy.on_model(chosen.robot)
    check_conditions(policy, chosen)
    check_terrain_name(chosen.ground)
    protocol = protocol_of(policy, chosen)
    measured, trace = PROTOCOLS[protocol].measure(policy, chosen)
    if "quiet" in policy.controller.inputs and chosen.quiet is None and PROTOCOLS[protocol].sweeps_dial:
        measured["dial"] = evaluate_dial(policy, chosen)
    if chosen.ground:
        evaluator = Evaluator(policy, chosen.seed, chosen, top_m_s=top_speed_m_s(policy, chosen.frequency))
        measured["ground"] = {chosen.ground: cross_ground(evaluator, chosen.ground, chosen.runs, chosen.speed)}
    verdict = policy_verdict(policy, chosen, chosen.seed, PROTOCOLS[protocol].level_falls(measured))
    about = {
        "format_version": FORMAT_VERSION,
        "robot": policy.robot.name,
        "model": chosen.robot,
        "recipe": policy.recipe.recipe,
        "protocol": protocol,
        "verdict": verdict,
        "settings": dataclasses.asdict(chosen),
    }
    return Evaluation(about | measured, trace)


def evaluation_tables(name: str, figures: dict[str, Any]) -> list[Table]:
    details = PROTOCOLS[figures["protocol"]].detail_tables(figures)
    dial = dial_tables(figures["dial"]) if "dial" in figures else []
    ground = [crossings_table(figures["ground"])] if "ground" in figures else []
    commands = [commands_table(figures)] if "commands" in figures else []
    return [measures_table({name: [figures]}), *details, *dial, *ground, *commands]
