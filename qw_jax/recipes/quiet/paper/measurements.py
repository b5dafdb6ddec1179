"""The paper's measurements, for one policy."""

from typing import Any

import numpy as np

from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.jobs import Job, PolicySpec, run_jobs
from qw_jax.evaluation.measures import find_swings, real_steps
from qw_jax.evaluation.tables import Figures
from qw_jax.evaluation.trace import Trace
from qw_jax.runs.policy import StoredPolicy

FIG_3_RECIPES = ("quiet", "baseline", "whisper")
FIG_3_SPEEDS_M_S = (0.05, 0.07, 0.09, 0.11)
FIG_3_RUNS = 2
BEFORE_TOUCHDOWN_S = 0.05
FOOT = 0  # the right foreleg


def walks(figures: Figures) -> bool:
    """Whether it keeps within a tenth of 0.10 m/s, never falls, steps once a second with each paw, and barely slips."""
    if figures["falls"] or abs(figures["speed_m_s"] - 0.10) > 0.01:
        return False
    return figures["steps_per_s"] >= 1 and figures["slip_share"] < 0.2


def gain_scales(policy: StoredPolicy, trace: Trace) -> np.ndarray:
    """The right foreleg's three gain scales, from 0 (softest) to 1, in the first run."""
    softest, firmest = policy.recipe.controller.kp
    return (trace.kp[:, 0, 3 * FOOT : 3 * FOOT + 3] - softest) / (firmest - softest)


def step_landings(trace: Trace, least_height_m: float) -> np.ndarray:
    """The physics steps at which the right foreleg's real steps land, in the first run."""
    swings = find_swings(trace)
    return swings.landing[(swings.run == 0) & (swings.foot == FOOT) & real_steps(swings, least_height_m)]


def _gain_phases(policy: StoredPolicy, trace: Trace, landings: np.ndarray) -> dict[str, Any]:
    """Mean gain scale in the three parts of a step that the paper's Fig. 5 names."""
    scales, contact = gain_scales(policy, trace).mean(axis=1), trace.contact[:, 0, FOOT]
    landing = np.zeros_like(contact)
    for step in landings:
        landing[max(0, step - round(BEFORE_TOUCHDOWN_S / trace.dt_s)) : step] = True
    parts = {"gain_in_swing": ~contact & ~landing, "gain_before_touchdown": landing, "gain_in_stance": contact}
    return {name: float(scales[part].mean()) if part.any() else None for name, part in parts.items()}


def _walk(evaluator: Evaluator, speed_m_s: float, runs: int) -> list[Figures]:
    return [evaluator.walk(evaluator.command_for(speed_m_s), runs)[0]]


def _ramp(evaluator: Evaluator) -> list[Figures]:
    return [{"steepest_ramp_deg": evaluator.steepest_ramp_deg()}]


def study_policy(policy: StoredPolicy, runs: int) -> tuple[Figures, Trace]:
    evaluator = Evaluator(policy, threads=1)
    spec = PolicySpec(policy.file.resolve())
    recipe = policy.recipe
    speeds = FIG_3_SPEEDS_M_S if recipe.recipe in FIG_3_RECIPES else ()
    # Workers start on these at once, while this process takes the walk whose trace it keeps.
    results = run_jobs([Job(spec, _ramp, ()), *(Job(spec, _walk, (speed, FIG_3_RUNS)) for speed in speeds)])
    figures, trace = evaluator.walk(evaluator.command_for(evaluator.usual_speed_m_s), runs)
    ramp, *by_speed = (record for (record,) in results)
    figures |= {"seed": recipe.seed, "steps": recipe.steps, **ramp}
    if recipe.controller.sets_gains:
        figures |= _gain_phases(policy, trace, step_landings(trace, evaluator.least_step_m))
    if by_speed:
        figures["by_speed"] = by_speed
    return figures, trace
