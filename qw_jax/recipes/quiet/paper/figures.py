"""The paper's Figs. 3, 4 and 5. Its measured levels and our simulated ones never share an axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.tables import Figures, spread
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.quiet.paper import published
from qw_jax.recipes.quiet.paper.claims import LEVEL, RAMP, Seeds
from qw_jax.recipes.quiet.paper.measurements import FOOT, gain_scales, step_landings, walks
from qw_jax.report.plots import panels, shade_contacts
from qw_jax.runs.policy import StoredPolicy

COLOURS = {entry.label: f"C{i}" for i, entry in enumerate(published.CONTROLLERS.values())}
COLOURS |= {"Sony normal": "black", "Sony quiet": "teal"}
DIAL_COLOUR = "navy"


def _beside_the_paper(x_label: str) -> tuple[Figure, list]:
    figure, axes = panels(2, 2, 3.8, share_x=False)
    axes[0].set(title="The paper, on the real aibo", xlabel=x_label, ylabel="Measured level (dB)")
    axes[1].set(title="Ours, in C MuJoCo", xlabel=x_label, ylabel="Simulated level (dB)")
    return figure, axes


def _one_legend(figure: Figure) -> Figure:
    handles = {
        label: handle for axis in figure.axes for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles, loc="outside right center", frameon=False, fontsize=9)
    return figure


def level_against_speed(seeds: Seeds) -> Figure:
    figure, (theirs, ours) = _beside_the_paper("Measured speed (cm/s)")
    for label, points in published.FIG_3.items():
        theirs.plot(*np.transpose(points), "o-", color=COLOURS[label], label=label)
    for recipe, runs in seeds.items():
        label = published.CONTROLLERS[recipe].label
        for seed in filter(walks, runs):
            if points := [(100 * p["speed_m_s"], p[LEVEL]) for p in seed.get("by_speed", []) if p["touchdown_m_s"]]:
                ours.plot(*np.transpose(points), "o-", color=COLOURS[label], label=label, markersize=4, linewidth=1)
    return _one_legend(figure)


def _dial_curve(axis: Axes, dial: Figures) -> None:
    *by_hand, automatic = points = np.array([[row[RAMP], row[LEVEL]] for row in dial["by_setting"]], float)
    axis.plot(*points[:-1].T, "s-", color=DIAL_COLOUR, label="Dial (ours)", markersize=4, linewidth=1.2)
    axis.plot(*automatic, "*", color=DIAL_COLOUR, label="Dial, automatic", markersize=12)
    for row, point in zip(dial["by_setting"], by_hand, strict=False):
        axis.annotate(f"{row['quiet']:g}", point, (5, 3), textcoords="offset points", fontsize=8, color=DIAL_COLOUR)


def level_against_ramp(seeds: Seeds, dials: Sequence[Figures]) -> Figure:
    figure, (theirs, ours) = _beside_the_paper("Steepest ramp (°)")
    for entry in [*published.CONTROLLERS.values(), *published.SONY]:
        if entry.level_db:
            theirs.plot(
                entry.ramp_deg, entry.level_db, "o", color=COLOURS[entry.label], label=entry.label, markersize=9
            )
    for recipe, runs in seeds.items():
        label = published.CONTROLLERS[recipe].label
        if walking := list(filter(walks, runs)):
            ramps, levels = ([seed[name] for seed in walking] for name in (RAMP, LEVEL))
            ours.plot(ramps, levels, ".", color=COLOURS[label], alpha=0.6)
            ours.plot(spread(ramps)[0], spread(levels)[0], "o", color=COLOURS[label], label=label, markersize=9)
    for dial in dials:
        _dial_curve(ours, dial)
    return _one_legend(figure)


def one_step(policy: StoredPolicy, trace: Trace) -> Figure | None:
    """The right foreleg from mid-stance to mid-stance, with touchdown at time zero."""
    landings = step_landings(trace, Evaluator(policy).least_step_m)
    if len(landings) < 3:
        return None
    half = (landings[2] - landings[1]) // 2
    steps = np.arange(max(0, landings[1] - half), landings[1] + half)
    time_s, (figure, (gains, speed)) = (steps - landings[1]) * trace.dt_s, panels(2, 1, 2.0)
    gains.plot(
        time_s, gain_scales(policy, trace)[steps], label=policy.robot.anatomy.joint_names[3 * FOOT : 3 * FOOT + 3]
    )
    gains.set(ylabel="Gain scale", ylim=(0, 1))
    speed.plot(time_s, np.linalg.norm(trace.foot_velocity[steps, 0, FOOT], axis=-1), color="black")
    speed.set(ylabel="Paw speed (m/s)", xlabel="Seconds from touchdown")
    for axis in (gains, speed):
        shade_contacts(axis, time_s, trace.contact[steps, 0, FOOT])
    return _one_legend(figure)
