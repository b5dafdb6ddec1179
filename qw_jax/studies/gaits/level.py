"""Steady running on a level floor: tracking, cost of transport and contact agreement at each speed."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from qw_jax.evaluation.trace import Trace
from qw_jax.studies.gaits.entrant import GaitJudge, forward
from qw_jax.studies.protocols import finite
from qw_jax.studies.tables import PAPER_SPEEDS_M_S, Figures, spread

AVERAGED_SPEEDS_M_S = tuple(0.25 * step for step in range(1, 11))
SPEEDS_M_S = tuple(sorted({*PAPER_SPEEDS_M_S.values(), *AVERAGED_SPEEDS_M_S}))
LEVEL_RUNS = 3
SETTLE_S, MEASURE_S = 4, 5.0
HELD_SHARE, HELD_M_S = 0.1, 0.05
FEASIBLE_AGREEMENT = 0.75
COSTS = ("cot", "positive_cot")
MEANS = ("speed_m_s", "rmse_m_s", *COSTS, "contact_agreement", "stride_hz")


def joint_power_w(trace: Trace) -> np.ndarray:
    return trace.torque_nm * trace.joint_vel


def measure_level(trace: Trace, commands_m_s: np.ndarray) -> dict[str, np.ndarray]:
    """Each measure for each run, over every physics step. It is NaN where there is nothing to measure."""
    speed, power = trace.velocity[..., 0].astype(float), joint_power_w(trace)
    mean_speed, nothing = speed.mean(axis=0), np.full(len(commands_m_s), np.nan)
    weight_speed_w = trace.robot.weight_n * np.where(mean_speed > 0, mean_speed, np.nan)
    swing, stride_hz = trace.outputs.get("swing"), trace.outputs.get("stride_hz")
    return {
        "speed_m_s": mean_speed,
        "rmse_m_s": np.sqrt(((speed - commands_m_s) ** 2).mean(axis=0)),
        "cot": np.abs(power.sum(axis=-1)).mean(axis=0, dtype=float) / weight_speed_w,
        "positive_cot": power.clip(0).sum(axis=-1).mean(axis=0, dtype=float) / weight_speed_w,
        "contact_agreement": nothing if swing is None else (trace.contact != (swing > 0.5)).mean(axis=(0, 2)),
        "stride_hz": nothing if stride_hz is None else stride_hz.mean(axis=(0, 2), dtype=float),
    }


def level_runs(judge: GaitJudge, speeds_m_s: Sequence[float] = SPEEDS_M_S, runs: int = LEVEL_RUNS) -> list[Figures]:
    commands = np.repeat(speeds_m_s, runs)
    simulation, fell = judge.simulation([*range(runs)] * len(speeds_m_s)), np.zeros(len(commands), bool)
    for _ in range(SETTLE_S):
        fell |= simulation.run(lambda now: forward(commands, now.time_s), 1.0).fell
        simulation.stop(fell)
    trace = simulation.run(forward(commands, np.inf), MEASURE_S)
    fell, measured, weights = fell | trace.fell, measure_level(trace, commands), trace.outputs.get("gait")
    return [
        {
            "command_m_s": float(command),
            "fell": bool(fell[i]),
            "gait": None if weights is None else judge.gait_names[weights[:, i].sum(axis=0).argmax()],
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
    """Those that count towards the average cost."""
    return [row["command_m_s"] for row in rows if row["held"] and row["command_m_s"] in AVERAGED_SPEEDS_M_S]


def average_costs(rows: Sequence[Figures], speeds_m_s: Sequence[float], cost: str = "cot") -> list[float]:
    """Each run's mean cost over speeds that the controller holds."""
    table = [at_speed(rows, speed)["each_run"][cost] for speed in speeds_m_s]
    return np.mean(table, axis=0).tolist() if table else []


def feasible_range(rows: Sequence[Figures]) -> list[float] | None:
    """The lowest and highest speed of the longest unbroken stretch of feasible ones."""
    stretches = [list(stretch) for feasible, stretch in groupby(rows, lambda row: row["feasible"]) if feasible]
    ends = [[stretch[0]["command_m_s"], stretch[-1]["command_m_s"]] for stretch in stretches]
    return max(ends, key=np.ptp, default=None)
