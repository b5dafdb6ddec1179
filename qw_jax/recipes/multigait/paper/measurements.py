"""The paper's measurements, for one controller."""

from collections.abc import Mapping

import numpy as np

from qw_jax.evaluation import crossing
from qw_jax.evaluation.jobs import Job, PolicySpec
from qw_jax.evaluation.tables import Figures
from qw_jax.recipes.multigait.paper.controllers import CONTROLLERS
from qw_jax.recipes.multigait.protocol import level, terrain, transitions
from qw_jax.recipes.multigait.protocol.evaluation import summarise
from qw_jax.terrain.protocol import COURSES

TRANSITION_RUNS = 10
MIXED_FACTOR = 3  # the mixed course has this many times the tries, since each draws its own speeds
MAP_SPEEDS_M_S, MAP_TRIES = (0.25, 0.5, 1.0, 1.5, 2.0, 2.5), 2
MAP_GROUNDS = {"level": None} | {name: name for name in COURSES}


def jobs_for(name: str, spec: PolicySpec, tries: int) -> list[tuple[str, Job]]:
    """Each with the name of its part. Fewer `tries` than a part's usual runs shorten that part too."""
    jobs = [("level", Job(spec, level.level_runs, (level.SPEEDS_M_S, min(tries, level.LEVEL_RUNS))))]
    if CONTROLLERS[name].switches:
        jobs.append(("transitions", Job(spec, transitions.transition_runs, (range(min(tries, TRANSITION_RUNS)),))))
    if CONTROLLERS[name].on_terrain:
        jobs += terrain.course_jobs(spec, tries)
    if CONTROLLERS[name].at_speed:
        jobs += terrain.faster_jobs(spec, tries) + terrain.mixed_jobs(spec, MIXED_FACTOR * tries)
    for ground, laid in MAP_GROUNDS.items() if name == "multigait" else ():
        speeds = np.repeat(MAP_SPEEDS_M_S, min(tries, MAP_TRIES))
        jobs.append((f"map/{ground}", Job(spec, crossing.crossings, (laid, range(len(speeds)), speeds))))
    return jobs


def controller_figures(records: Mapping[str, list[Figures]]) -> Figures:
    figures = summarise(records)
    for ground in MAP_GROUNDS:
        if tries := records.get(f"map/{ground}"):
            speeds = sorted({record["command_m_s"] for record in tries})
            cells = [crossing.success([record for record in tries if record["command_m_s"] == v]) for v in speeds]
            figures.setdefault("choices", {})[ground] = cells
    return figures
