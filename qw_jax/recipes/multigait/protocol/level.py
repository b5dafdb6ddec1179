"""Steady running on a level floor: tracking, cost of transport and contact agreement at each speed."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from qw_jax.evaluation.commands import forward
from qw_jax.evaluation.evaluator import Evaluator, finite
from qw_jax.evaluation.measures import measure_level
from qw_jax.evaluation.tables import PAPER_SPEEDS_M_S, Figures, spread

AVERAGED_SPEEDS_M_S = tuple(0.25 * step for step in range(1, 11))
CRUISE_M_S = (0.6, 0.9, 1.25, 1.6)
SPEEDS_M_S = tuple(sorted({*PAPER_SPEEDS_M_S.values(), *CRUISE_M_S, *AVERAGED_SPEEDS_M_S}))
LEVEL_RUNS = 5
SETTLE_S, MEASURE_S = 4, 5.0
HELD_SHARE, HELD_M_S = 0.1, 0.05
FEASIBLE_AGREEMENT = 0.75
COSTS = ("cot", "positive_cot", "absolute_cot")
MEANS = ("speed_m_s", "rmse_m_s", *COSTS, "contact_agreement", "stride_hz")


def level_runs(evaluator: Evaluator, speeds_m_s: Sequence[float] = SPEEDS_M_S, runs: int = LEVEL_RUNS) -> list[Figures]:
    commands = np.repeat(speeds_m_s, runs)
    simulation = evaluator.simulation([*range(runs)] * len(speeds_m_s))
    fell = np.zeros(len(commands), bool)
    for _ in range(SETTLE_S):
        fell |= simulation.run(lambda now: forward(commands, now.time_s), 1.0).fell
        simulation.stop(fell)
    trace = simulation.run(forward(commands, np.inf), MEASURE_S)
    fell |= trace.fell
    measured = measure_level(trace, commands)
    weights = trace.outputs.get("gait")
    return [
        {
            "command_m_s": float(command),
            "fell": bool(fell[i]),
            "gait": None if weights is None else evaluator.gait_names[weights[:, i].sum(axis=0).argmax()],
            **{name: None if fell[i] else finite(values[i]) for name, values in measured.items()},
        }
        for i, command in enumerate(commands)
    ]


def by_speed(records: Sequence[Figures]) -> list[Figures]:
    """For each command, the means over the runs that stay up, and each run's own figures."""
    rows = []
    for command in sorted({record["command_m_s"] for record in records}):
        runs = [record for record in records if record["command_m_s"] == command]
        means, falls = {name: spread(run[name] for run in runs)[0] for name in MEANS}, sum(run["fell"] for run in runs)
        tolerance, agreement = max(HELD_SHARE * command, HELD_M_S), means["contact_agreement"]
        held = not falls and abs((means["speed_m_s"] or 0) - command) <= tolerance
        rows.append(
            {
                "command_m_s": command,
                **means,
                "gait": Counter(run["gait"] for run in runs).most_common(1)[0][0],
                "falls": falls,
                "runs": len(runs),
                "held": held,
                "feasible": held and (agreement is None or agreement >= FEASIBLE_AGREEMENT),
                "each_run": {name: [run[name] for run in runs] for name in ("rmse_m_s", *COSTS)},
            }
        )
    return rows


def at_speed(rows: Sequence[Figures], speed_m_s: float) -> Figures:
    return next(row for row in rows if row["command_m_s"] == speed_m_s)


def held_speeds(rows: Sequence[Figures]) -> list[float]:
    """The held speeds that count towards the average cost."""
    return [row["command_m_s"] for row in rows if row["held"] and row["command_m_s"] in AVERAGED_SPEEDS_M_S]


def average_costs(rows: Sequence[Figures], speeds_m_s: Sequence[float], cost: str = "cot") -> list[float]:
    """Each run's mean cost over speeds that the controller holds."""
    table = [at_speed(rows, speed)["each_run"][cost] for speed in speeds_m_s]
    return np.mean(table, axis=0).tolist() if table else []


def cruising_costs(rows: Sequence[Figures], cost: str) -> list[float]:
    """Each run's mean cost from 0.6 to 1.6 m/s, if the controller holds all of those speeds."""
    return average_costs(rows, CRUISE_M_S, cost) if all(at_speed(rows, v)["held"] for v in CRUISE_M_S) else []


def feasible_range(rows: Sequence[Figures]) -> list[float] | None:
    """The lowest and highest speed of the longest unbroken stretch of feasible ones."""
    stretches = [list(stretch) for feasible, stretch in groupby(rows, lambda row: row["feasible"]) if feasible]
    ends = [[stretch[0]["command_m_s"], stretch[-1]["command_m_s"]] for stretch in stretches]
    return max(ends, key=np.ptp, default=None)
