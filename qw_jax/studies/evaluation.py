"""A policy's whole evaluation: what `qw eval` prints and `eval.json` holds."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from qw_jax.recipes.policy import Policy
from qw_jax.settings import Count, Positive, Seed, settings
from qw_jax.sim.rollout import Flaws
from qw_jax.sim.trace import Trace
from qw_jax.studies.protocols import Judge

FORMAT_VERSION = 1


@settings
class EvalSettings(Flaws):
    seed: Seed = 0
    """Seeds the runs' starts and flaws."""
    runs: Count = 100
    """Runs of the level walk."""
    speed: Positive | None = None
    """The measured speed to walk at, m/s: by default 0.10 for a robot under 5 kg, else 0.5."""
    ramp: bool = True
    """Find the steepest ramp too."""


class Evaluation(NamedTuple):
    figures: dict[str, Any]
    trace: Trace  # of the level walk


class Measure(NamedTuple):
    label: str
    text: Callable[[float], str]


MEASURES = {
    "command_m_s": Measure("Command (m/s)", "{:.3f}".format),
    "speed_m_s": Measure("Measured speed (m/s)", "{:.3f}".format),
    "touchdown_m_s": Measure("Touchdown speed (m/s)", "{:.3f}".format),
    "joint_acceleration_rad_s2": Measure("Joint acceleration (rad/s²)", "{:.1f}".format),
    "trunk_acceleration_rad_s2": Measure("Trunk angular acceleration (rad/s²)", "{:.1f}".format),
    "swing_height_m": Measure("Swing height (mm)", lambda metres: f"{1000 * metres:.1f}"),
    "steps_per_s": Measure("Real steps a second, laziest foot", "{:.2f}".format),
    "slip_share": Measure("Slip, worst foot (% of distance)", lambda share: f"{100 * share:.1f}"),
    "simulated_level_db": Measure("Simulated sound level (dB)", "{:.1f}".format),
    "steepest_ramp_deg": Measure("Steepest ramp (°)", lambda degrees: f"{round(degrees, 1):g}"),
    "falls": Measure("Falls", lambda count: f"{round(count, 1):g}"),
    "runs": Measure("Runs", "{:g}".format),
}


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
