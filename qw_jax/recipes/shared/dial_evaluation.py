"""A policy with a quietness dial, measured at each setting and while the dial turns. docs/dial.md describes it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from qw_jax import runtime
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.jobs import Job, PolicySpec, run_jobs
from qw_jax.evaluation.measures import measure_level
from qw_jax.evaluation.settings import EvalSettings
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.tables import MEASURES, Figures, Table, cell, number, spread
from qw_jax.runs.policy import StoredPolicy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DIAL_SETTINGS = (0.0, 0.25, 0.5, 0.75, 1.0, None)  # None is automatic
MOST_RUNS = 10
TURNING_S, TURNS_PER_S = 20.0, 1.0
PLOTTED = {"touchdown_m_s": 1, "swing_height_m": 1000, "steepest_ramp_deg": 1}  # and each one's factor to its label


def at_setting(evaluator: Evaluator, speed_m_s: float | None, runs: int, ramp: bool) -> list[Figures]:
    walk, trace = evaluator.walk(evaluator.command_for(speed_m_s or evaluator.usual_speed_m_s), runs)
    costs = measure_level(trace, np.full(runs, walk["command_m_s"]))["cot"]
    extra = {
        "cot": spread(costs[~trace.fell])[0],
        "quietness": spread(trace.outputs["quietness"].mean(axis=(0, 2))[~trace.fell])[0],
        "steepest_ramp_deg": evaluator.steepest_ramp_deg() if ramp else None,
    }
    return [{"quiet": evaluator.conditions.quiet, **walk, **extra}]


def while_turning(evaluator: Evaluator, speed_m_s: float | None, runs: int) -> list[Figures]:
    """Walk while the dial jumps, at random moments, to another of its settings."""
    values = np.array([runtime.OPTIONAL["quiet"] if quiet is None else quiet for quiet in DIAL_SETTINGS])
    rng = np.random.default_rng(evaluator.seed)
    positions = np.zeros(runs, int)
    turns = np.zeros(runs, int)

    def turn_and_command(simulation: Simulation) -> np.ndarray:
        due = rng.random(runs) < TURNS_PER_S / simulation.rate_hz
        positions[due] = (positions + rng.integers(1, len(values), runs))[due] % len(values)
        turns[due] += 1
        simulation.quiet[:] = values[positions]
        return np.array([speed_m_s or evaluator.usual_speed_m_s, 0, 0])

    trace = evaluator.simulation(range(runs)).run(turn_and_command, TURNING_S)
    speed = spread(trace.velocity[..., 0].mean(axis=0)[~trace.fell])[0]
    return [{"runs": runs, "turns": int(turns.sum()), "falls": int(trace.fell.sum()), "speed_m_s": speed}]


def evaluate_dial(policy: StoredPolicy, chosen: EvalSettings) -> Figures:
    spec = PolicySpec.of(policy, chosen)
    runs = min(chosen.runs, MOST_RUNS)
    jobs = [
        Job(replace(spec, conditions=replace(chosen, quiet=quiet)), at_setting, (chosen.speed, runs, chosen.ramp))
        for quiet in DIAL_SETTINGS
    ]
    *rows, turning = (record for (record,) in run_jobs([*jobs, Job(spec, while_turning, (chosen.speed, runs))]))
    return {"by_setting": rows, "turning": turning}


def dial_tables(dial: Figures) -> list[Table]:
    columns, turning = dial["by_setting"], dial["turning"]
    header = ["auto" if column["quiet"] is None else f"{column['quiet']:g}" for column in columns]
    rows = [[measure.label, *(cell(name, [column]) for column in columns)] for name, measure in MEASURES.items()]
    for name, label in (("cot", "Cost of transport"), ("quietness", "Dial in effect")):
        rows.append([label, *(number(column[name], ".2f") for column in columns)])
    turned = [[MEASURES[name].label, cell(name, [turning])] for name in ("speed_m_s", "falls", "runs")]
    return [
        Table(["Level walk with the dial at", *header], rows),
        Table(["Turning the dial in mid-stride", f"{turning['turns']} turns"], turned),
    ]


def dial_plot(dial: Figures) -> "Figure":
    from qw_jax.report.plots import panels  # Matplotlib is slow to load, and `qw eval` draws nothing

    *by_hand, automatic = dial["by_setting"]
    figure, axes = panels(len(PLOTTED), len(PLOTTED), 2.6)
    for axis, (name, factor) in zip(axes, PLOTTED.items(), strict=True):
        axis.plot(DIAL_SETTINGS[:-1], factor * np.array([row[name] for row in by_hand], float), "o-")
        if automatic[name] is not None:
            axis.axhline(factor * automatic[name], color="C1", linestyle="--")
        axis.set_title(MEASURES[name].label, fontsize=10)
        axis.set_ylim(bottom=0)
    figure.supxlabel("Dial, from sturdy to quiet", fontsize=10)
    return figure
