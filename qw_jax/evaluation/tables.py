"""Evaluations as tables of text, for the terminal and for reports."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qw_jax.terrain.protocol import COURSES
from qw_jax.terrain.protocol.house import OBSTACLES

Figures = dict[str, Any]
PAPER_SPEEDS_M_S = {"low": 0.375, "medium": 0.9, "high": 1.5}  # of the multi-gait paper's tables


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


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
    "steps_per_s": Measure("Real steps a second (laziest foot)", "{:.2f}".format),
    "slip_share": Measure("Slip (worst foot, % of distance)", lambda share: f"{100 * share:.1f}"),
    "simulated_level_db": Measure("Simulated sound level (dB)", "{:.1f}".format),
    "motor_noise_w": Measure("Simulated motor noise (W)", "{:.2f}".format),
    "steepest_ramp_deg": Measure("Steepest ramp (°)", lambda degrees: f"{round(degrees, 1):g}"),
    "falls": Measure("Falls", lambda count: f"{round(count, 1):g}"),
    "runs": Measure("Runs", "{:g}".format),
}
GAIT_MEASURES = {
    **{f"rmse_{name}_m_s": Measure(f"RMSE at {v} m/s", "{:.4f}".format) for name, v in PAPER_SPEEDS_M_S.items()},
    **{
        f"cot_{name}": Measure(f"Cost of transport at {v} m/s", "{:.3f}".format) for name, v in PAPER_SPEEDS_M_S.items()
    },
    "cot_avg": Measure("Average cost of transport", "{:.3f}".format),
    "positive_cot_avg": Measure("Average positive-work cost", "{:.3f}".format),
    "absolute_cot_avg": Measure("Average absolute-work cost", "{:.3f}".format),
    "absolute_cot_cruise": Measure("Absolute-work cost, 0.6 to 1.6 m/s", "{:.3f}".format),
    "speeds_held": Measure("Speeds held and averaged (of 10)", lambda count: f"{round(count, 1):g}"),
    "contact_agreement": Measure("Contact agreement", "{:.1%}".format),
    **{f"success_{name}": Measure(f"Success: {name}", "{:.0%}".format) for name in COURSES},
    "success_blind": Measure("Success: low platforms, no map", "{:.0%}".format),
    "success_mixed": Measure("Success: mixed course", "{:.0%}".format),
    "joint_velocity_ratio": Measure("Joint-velocity ratio at transitions", "{:.2f}".format),
    "speed_ramp_falls": Measure("Falls on the speed ramp", lambda count: f"{round(count, 1):g}"),
}
FIELD_MEASURES = {
    **{name: MEASURES[name] for name in ("speed_m_s", "touchdown_m_s", "swing_height_m", "steps_per_s", "falls")},
    "mean_dial": Measure("Dial in effect", "{:.2f}".format),
    "cot": Measure("Cost of transport, net power", "{:.2f}".format),
    "positive_cot": Measure("Cost of transport, positive work", "{:.2f}".format),
    "absolute_cot": Measure("Cost of transport, all work", "{:.2f}".format),
    "worst_command_share": Measure("Share made of the worst command", "{:z.0%}".format),
    "fast_m_s": Measure("Speed when told to run (m/s)", "{:z.2f}".format),
    "success_shove": Measure("Stays up after a shove", "{:.0%}".format),
    **{f"success_{name}": Measure(f"Success: {name.replace('_', ' ')}", "{:.0%}".format) for name in OBSTACLES},
    "stuck_switches_m_s": Measure("Speed without foot sensors (m/s)", "{:z.2f}".format),
    "late_m_s": Measure("Speed 40 ms late (m/s)", "{:z.2f}".format),
    "carpet_m_s": Measure("Speed on carpet (m/s)", "{:z.2f}".format),
    "payload_m_s": Measure("Speed with a payload (m/s)", "{:z.2f}".format),
    "runs": Measure("Tries of each", "{:g}".format),
}


def measures_of(figures: Figures) -> dict[str, Measure]:
    return {"gaits": GAIT_MEASURES, "field": FIELD_MEASURES}.get(figures.get("protocol", ""), MEASURES)


def number(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)


def spread(values: Iterable[float | None]) -> tuple[float | None, float | None]:
    """Mean and sample standard deviation of the values that exist."""
    kept = [value for value in values if value is not None and np.isfinite(value)]
    return float(np.mean(kept)) if kept else None, float(np.std(kept, ddof=1)) if len(kept) > 1 else None


def cell(name: str, seeds: Sequence[Figures]) -> str:
    mean, deviation = spread(seed.get(name) for seed in seeds)
    if mean is None:
        return "–"
    text = (MEASURES | GAIT_MEASURES | FIELD_MEASURES)[name].text
    return text(mean) if deviation is None or name == "runs" else f"{text(mean)} ± {text(deviation)}"


def measures_table(columns: dict[str, Sequence[Figures]]) -> Table:
    """A column for each controller, over its seeds."""
    header = [name if len(seeds) == 1 else f"{name} ({len(seeds)} seeds)" for name, seeds in columns.items()]
    measures = measures_of(next(iter(columns.values()))[0])
    if measures is FIELD_MEASURES:  # parts may have been left out
        taken = {name for seeds in columns.values() for name in seeds[0]}
        measures = {name: measure for name, measure in measures.items() if name in taken}
    rows = [[measure.label, *(cell(name, seeds) for seeds in columns.values())] for name, measure in measures.items()]
    return Table(["Level walk in C MuJoCo" if measures is MEASURES else "In C MuJoCo", *header], rows)


def verdict_lines(verdict: Figures) -> list[str]:
    """The verdict, and then what to try."""
    headline = f"{'PASSES' if verdict['passed'] else 'FAILS'}. {verdict['summary']}"
    headline += f" The model is {verdict['model']}." if verdict.get("model") else ""
    return [headline, *(fault["advice"] for fault in verdict["faults"])]


def commands_table(figures: Figures) -> Table:
    def triple(values: Sequence[float | None]) -> str:
        return "  ".join("–" if x is None else f"{round(x, 3) + 0:+.3f}" for x in values)

    rows = [
        [
            name,
            triple(row["command"]),
            "fell" if row["fell"] else triple(row["measured"]),
            f"{row['landings_per_s']:.1f}",
        ]
        for name, row in figures["commands"].items()
    ]
    return Table(["Command", "Asked vx, vy, yaw rate", "Measured", "Landings/s"], rows)


def gait_mix(shares: dict[str, float]) -> str:
    """The gaits that had a twentieth of the time or more."""
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    return ", ".join(f"{name} {share:.0%}" for name, share in ranked if share >= 0.05) or "–"
