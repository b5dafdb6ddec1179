"""How violent a change of gait is, against the steady new gait at the same command."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qw_jax.evaluation.commands import forward
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.measures import joint_power_w
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.tables import Figures, spread
from qw_jax.recipes.multigait.protocol.speed_ramp import TOP_M_S

LOW_M_S, RATE_M_S2 = 0.25, 0.25
START_S = (3.0, 4.25)  # a random wait, so that the runs switch at different points of the stride
PAUSE_S, PAUSES_APART_M_S = 3.0, 0.125
WINDOW_S = 1.0
SAME_M_S, NEAR_M_S = 0.02, 0.25
FADED = 0.01  # a gait with less weight has no part in a blend
TRANSITION_RUNS = 5


class PausingRamp:
    """A command that rises to the top and returns, and waits after a switch until the new gait is steady."""

    def __init__(self, starts_s: np.ndarray, top_m_s: float) -> None:
        self._span, self._resume_s = top_m_s - LOW_M_S, starts_s
        self._travelled, self._paused_at = np.zeros(len(starts_s)), np.full(len(starts_s), -np.inf)
        self._gait = np.zeros(len(starts_s), int)
        self.speeds: list[np.ndarray] = []

    def __call__(self, simulation: Simulation) -> np.ndarray:
        gait = simulation.outputs["gait"].argmax(axis=1) if simulation.outputs else self._gait
        may_pause = (self._travelled > 0) & (self._travelled - self._paused_at >= PAUSES_APART_M_S)
        pause, self._gait = (gait != self._gait) & may_pause, gait
        self._resume_s[pause], self._paused_at[pause] = simulation.time_s + PAUSE_S, self._travelled[pause]
        self._travelled += (simulation.time_s >= self._resume_s) * RATE_M_S2 / simulation.rate_hz
        self.speeds.append(LOW_M_S + np.maximum(0, self._span - np.abs(self._travelled - self._span)))
        return forward(self.speeds[-1], simulation.time_s)

    @property
    def finished(self) -> np.ndarray:
        return self._travelled > 2 * self._span + RATE_M_S2 * WINDOW_S


class Series(NamedTuple):
    """One run, at each of the controller's steps."""

    command_m_s: np.ndarray
    weights: np.ndarray
    peak_rad_s: np.ndarray  # of any joint, at any physics step
    power_w: np.ndarray


def find_switches(series: Series, rate_hz: int, first: int) -> list[Figures]:
    """Each switch from step `first` on. Its ratios are None where the run has no steady stretch to compare with."""
    window, gait = round(WINDOW_S * rate_hz), series.weights.argmax(axis=1)
    if len(gait) < 2 * window:
        return []
    settled = sliding_window_view(series.weights, 2 * window, axis=0).min(axis=-1) > 1 - FADED  # by start and gait
    commands, _, peaks, powers = (sliding_window_view(values[window:], window, axis=0) for values in series)
    switches = []
    for step in np.flatnonzero(np.diff(gait)) + 1:
        if step < first or step + window > len(gait):
            continue
        began, command, weight = step, series.command_m_s[step], series.weights[:, gait[step]]
        while began and FADED < weight[began - 1] < weight[began]:
            began -= 1
        apart = np.where(settled[:, gait[step]], np.abs(commands - command).max(axis=1), np.inf)
        steady, during = apart <= min(apart.min() + SAME_M_S, NEAR_M_S), slice(began, step + window)
        ratios = {"joint_velocity_ratio": None, "power_ratio": None}
        if steady.any():
            ratios = {
                "joint_velocity_ratio": (series.peak_rad_s[during].max() / np.median(peaks[steady].max(1))).item(),
                "power_ratio": (series.power_w[during].mean() / powers[steady].mean()).item(),
            }
        switches.append({"command_m_s": float(command), "from": int(gait[step - 1]), "to": int(gait[step]), **ratios})
    return switches


def transition_runs(evaluator: Evaluator, runs: Sequence[int]) -> list[Figures]:
    simulation, names = evaluator.simulation(runs), evaluator.gait_names
    starts_s = np.array([np.random.default_rng([evaluator.seed, run, 2]).uniform(*START_S) for run in runs])
    ramp, rate_hz = PausingRamp(starts_s.copy(), min(TOP_M_S, evaluator.top_m_s)), simulation.rate_hz
    chunks, fell, ends = [], np.zeros(len(runs), bool), np.zeros(len(runs), int)
    while len(simulation.running):
        trace = simulation.run(ramp, 1.0)
        actions = np.round(np.arange(rate_hz) / rate_hz / trace.dt_s).astype(int)
        peaks = np.maximum.reduceat(np.abs(trace.joint_vel).max(axis=-1), actions)
        power = np.add.reduceat(np.abs(joint_power_w(trace).sum(axis=-1)), actions) * trace.dt_s * rate_hz
        chunks.append((trace.outputs["gait"][actions], peaks, power))
        fell |= trace.fell
        ends[simulation.running] = len(ramp.speeds)
        simulation.stop(fell | ramp.finished)
    columns = [np.array(ramp.speeds), *map(np.concatenate, zip(*chunks, strict=True))]
    records = []
    for i, end in enumerate(ends):
        switches = find_switches(Series._make(column[:end, i] for column in columns), rate_hz, starts_s[i] * rate_hz)
        named = [switch | {"from": names[switch["from"]], "to": names[switch["to"]]} for switch in switches]
        records.append({"fell": bool(fell[i]), "switches": named})
    return records


def smoothness(records: Sequence[Figures]) -> Figures:
    """Means over the runs' own means, and every switch."""
    each_run = {
        name: [spread(switch[name] for switch in record["switches"])[0] for record in records]
        for name in ("joint_velocity_ratio", "power_ratio")
    }
    return {
        **{name: spread(values)[0] for name, values in each_run.items()},
        "falls": sum(record["fell"] for record in records),
        "runs": len(records),
        "each_run": each_run,
        "switches": [switch for record in records for switch in record["switches"]],
    }
