"""The velocity commands that an operator would give."""

import numpy as np

from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.trace import heading_rad
from qw_jax.runs.policy import StoredPolicy

ACCELERATION_M_S2 = 1.25
LOOK_AHEAD_M, STEERING_PER_S, STEERING_RAD_S = 2.0, 1.5, 0.5


def top_speed_m_s(policy: StoredPolicy, frequency_hz: float | None) -> float:
    """The fastest forward command that a policy takes. A single gait's depends on its stride frequency."""
    top = policy.controller.metadata["command_limits"][0][1]
    if "frequency" in policy.controller.inputs:
        (gait,) = policy.recipe.controller.gaits.values()
        return min(top, gait.top_m_s, gait.stride_m * (frequency_hz or gait.frequency_hz[1]))
    return top


def forward(speeds_m_s: np.ndarray, time_s: float) -> np.ndarray:
    """A command for each run, which rises from rest to its speed."""
    return np.outer(np.minimum(speeds_m_s, ACCELERATION_M_S2 * time_s), [1, 0, 0])


def steered(simulation: Simulation, speeds_m_s: np.ndarray) -> np.ndarray:
    """Forward, turning towards a point ahead on the centre line."""
    error = -np.arctan2(simulation.qpos[:, 1], LOOK_AHEAD_M) - heading_rad(simulation.qpos[:, 3:7])
    yaw_rate = np.clip(STEERING_PER_S * error, -STEERING_RAD_S, STEERING_RAD_S)
    return forward(speeds_m_s, simulation.time_s) + np.outer(yaw_rate, [0, 0, 1])
