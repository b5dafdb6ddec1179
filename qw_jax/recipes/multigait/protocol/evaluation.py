"""The whole protocol for one policy."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from qw_jax.evaluation import crossing
from qw_jax.evaluation.jobs import Job, PolicySpec, run_jobs
from qw_jax.evaluation.settings import EvalSettings
from qw_jax.evaluation.tables import PAPER_SPEEDS_M_S, Figures, spread
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.multigait.protocol import level, terrain, transitions
from qw_jax.recipes.multigait.protocol.speed_ramp import RAMP_RUNS, speed_ramp
from qw_jax.runs.policy import StoredPolicy

if TYPE_CHECKING:
    from qw_jax.report.page import Block

DEFAULTS = {"vary_hardware": True}
RAMP_CAPTION = "Shading shows the gait in use."
CLOCK_CAPTION = "Blue: the foot touches the floor. Grey: the clock asks for stance."


def _headline(rows: list[Figures]) -> Figures:
    """The level figures that the paper reports."""
    held, figures = level.held_speeds(rows), dict[str, float | None]()
    for name, speed in PAPER_SPEEDS_M_S.items():
        row = level.at_speed(rows, speed)
        figures |= {f"rmse_{name}_m_s": row["rmse_m_s"], **{f"{cost}_{name}": row[cost] for cost in level.COSTS}}
    return figures | {
        **{f"{cost}_avg": spread(level.average_costs(rows, held, cost))[0] for cost in level.COSTS},
        **{f"{cost}_cruise": spread(level.cruising_costs(rows, cost))[0] for cost in level.COSTS},
        "speeds_held": len(held),
        "contact_agreement": spread(row["contact_agreement"] for row in rows if row["held"])[0],
        "feasible_m_s": level.feasible_range(rows),
    }


def summarise(records: Mapping[str, list[Figures]]) -> Figures:
    """The figures, from the records of "level", and of "transitions" and each terrain if they were run."""
    rows = level.by_speed(records["level"])
    switching = transitions.smoothness(records["transitions"]) if "transitions" in records else None
    return {
        **_headline(rows),
        **terrain.terrain_figures(records),
        "joint_velocity_ratio": switching and switching["joint_velocity_ratio"],
        "by_speed": rows,
        "transitions": switching,
    }


def evaluate_gaits(policy: StoredPolicy, chosen: EvalSettings) -> tuple[Figures, Trace | None]:
    """The figures, and the trace of the speed ramp."""
    spec = PolicySpec.of(policy, chosen)
    evaluator = spec.evaluator()
    jobs = [("level", Job(spec, level.level_runs, (level.SPEEDS_M_S, min(chosen.runs, level.LEVEL_RUNS))))]
    if chosen.ramp and len(evaluator.gait_names) > 1:
        runs = range(min(chosen.runs, transitions.TRANSITION_RUNS))
        jobs.append(("transitions", Job(spec, transitions.transition_runs, (runs,))))
    if chosen.terrain:
        jobs += terrain.course_jobs(spec, chosen.runs, chosen.speed or crossing.CROSSING_M_S)
    if chosen.terrain and not chosen.speed:
        jobs += terrain.faster_jobs(spec, chosen.runs, [v for v in terrain.FASTER_M_S if v <= evaluator.top_m_s])
        jobs += terrain.mixed_jobs(spec, chosen.runs)
    records = defaultdict[str, list[Figures]](list)
    for (name, _), result in zip(jobs, run_jobs([job for _, job in jobs]), strict=True):
        records[name] += result
    ramp, trace = speed_ramp(evaluator, min(chosen.runs, RAMP_RUNS)) if chosen.ramp else (None, None)
    others = {"speed_ramp_falls": ramp and ramp["falls"], "speed_ramp": ramp, "commands": evaluator.command_tracking()}
    return summarise(records) | others, trace


def level_falls(figures: Figures) -> list[str]:
    speeds = [f"{row['command_m_s']:g}" for row in figures["by_speed"] if row["falls"]]
    return [f"in level runs at {', '.join(speeds)} m/s"] if speeds else []


def report_sections(policy: StoredPolicy, figures: Figures, trace: Trace) -> dict[str, list["Block"]]:
    from qw_jax.recipes.multigait.protocol import plots  # Matplotlib is slow to load, and `qw eval` draws nothing
    from qw_jax.report.page import Plot

    top_m_s = figures["speed_ramp"]["top_command_m_s"]
    gait_names = policy.controller.metadata.get("gait_names") or []
    return {
        "Speed ramp": [Plot(plots.along_the_ramp(trace, top_m_s, gait_names), RAMP_CAPTION)],
        "Footfalls": [Plot(plots.footfalls(trace, top_m_s), CLOCK_CAPTION)],
    }
