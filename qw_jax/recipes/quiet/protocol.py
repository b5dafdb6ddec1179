"""The "quiet" protocol: a level walk, the steepest ramp, and command tracking. docs/evaluation.md describes it."""

from typing import TYPE_CHECKING

from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.settings import EvalSettings
from qw_jax.evaluation.tables import Figures
from qw_jax.evaluation.trace import Trace
from qw_jax.runs.policy import StoredPolicy

if TYPE_CHECKING:
    from qw_jax.report.page import Block

FOOTFALL_CAPTION = "Each foot's height in mm, shaded while it touches the floor."


def evaluate_quiet(policy: StoredPolicy, chosen: EvalSettings) -> tuple[Figures, Trace | None]:
    """The figures, and the trace of the level walk."""
    evaluator = Evaluator(policy, chosen.seed, chosen)
    command_m_s = evaluator.command_for(chosen.speed or evaluator.usual_speed_m_s)
    walk, trace = evaluator.walk(command_m_s, chosen.runs)
    steepest = evaluator.steepest_ramp_deg() if chosen.ramp else None
    return walk | {"steepest_ramp_deg": steepest, "commands": evaluator.command_tracking()}, trace


def level_falls(figures: Figures) -> list[str]:
    return [f"in {figures['falls']} of {figures['runs']} runs of the level walk"] if figures.get("falls") else []


def report_sections(policy: StoredPolicy, figures: Figures, trace: Trace) -> dict[str, list["Block"]]:
    from qw_jax.report.page import Plot, Sounds, sound_clips  # Matplotlib is slow to load, and `qw eval` draws nothing
    from qw_jax.report.plots import footfalls

    return {"Footfalls": [Plot(footfalls(trace), FOOTFALL_CAPTION), Sounds({"Footsteps": sound_clips(trace)})]}
