"""Tune the convex MPC for cost of transport and tracking, by coordinate search: `tune_mpc.py [ROBOT...]`."""

import sys
from dataclasses import replace

import numpy as np

from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.simulation import Simulation
from qw_jax.recipes.multigait.mpc import ConvexMpc, MpcSettings
from qw_jax.robots.robot import Robot, load_robot
from qw_jax.terrain.level import LEVEL

SPEEDS_M_S, SEEDS = np.array([0.375, 0.9, 1.5]), range(1000, 1003)
SETTLE_S, MEASURE_S = 2.0, 2.0
RMSE_WEIGHT = 2.0  # per m/s
LEAST_GAIN = 0.002
# For each setting: its public or customary value, the factor of its first steps, and its least and most.
SEARCH = {
    "swing_share": (0.45, 1.1, 0.3, 0.5),
    "stride_hz": (2.0, 1.2, 1.0, 4.0),
    "stride_hz_per_m_s": (0.5, 1.5, 0.05, 1.5),
    "swing_height_m": (0.06, 1.25, 0.04, 0.1),
    "height_share": (0.72, 1.08, 0.6, 0.9),
    "width_share": (1.0, 1.25, 0.5, 1.3),
    "foothold_gain_s": (0.1, 2.0, 0.01, 0.3),
    "swing_kp": (60.0, 1.6, 10.0, 200.0),
    "swing_kd": (1.5, 1.6, 0.3, 4.0),
    "force_weight": (1e-5, 3.0, 1e-6, 1e-3),
    "tilt_weight": (5.0, 3.0, 0.5, 100.0),
    "height_weight": (10.0, 3.0, 1.0, 200.0),
    "speed_weight": (1.0, 3.0, 0.1, 20.0),
}


def score(robots: list[Robot], settings: MpcSettings) -> float:
    scores = []
    for robot in robots:
        simulation = Simulation(robot, ConvexMpc(robot, settings), LEVEL, SEEDS, HardwareModel())
        whole = simulation.run(np.outer(SPEEDS_M_S, [1, 0, 0]), SETTLE_S + MEASURE_S)
        if whole.fell.any():
            return np.inf
        trace = whole.after(SETTLE_S)
        speeds, power_w = trace.velocity[..., 0], abs((trace.torque_nm * trace.joint_vel).sum(axis=-1))
        cost = power_w.mean(axis=0) / (robot.weight_n * abs(speeds.mean(axis=0)))
        scores.append(cost + RMSE_WEIGHT * np.sqrt(((speeds - SPEEDS_M_S) ** 2).mean(axis=0)))
    return float(np.mean(scores))


def main() -> None:
    robots = [load_robot(name) for name in sys.argv[1:] or ("a1", "lite3")]
    best = MpcSettings(**{name: first for name, (first, *_) in SEARCH.items()})
    least = score(robots, best)
    print(f"{least:.3f} at the start")
    for power in (1, 0.5):
        for name, (_, factor, low, high) in SEARCH.items():
            start = best
            for step in (factor**power, factor**-power):
                while (value := float(f"{np.clip(getattr(best, name) * step, low, high):.2g}")) != getattr(best, name):
                    tried = replace(best, **{name: value})
                    if (result := score(robots, tried)) > least - LEAST_GAIN:
                        break
                    best, least = tried, result
                    print(f"{least:.3f} with {name} = {value:g}", flush=True)
                if best != start:
                    break
    print(best)


if __name__ == "__main__":
    main()
