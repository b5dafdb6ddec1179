"""The paper's measurements, for one controller."""

from collections.abc import Mapping

import numpy as np

from qw_jax.evaluation.grounds import COURSES
from qw_jax.studies.gaits import level, terrain, transitions
from qw_jax.studies.gaits.entrant import Entrant, Job
from qw_jax.studies.gaits.evaluation import summarise
from qw_jax.studies.multigait_paper.controllers import CONTROLLERS
from qw_jax.studies.tables import Figures

TRANSITION_RUNS = 10
MAP_SPEEDS_M_S, MAP_TRIES = (0.25, 0.5, 1.0, 1.5, 2.0, 2.5), 2
MAP_GROUNDS = {"level": None} | {name: name for name in COURSES}


def jobs_for(name: str, entrant: Entrant, tries: int) -> list[tuple[str, Job]]:
    """Each with the name of its part. Fewer `tries` than a part's usual runs shorten that part too."""
    jobs = [("level", Job(entrant, level.level_runs, (level.SPEEDS_M_S, min(tries, level.LEVEL_RUNS))))]
    if CONTROLLERS[name].switches:
        jobs.append(("transitions", Job(entrant, transitions.transition_runs, (range(min(tries, TRANSITION_RUNS)),))))
    for course in COURSES if CONTROLLERS[name].on_terrain else ():
        jobs += [(course, Job(entrant, terrain.crossings, (course, batch))) for batch in terrain.batches(tries)]
    for ground, laid in MAP_GROUNDS.items() if name == "multigait" else ():
        speeds = np.repeat(MAP_SPEEDS_M_S, min(tries, MAP_TRIES))
        jobs.append((f"map/{ground}", Job(entrant, terrain.crossings, (laid, range(len(speeds)), speeds))))
    return jobs


def controller_figures(records: Mapping[str, list[Figures]]) -> Figures:
    figures = summarise(records)
    for ground in MAP_GROUNDS:
        if tries := records.get(f"map/{ground}"):
            speeds = sorted({record["command_m_s"] for record in tries})
            cells = [terrain.success([record for record in tries if record["command_m_s"] == v]) for v in speeds]
            figures.setdefault("choices", {})[ground] = cells
    return figures
