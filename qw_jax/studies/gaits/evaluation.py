"""The whole protocol for one policy."""

from collections import defaultdict
from collections.abc import Mapping

from qw_jax.evaluation.grounds import COURSES
from qw_jax.evaluation.trace import Trace
from qw_jax.runs.policy import StoredPolicy
from qw_jax.studies.gaits import level, terrain, transitions
from qw_jax.studies.gaits.entrant import Entrant, Job, run_jobs
from qw_jax.studies.gaits.speed_ramp import RAMP_RUNS, speed_ramp
from qw_jax.studies.settings import EvalSettings
from qw_jax.studies.tables import PAPER_SPEEDS_M_S, Figures, spread


def _headline(rows: list[Figures]) -> Figures:
    """The level figures that the paper reports."""
    held, figures = level.held_speeds(rows), dict[str, float | None]()
    for name, speed in PAPER_SPEEDS_M_S.items():
        row = level.at_speed(rows, speed)
        figures |= {f"rmse_{name}_m_s": row["rmse_m_s"], **{f"{cost}_{name}": row[cost] for cost in level.COSTS}}
    return figures | {
        **{f"{cost}_avg": spread(level.average_costs(rows, held, cost))[0] for cost in level.COSTS},
        "speeds_held": len(held),
        "contact_agreement": spread(row["contact_agreement"] for row in rows if row["held"])[0],
        "feasible_m_s": level.feasible_range(rows),
    }


def summarise(records: Mapping[str, list[Figures]]) -> Figures:
    """From the records of "level", and of "transitions" and each terrain if they were run."""
    rows = level.by_speed(records["level"])
    terrains = {name: terrain.success(records[name]) for name in COURSES if name in records}
    switching = transitions.smoothness(records["transitions"]) if "transitions" in records else None
    return {
        **_headline(rows),
        **{f"success_{name}": result["crossed"] / result["tries"] for name, result in terrains.items()},
        "joint_velocity_ratio": switching and switching["joint_velocity_ratio"],
        "by_speed": rows,
        "terrains": terrains,
        "transitions": switching,
    }


def evaluate_gaits(policy: StoredPolicy, chosen: EvalSettings) -> tuple[Figures, Trace | None]:
    """The figures, and the trace of the speed ramp."""
    entrant = Entrant(policy.file.resolve(), chosen.seed, chosen)
    judge = entrant.judge()
    jobs = [("level", Job(entrant, level.level_runs, (level.SPEEDS_M_S, min(chosen.runs, level.LEVEL_RUNS))))]
    if chosen.ramp and len(judge.gait_names) > 1:
        runs = range(min(chosen.runs, transitions.TRANSITION_RUNS))
        jobs.append(("transitions", Job(entrant, transitions.transition_runs, (runs,))))
    jobs += [
        (name, Job(entrant, terrain.crossings, (name, tries, chosen.speed or terrain.CROSSING_M_S)))
        for name in (COURSES if chosen.terrain else ())
        for tries in terrain.batches(chosen.runs)
    ]
    records = defaultdict[str, list[Figures]](list)
    for (name, _), result in zip(jobs, run_jobs([job for _, job in jobs]), strict=True):
        records[name] += result
    ramp, trace = speed_ramp(judge, min(chosen.runs, RAMP_RUNS)) if chosen.ramp else (None, None)
    others = {"speed_ramp_falls": ramp and ramp["falls"], "speed_ramp": ramp, "commands": judge.obedience()}
    return summarise(records) | others, trace
