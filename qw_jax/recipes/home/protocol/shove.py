"""A shove: a sudden change of the trunk's velocity, in mid-walk."""

from collections.abc import Sequence

import numpy as np

from qw_jax.evaluation.commands import forward
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.obstacles import evenly
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.tables import Figures

SHOVE_SHARE = 3.0  # of the usual speed
WALK_S, STRIDE_S, WATCH_S = 3.0, 0.8, 7.0
QUIET_AGAIN = 0.9


def shove(evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    """Directions are spread around the circle, and moments over a stride."""
    shove_m_s = round(SHOVE_SHARE * evaluator.usual_speed_m_s, 2)
    angles = 2 * np.pi * evenly(tries, evaluator.seed)
    due_s = WALK_S + STRIDE_S * evenly(tries, evaluator.seed, 1)
    shoved_s = np.full(len(tries), np.inf)

    def shove_and_command(simulation: Simulation) -> np.ndarray:
        now = np.isinf(shoved_s) & (due_s <= simulation.time_s)
        simulation.qvel[now, :2] += shove_m_s * np.column_stack([np.cos(angles), np.sin(angles)])[now]
        shoved_s[now] = simulation.time_s
        return forward(np.full(len(tries), speed_m_s), simulation.time_s)

    trace = evaluator.simulation(tries).run(shove_and_command, WALK_S + STRIDE_S + WATCH_S)
    records = []
    for run, fell in enumerate(trace.fell.tolist()):
        record: Figures = {"row": "shove", "fell": fell, "shove_m_s": shove_m_s}
        if "quietness" in trace.outputs and not fell:
            dial = trace.outputs["quietness"][round(shoved_s[run] / trace.dt_s) :, run, 0]
            quiet_again = bool(dial[-1] > QUIET_AGAIN)
            back_s = (np.flatnonzero(dial <= QUIET_AGAIN).max(initial=-1) + 1) * trace.dt_s if quiet_again else None
            record |= {"lowest_dial": float(dial.min()), "quiet_again": quiet_again, "quiet_again_s": back_s}
        records.append(record)
    return records
