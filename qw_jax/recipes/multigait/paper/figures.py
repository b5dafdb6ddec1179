"""The paper's Figs. 1 and 2, and the map of the selector's choices."""

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from qw_jax.evaluation.tables import PAPER_SPEEDS_M_S, Figures
from qw_jax.recipes.multigait.paper.claims import Results
from qw_jax.recipes.multigait.paper.controllers import CONTROLLERS
from qw_jax.recipes.multigait.paper.published import SINGLE_GAITS, TABLE_3
from qw_jax.recipes.multigait.paper.tables import choice_text
from qw_jax.recipes.multigait.protocol.plots import cost_against_speed
from qw_jax.report.plots import panels

GAIT_COLOURS = {"walk": "C0", "trot": "C1", "gallop": "C2"}
LOOKS: dict[str, Figures] = {
    **{
        name: {"color": GAIT_COLOURS[gait], "linestyle": "-" if i % 2 else "--"}
        for i, (name, (gait, _)) in enumerate(SINGLE_GAITS.items())
    },
    "fsm": {"color": "C3"},
    "multigait": {"color": "black", "linewidth": 2.4, "zorder": 3},
    "table": {"color": "C6"},
    "zeroed": {"color": "black", "linestyle": ":"},
    "fsm-all": {"color": "C3", "linestyle": "--"},
    "eg": {"color": "C4"},
    "mpc": {"color": "C5"},
    "blended": {"color": "C7", "linestyle": ":"},
    "springs": {"color": "C9"},
}


def costs(results: Results, names: list[str]) -> Figure:
    """Stars are the paper's Table 3."""
    lines = {CONTROLLERS[name].label: [results[name]["by_speed"]] for name in names}
    figure = cost_against_speed(lines, {CONTROLLERS[name].label: LOOKS[name] for name in names})
    for name in names:
        if name in TABLE_3:
            speeds = list(PAPER_SPEEDS_M_S.values())
            figure.axes[0].plot(speeds, TABLE_3[name], "*", color=LOOKS[name]["color"], markersize=9)
    figure.axes[0].autoscale(axis="y")
    figure.axes[0].set_ylim(bottom=0)
    return figure


def ratios(results: Results) -> Figure | None:
    found = {
        name: [s["joint_velocity_ratio"] for s in figures["transitions"]["switches"] if s["joint_velocity_ratio"]]
        for name, figures in results.items()
        if figures["transitions"]
    }
    if not (found := {name: values for name, values in found.items() if values}):
        return None
    figure, axes = panels(len(found), 1, 0.9)
    edges = np.histogram_bin_edges([0.9, 1.1, *np.concatenate(list(found.values()))], 40)
    for axis, (name, values) in zip(axes, found.items(), strict=True):
        axis.hist(values, edges.tolist(), color=LOOKS[name]["color"])
        axis.axvline(1, color="0.5", linestyle="--", linewidth=0.8)
        axis.set_ylabel(CONTROLLERS[name].label, rotation=0, ha="right", va="center", fontsize=9)
    figure.supxlabel("Joint-velocity ratio", fontsize=10)
    return figure


def choices(cells_by_ground: dict[str, list[Figures]]) -> Figure:
    """Each cell mixes the gaits' colours by their shares of the time."""
    figure, (axis,) = panels(1, 1, 4.2)
    speeds = [f"{cell['command_m_s']:g}" for cell in cells_by_ground["level"]]
    colours = np.ones((len(cells_by_ground), len(speeds), 3))
    for row, cells in enumerate(cells_by_ground.values()):
        for column, cell in enumerate(cells):
            for gait, share in cell["gait_shares"].items():
                colours[row, column] -= 0.5 * share * (1 - np.array(to_rgb(GAIT_COLOURS.get(gait, "C7"))))
            axis.text(column, row, choice_text(cell).replace(", ", "\n"), ha="center", va="center", fontsize=8)
    axis.imshow(colours, aspect="auto", interpolation="none")
    axis.set(xticks=range(len(speeds)), xticklabels=speeds, xlabel="Command (m/s)")
    axis.set(yticks=range(len(cells_by_ground)), yticklabels=list(cells_by_ground))
    return figure
