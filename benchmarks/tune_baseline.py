"""Tune the quiet paper's baseline for tracking and the ramp, by a greedy search: `tune_baseline.py FOLDER`.

One that walks in real steps beats any that does not. The search never reads how loud a policy is.
Run it again to resume.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import qw_jax
from qw_jax.recipes.quiet.paper.measurements import walks
from qw_jax.recipes.quiet.recipes import BASELINE, FIXED_GAINS, QUIET, WALKING

START = replace(BASELINE, controller=FIXED_GAINS, task=QUIET.task, rewards=WALKING, steps=8_000_000, seed=10)
MISS_WEIGHT_DEG = 50  # a degree of ramp is worth 2% of the command
# Each is tried on top of those that were kept.
CHANGES: dict[str, dict[str, Any]] = {
    "start": {},
    "tight-speed": {"task.speed_tolerance": 0.015, "task.speed_lead": 1.0},
    "long-steps": {"rewards.air_time": 5.0},
    "cheap-torque": {"rewards.torque": -0.005},
    "firm-gains": {"controller.kp": (7.0, 7.0)},
    "free-trunk": {"rewards.tilt": -2.0, "rewards.vertical_speed": -1.5},
    "less-slip": {"rewards.foot_slip": -0.45},
}


def tracking_miss(figures: dict[str, Any]) -> float:
    """The mean over the commands to move of the velocity's miss along the command, as a share of it."""
    rows = [(np.array(row["command"]), np.array(row["measured"], float)) for row in figures["commands"].values()]
    return float(np.mean([abs(made @ asked / (asked @ asked) - 1) for asked, made in rows if asked.any()]))


def main() -> None:
    kept, best = dict[str, Any](), (False, -np.inf)
    for name, change in CHANGES.items():
        folder = Path(sys.argv[1]) / name
        if folder.exists():
            qw_jax.train(resume=folder, eval_runs=0)
        else:
            qw_jax.train(START, out=folder, eval_runs=0, **kept | change)
        figures = qw_jax.evaluate(folder, runs=4, seed=START.seed)
        ramp_deg, miss = figures["steepest_ramp_deg"], tracking_miss(figures)
        score = walks(figures), ramp_deg - MISS_WEIGHT_DEG * miss
        gait = "walks" if walks(figures) else "does not walk"
        print(f"{name}: {gait}, climbs {ramp_deg}°, misses by {miss:.1%}{', kept' * (score > best)}", flush=True)
        if score > best:
            kept, best = kept | change, score
    print(kept)


if __name__ == "__main__":
    main()
