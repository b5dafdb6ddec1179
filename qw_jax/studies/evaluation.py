"""A policy's whole evaluation: what `qw eval` prints and `eval.json` holds."""

import dataclasses
from typing import Any, NamedTuple

from qw_jax.recipes.policy import Policy
from qw_jax.sim.trace import Trace
from qw_jax.studies.protocols import Judge
from qw_jax.studies.settings import EvalSettings

FORMAT_VERSION = 1


class Evaluation(NamedTuple):
    figures: dict[str, Any]
    trace: Trace  # of the level walk


def evaluate_policy(policy: Policy, chosen: EvalSettings) -> Evaluation:
    judge = Judge(policy, chosen.seed, chosen)
    walk, trace = judge.walk(judge.command_for(chosen.speed or judge.usual_speed_m_s), chosen.runs)
    figures = {
        "format_version": FORMAT_VERSION,
        "robot": policy.robot.name,
        "recipe": policy.recipe.recipe,
        "settings": dataclasses.asdict(chosen),
        **walk,
        "steepest_ramp_deg": judge.steepest_ramp_deg() if chosen.ramp else None,
        "commands": judge.obedience(),
    }
    return Evaluation(figures, trace)
