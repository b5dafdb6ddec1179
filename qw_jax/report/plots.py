"""Plots of learning and of walking."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from qw_jax.evaluation.trace import Trace
from qw_jax.learn.logs import Row
from qw_jax.robots.anatomy import LEGS

WIDTH_INCHES = 10.0
MOST_POINTS = 300
FOOTFALL_S = 3.0
CURVES_CAPTION = "Means over the training robots. A dashed line marks the start of the second phase."
CURVES = {
    "reward": "Reward per second",
    "tracking": "Tracking (of 2)",
    "touchdown_m_s": "Touchdown speed while exploring (m/s)",
    "falls_per_s": "Falls per robot-second",
    "action_std": "Exploration noise",
    "learning_rate": "Learning rate",
    "terrain_level": "Terrain level",
    "speed_level": "Speed level",
    "velocity_error": "Velocity error",
}


def panels(count: int, columns: int, height_inches: float, share_x: bool = True) -> tuple[Figure, list[Axes]]:
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH_INCHES, rows * height_inches + 0.4), layout="constrained")
    axes: list[Axes] = []
    for i in range(count):
        axes.append(figure.add_subplot(rows, columns, i + 1, sharex=axes[0] if axes and share_x else None))
        axes[-1].spines[["top", "right"]].set_visible(False)
        axes[-1].tick_params(which="both", labelsize=8)
    return figure, axes


def _series(rows: Sequence[Row], name: str) -> np.ndarray:
    if name == "touchdown_m_s":
        return _series(rows, "landing_speeds_per_s") / np.maximum(_series(rows, "landings_per_s"), 1e-9)
    stride = -(-len(rows) // MOST_POINTS)
    return uniform_filter1d(np.array([row.get(name, np.nan) for row in rows], float), stride, mode="nearest")[::stride]


def curves(runs: Mapping[str, Sequence[Sequence[Row]]], titles: Mapping[str, str], columns: int) -> Figure:
    """`runs` has each controller's seeds. A dashed line marks where each enters its second phase."""
    figure, axes = panels(len(titles), columns, 7 / columns)
    for axis, (name, title) in zip(axes, titles.items(), strict=True):
        axis.set_title(title, fontsize=10)
        for i, seeds in enumerate(runs.values()):
            for rows in seeds:
                axis.plot(_series(rows, "steps") / 1e6, _series(rows, name), color=f"C{i}", linewidth=1.2, gid=str(i))
                if change := next((row for row in rows if row["phase"] > 1), None):
                    axis.axvline(change["steps"] / 1e6, color=f"C{i}", linestyle="--", linewidth=0.8)
        if name == "learning_rate":
            axis.set_yscale("log")
    figure.supxlabel("Million steps", fontsize=10)
    if len(runs) > 1:
        handles = {line.get_gid(): line for line in axes[0].lines if line.get_gid()}
        legend_above(figure, list(handles.values()), list(runs))
    return figure


def legend_above(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    for text in figure.legend(handles, names, loc="outside upper center", ncols=4, frameon=False).get_texts():
        text.set_parse_math(False)  # a folder's name is not a formula


def learning(runs: Mapping[str, Sequence[Sequence[Row]]]) -> Figure:
    """The main curves that these runs logged."""
    logged = {name for seeds in runs.values() for rows in seeds for name in rows[-1]}
    logged |= {"touchdown_m_s"} if "landings_per_s" in logged else set()
    return curves(runs, {name: title for name, title in CURVES.items() if name in logged}, columns=3)


def reward_terms(rows: Sequence[Row]) -> Figure:
    titles = {name: name.removeprefix("reward/") for name in rows[-1] if name.startswith("reward/")}
    return curves({"": [rows]}, titles, columns=4)


def shade_contacts(axis: Axes, time_s: np.ndarray, contact: np.ndarray) -> None:
    axis.fill_between(
        time_s, 0, 1, where=list(contact), transform=axis.get_xaxis_transform(), color="0.85", linewidth=0
    )


def footfalls(trace: Trace) -> Figure:
    """Each foot's height in the first run, shaded while it touches the floor."""
    steps = round(FOOTFALL_S / trace.dt_s)
    contact, heights_mm = trace.contact[:steps, 0], 1000 * trace.foot_height_m[:steps, 0]
    time_s, (figure, axes) = np.arange(len(contact)) * trace.dt_s, panels(4, 1, 0.8)
    for foot, axis in enumerate(axes):
        shade_contacts(axis, time_s, contact[:, foot])
        axis.plot(time_s, heights_mm[:, foot], linewidth=1.2)
        axis.set(ylim=(-0.5, max(5.0, 1.05 * heights_mm.max())), xlim=(0, time_s[-1]))
        axis.set_ylabel(LEGS[foot], rotation=0, ha="right", va="center", fontsize=9)
        axis.tick_params(labelbottom=foot == 3)
    figure.supxlabel("Seconds", fontsize=10)
    return figure
