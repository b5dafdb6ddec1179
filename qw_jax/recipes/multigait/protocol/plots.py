"""Plots of cost against speed, and of the speed ramp."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from qw_jax.evaluation.tables import Figures
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.multigait.protocol.speed_ramp import TIMES_S, ramp_command
from qw_jax.report.plots import legend_above, panels
from qw_jax.robots.anatomy import LEGS

COST_TITLES = {"cot": "The paper's cost of transport", "positive_cot": "Positive work", "absolute_cot": "Absolute work"}
FOOTFALL_STARTS_S, FOOTFALL_S = (2.0, 6.0, TIMES_S[2]), 2.0


def cost_against_speed(
    controllers: Mapping[str, Sequence[Sequence[Figures]]], looks: Mapping[str, Figures] | None = None
) -> Figure:
    """A line for each seed's figures by speed, broken where it does not hold the speed."""
    figure, axes = panels(len(COST_TITLES), len(COST_TITLES), 4.2)
    handles = {}
    for axis, (cost, title) in zip(axes, COST_TITLES.items(), strict=True):
        for i, (name, seeds) in enumerate(controllers.items()):
            look: dict[str, Any] = {"color": f"C{i}", "marker": "o", "markersize": 3, "linewidth": 1.2}
            look |= (looks or {}).get(name, {})
            for rows in seeds:
                costs = [row[cost] if row["held"] else np.nan for row in rows]
                (handles[name],) = axis.plot([row["command_m_s"] for row in rows], costs, **look)
        axis.set(title=title, xlabel="Command (m/s)")
        axis.set_ylim(bottom=0)
    legend_above(figure, list(handles.values()), list(handles))
    return figure


def _spans(flags: np.ndarray, dt_s: float, start_s: float = 0.0) -> list[tuple[float, float]]:
    """The start and length of each stretch in which a flag is set."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2) * dt_s
    return [(start_s + first, last - first) for first, last in edges]


def along_the_ramp(trace: Trace, top_m_s: float, gait_names: Sequence[str]) -> Figure:
    """The first run's speed, shaded by its gait, and the clock's frequency."""
    every = slice(None, None, trace.steps_per_action)
    time_s = np.arange(len(trace.qpos))[every] * trace.dt_s
    figure, (speed, *others) = panels(2 if gait_names else 1, 1, 2.2)
    speed.plot(time_s, trace.velocity[every, 0, 0], color="black", linewidth=0.7, label="measured")
    speed.plot(time_s, ramp_command(time_s, top_m_s), "--", color="C3", linewidth=1, label="command")
    speed.set(ylabel="Forward speed (m/s)", xlim=(0, trace.seconds))
    for i, name in enumerate(gait_names):
        spans = _spans(trace.outputs["gait"][:, 0].argmax(axis=-1) == i, trace.dt_s)
        look: dict[str, Any] = {"transform": speed.get_xaxis_transform(), "alpha": 0.25, "linewidth": 0}
        speed.broken_barh(spans, (0, 1), color=f"C{i}", label=name, **look)
    for axis in others:
        axis.plot(time_s, trace.outputs["stride_hz"][every, 0, 0], color="black", linewidth=1)
        axis.set(ylabel="Strides a second")
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    figure.supxlabel("Seconds", fontsize=10)
    return figure


def footfalls(trace: Trace, top_m_s: float) -> Figure:
    """Three stretches of the first run: each foot's contacts, over the stance that the clock asks for."""
    figure, axes = panels(len(FOOTFALL_STARTS_S), 1, 1.5, share_x=False)
    for axis, start_s in zip(axes, FOOTFALL_STARTS_S, strict=True):
        steps = slice(round(start_s / trace.dt_s), round((start_s + FOOTFALL_S) / trace.dt_s))
        for foot in range(4):
            if "swing" in trace.outputs:
                stance = _spans(trace.outputs["swing"][steps, 0, foot] < 0.5, trace.dt_s, start_s)
                axis.broken_barh(stance, (foot - 0.42, 0.84), color="0.82", linewidth=0)
            contacts = _spans(trace.contact[steps, 0, foot], trace.dt_s, start_s)
            axis.broken_barh(contacts, (foot - 0.18, 0.36), color="C0", linewidth=0)
        axis.set(xlim=(start_s, start_s + FOOTFALL_S), ylim=(3.5, -0.5), yticks=range(4), yticklabels=LEGS)
        axis.set_title(f"About {ramp_command(start_s + FOOTFALL_S / 2, top_m_s):.1f} m/s", fontsize=10)
    figure.supxlabel("Seconds", fontsize=10)
    return figure
