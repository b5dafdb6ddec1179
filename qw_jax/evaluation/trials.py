"""The trials behind a verdict: each kind of command that a policy was trained for, on a level floor in C MuJoCo."""

from typing import Any

import numpy as np

from qw_jax.evaluation.commands import top_speed_m_s
from qw_jax.evaluation.evaluator import COMMANDS, SETTLE_S, Evaluator, finite
from qw_jax.evaluation.measures import find_swings, real_landings
from qw_jax.evaluation.settings import Conditions
from qw_jax.evaluation.trace import Trace
from qw_jax.runs.policy import StoredPolicy

STAND, FULL_SPEED = "stand", "full speed"
MEASURE_S = 6.0
STEP_HEIGHT_SHARE = 0.01  # of the leg's length; a lower swing only skims the floor


def trial_commands(policy: StoredPolicy, frequency_hz: float | None = None) -> dict[str, np.ndarray]:
    """Each trained kind of command, from the middle of its range in that direction; and the fastest forward one."""
    trained = policy.recipe.commands
    ranges = np.array([trained.vx, trained.vy, trained.yaw_rate])
    if trained.only_m_s:
        ranges[0] = trained.only_m_s
    if policy.recipe.controller.gaits:  # training keeps to what the stride can reach, and to half of that sideways
        top = top_speed_m_s(policy, frequency_hz)
        ranges[0] = ranges[0].clip(-top, top)
        ranges[1] = ranges[1].clip(-top / 2, top / 2)
    slowest = (trained.slowest_m_s, trained.slowest_m_s, trained.slowest_rad_s)

    # An axis that was never at zero in training keeps moving in the other axes' trials.
    never_still = (ranges.prod(axis=1) > 0) & (trained.straight_share == 0)
    never_still[0] |= trained.only_m_s > 0
    base = np.where(never_still, ranges.mean(axis=1), 0.0)

    commands = {}
    for name, direction in COMMANDS.items():
        axis, sign = np.abs(direction).argmax(), sum(direction)
        low, high = np.sort(sign * ranges[axis]).clip(min=0)
        if high > 0:
            commands[name] = base.copy()
            commands[name][axis] = sign * min(high, max((low + high) / 2, slowest[axis]))
    if trained.standing_share > 0:
        commands[STAND] = np.zeros(3)
    if "forward" in commands and ranges[0, 1] > commands["forward"][0]:
        commands[FULL_SPEED] = np.array([ranges[0, 1], *base[1:]])
    return commands


def run_trials(policy: StoredPolicy, conditions: Conditions, seed: int) -> dict[str, dict[str, Any]]:
    """What the robot did under each of `trial_commands`. Figures by foot are in the order of `foot_names`."""
    commands = trial_commands(policy, conditions.frequency)
    if not commands:
        return {}
    asked = np.array(list(commands.values()))
    easing_m_s2 = policy.recipe.controller.acceleration_m_s2
    settle_s = SETTLE_S + (min(np.abs(asked).max() / easing_m_s2, MEASURE_S) if easing_m_s2 else 0)
    whole = Evaluator(policy, seed, conditions).simulation(range(len(asked))).run(asked, settle_s + MEASURE_S)
    trace = whole.after(settle_s)
    steps_per_s = _steps_per_s(trace)
    dragged_share = _dragged_share(trace)
    fell = whole.fell
    return {
        name: {
            "command": asked[run].tolist(),
            "measured": [finite(x) for x in trace.velocity[:, run].mean(axis=0, dtype=float)],
            "fell": bool(fell[run]),
            "steps_per_s": steps_per_s[run].tolist(),
            "dragged_share": [finite(x) for x in dragged_share[run]],
        }
        for run, name in enumerate(commands)
    }


def _steps_per_s(trace: Trace) -> np.ndarray:
    """(run, foot) how often a foot swings clear of the floor."""
    swings, runs = find_swings(trace), trace.contact.shape[1]
    clear = real_landings(swings) & (swings.peak_m >= STEP_HEIGHT_SHARE * trace.robot.leg_length_m)
    return np.bincount(swings.run * 4 + swings.foot, clear, runs * 4).reshape(runs, 4) / trace.seconds


def _dragged_share(trace: Trace) -> np.ndarray:
    """(run, foot) the share of a foot's way that it covers while it touches the floor."""
    speed = np.linalg.norm(trace.foot_velocity[..., :2], axis=-1)
    return (speed * trace.contact).sum(axis=0) / speed.sum(axis=0).clip(min=1e-9)
