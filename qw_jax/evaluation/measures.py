"""The measures of a walk, taken from a trace on a level floor."""

from typing import NamedTuple

import numpy as np

from qw_jax.evaluation.trace import Trace
from qw_jax.robots.motor_noise import motor_noise

# A shorter flight is a bounce. Training counts air in whole control steps, so tasks/env.py asks for half a step less.
LANDING_AIR_S = 0.03
STEP_AIR_S = 0.1


class Swings(NamedTuple):
    """Every flight of a foot that both begins and ends within a trace."""

    run: np.ndarray
    foot: np.ndarray
    landing: np.ndarray  # the first physics step of the contact
    air_s: np.ndarray
    peak_m: np.ndarray
    touchdown_m_s: np.ndarray


def find_swings(trace: Trace) -> Swings:
    rows, heights = [], trace.foot_height_m
    for run, foot in np.ndindex(trace.contact.shape[1:]):
        change = np.diff(trace.contact[:, run, foot].astype(int))
        lifts, landings = np.flatnonzero(change < 0) + 1, np.flatnonzero(change > 0) + 1
        for lift, landing in zip(lifts, landings[landings > lifts[0]] if len(lifts) else [], strict=False):
            speed = np.linalg.norm(trace.foot_velocity[landing, run, foot])
            rows.append(
                (run, foot, landing, (landing - lift) * trace.dt_s, heights[lift:landing, run, foot].max(), speed)
            )
    table = np.array(rows, float).reshape(-1, 6).T
    return Swings(*table[:3].astype(int), *table[3:])


def real_landings(swings: Swings) -> np.ndarray:
    """Which swings are more than a bounce."""
    return swings.air_s > LANDING_AIR_S - 1e-9


def real_steps(swings: Swings, least_height_m: float) -> np.ndarray:
    """Which swings are long and high enough to be steps."""
    return (swings.air_s > STEP_AIR_S - 1e-9) & (swings.peak_m >= least_height_m)


def _acceleration(trace: Trace, speeds: np.ndarray) -> np.ndarray:
    """Mean length of the acceleration vector, by differences at the controller's rate, as in training."""
    change = np.diff(speeds[:: trace.steps_per_action], axis=0)
    return np.linalg.norm(change, axis=-1).mean(axis=0) / (trace.steps_per_action * trace.dt_s)


def measure_runs(trace: Trace, least_height_m: float) -> dict[str, np.ndarray]:
    """Each measure for each run. It is NaN where there is nothing to measure, as for a robot that never steps."""
    swings, runs = find_swings(trace), trace.contact.shape[1]
    landings, steps = real_landings(swings), real_steps(swings, least_height_m)

    def mean(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(swings.run, values * chosen, runs) / np.bincount(swings.run, chosen, runs)

    steps_by_foot = np.bincount(swings.run * 4 + swings.foot, steps, runs * 4).reshape(runs, 4)
    slid_m = (trace.contact * np.linalg.norm(trace.foot_velocity[..., :2], axis=-1)).sum(axis=0) * trace.dt_s
    velocity = trace.velocity.mean(axis=0, dtype=float)
    gears_w = motor_noise(trace.torque_nm, trace.joint_vel, trace.robot.anatomy.torque_limits)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "speed_m_s": velocity[:, 0],
            "touchdown_m_s": np.fmax(mean(swings.touchdown_m_s, landings), mean(swings.touchdown_m_s, steps)),
            "joint_acceleration_rad_s2": _acceleration(trace, trace.joint_vel),
            "trunk_acceleration_rad_s2": _acceleration(trace, trace.gyro[..., :2]),
            "swing_height_m": mean(swings.peak_m, swings.air_s > STEP_AIR_S - 1e-9),
            "steps_per_s": steps_by_foot.min(axis=1) / trace.seconds,
            "slip_share": slid_m.max(axis=1) / (np.hypot(*velocity[:, :2].T) * trace.seconds),
            "motor_noise_w": gears_w.mean(axis=0),
        }


def joint_power_w(trace: Trace) -> np.ndarray:
    return trace.torque_nm * trace.joint_vel


def measure_level(trace: Trace, commands_m_s: np.ndarray) -> dict[str, np.ndarray]:
    """Each run's speed tracking, cost of transport and agreement with its clock; NaN where there is none."""
    speed = trace.velocity[..., 0].astype(float)
    mean_speed = speed.mean(axis=0)
    power = joint_power_w(trace)
    nothing = np.full(len(commands_m_s), np.nan)
    weight_speed_w = trace.robot.weight_n * np.where(mean_speed > 0, mean_speed, np.nan)
    swing, stride_hz = trace.outputs.get("swing"), trace.outputs.get("stride_hz")
    return {
        "speed_m_s": mean_speed,
        "rmse_m_s": np.sqrt(((speed - commands_m_s) ** 2).mean(axis=0)),
        "cot": np.abs(power.sum(axis=-1)).mean(axis=0, dtype=float) / weight_speed_w,
        "positive_cot": power.clip(0).sum(axis=-1).mean(axis=0, dtype=float) / weight_speed_w,
        "absolute_cot": np.abs(power).sum(axis=-1).mean(axis=0, dtype=float) / weight_speed_w,
        "contact_agreement": nothing if swing is None else (trace.contact != (swing > 0.5)).mean(axis=(0, 2)),
        "stride_hz": nothing if stride_hz is None else stride_hz.mean(axis=(0, 2), dtype=float),
    }
