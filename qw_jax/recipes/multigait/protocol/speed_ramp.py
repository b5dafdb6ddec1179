"""The speed ramp: from standing to the top speed and back."""

import numpy as np

from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.tables import Figures, spread
from qw_jax.evaluation.trace import Trace

TOP_M_S = 2.5
TIMES_S, SHARES = (0, 1, 11, 13, 23, 25), (0, 0, 1, 1, 0, 0)
RAMP_RUNS = 3
USED_S = 1.0  # a gait counts as used if it has this long


def ramp_command(time_s: np.ndarray | float, top_m_s: float) -> np.ndarray:
    return np.asarray(top_m_s * np.interp(time_s, TIMES_S, SHARES))


def speed_ramp(evaluator: Evaluator, runs: int = RAMP_RUNS) -> tuple[Figures, Trace]:
    top = min(TOP_M_S, evaluator.top_m_s)
    trace = evaluator.simulation(range(runs)).run(lambda now: ramp_command(now.time_s, top) * np.eye(3)[0], TIMES_S[-1])
    time_s = np.arange(len(trace.qpos)) * trace.dt_s
    speed = trace.velocity[..., 0].astype(float)
    up = ~trace.fell
    commands = ramp_command(time_s, top)
    weights = trace.outputs.get("gait", np.zeros((*speed.shape, 0)))
    gait_s = (weights * ~np.maximum.accumulate(trace.down)[..., None])[commands > 0].mean(axis=1).sum(0) * trace.dt_s
    figures = {
        "top_command_m_s": top,
        "top_speed_m_s": spread(speed[commands == top].mean(axis=0)[up])[0],
        "rmse_m_s": spread(np.sqrt(((speed - commands[:, None]) ** 2).mean(axis=0))[up])[0],
        "gaits": [name for name, seconds in zip(evaluator.gait_names, gait_s, strict=True) if seconds >= USED_S],
        "falls": int((~up).sum()),
        "runs": runs,
    }
    return figures, trace
