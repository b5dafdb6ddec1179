"""A policy's verdict in plain words: does it step with every foot, follow each kind of command, and stay up?"""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qw_jax.evaluation.settings import Conditions
from qw_jax.evaluation.trials import FULL_SPEED, STAND, run_trials
from qw_jax.runs.policy import StoredPolicy, open_file
from qw_jax.runs.recipe import Recipe

TOLERANCE_SHARE = 0.5  # of a command: a robot that misses by more is nearer to standing still than to obeying
LEAST_STEPS_PER_S = 0.5
MOST_DRAGGED_SHARE = 0.5  # beyond this, a foot slides further than it swings
DIAL_ENDS = (0.0, 1.0)
PASSES = "It steps with every foot, follows every kind of command that it was trained for, and stays up."

Trials = dict[str, dict[str, Any]]
Fault = dict[str, str]  # "kind", "fault" and "advice"


def policy_verdict(
    policy: StoredPolicy, conditions: Conditions | None = None, seed: int = 0, other_falls: Sequence[str] = ()
) -> dict[str, Any]:
    """The `verdict` of `eval.json` and of the ONNX file. `other_falls` says where else the robot fell."""
    conditions = conditions or Conditions()
    variants = {"": conditions}
    if "quiet" in policy.controller.inputs and conditions.quiet is None:
        variants = {f" at dial {end:g}": replace(conditions, quiet=end) for end in DIAL_ENDS}
    trials = {
        name + suffix: trial
        for suffix, variant in variants.items()
        for name, trial in run_trials(policy, variant, seed).items()
    }
    faults = find_faults(trials, policy.recipe, policy.controller.foot_names, other_falls)
    summary = " ".join(fault["fault"] for fault in faults) or PASSES
    model = {"model": conditions.robot} if conditions.robot else {}
    return {"passed": not faults, "summary": summary, **model, "faults": faults, "trials": trials}


def with_verdict(content: bytes) -> bytes:
    """A stored controller, evaluated on perfect hardware, with its verdict in the metadata."""
    from qw_jax.exporter.policy_file import with_metadata  # evaluation alone does not load JAX

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "policy.onnx"
        file.write_bytes(content)
        return with_metadata(content, {"verdict": policy_verdict(open_file(file))})


def stored_verdict(policy: StoredPolicy) -> dict[str, Any]:
    """The verdict in the policy's file. A file that has none is evaluated now."""
    return policy.controller.metadata.get("verdict") or policy_verdict(policy)


def find_faults(trials: Trials, recipe: Recipe, feet: Sequence[str], other_falls: Sequence[str] = ()) -> list[Fault]:
    """The faults that the trials show. At full speed only falls count, since the motors may not reach it."""
    upright = {name: t for name, t in trials.items() if not t["fell"] and not name.startswith(FULL_SPEED)}
    moving = {name: trial for name, trial in upright.items() if not name.startswith(STAND)}
    fallen = [name for name, trial in trials.items() if trial["fell"]]
    falls = [f"when told: {', '.join(fallen)}", *other_falls] if fallen else other_falls
    misses = {name: miss for name, trial in upright.items() if (miss := _miss(trial, recipe))}
    # A robot that ignores one command takes no steps under it, which is no fault of its feet.
    lame = _lame_feet({name: trial for name, trial in moving.items() if name not in misses} or moving, feet)

    longer = f"more steps (--init-from this policy --steps {recipe.steps})"
    faults = []
    if falls:
        advice = f"To stay up, try {longer}, or a narrower --commands.vx; `qw robot` shows whether the robot can stand."
        faults.append({"kind": "falls", "fault": f"It falls {'; and '.join(falls)}.", "advice": advice})
    if lame:
        advice = f"To lift the feet, try {_for_higher_steps(recipe)}, or {longer}."
        faults.append({"kind": "feet", "fault": f"Not every foot steps: {'; '.join(lame)}.", "advice": advice})
    if misses:
        advice = f"To follow commands, try {longer}, more weight on the track rewards, or lighter penalties."
        missed = "; ".join(f"{name} ({miss})" for name, miss in misses.items())
        faults.append({"kind": "commands", "fault": f"It does not follow: {missed}.", "advice": advice})
    return faults


def _miss(trial: dict[str, Any], recipe: Recipe) -> str | None:
    """How the mean motion departs from the command. What should be zero may reach half the slowest trained command."""
    asked, measured = np.array(trial["command"]), np.array(trial["measured"], float)
    error = measured - asked
    if abs(error[2]) > TOLERANCE_SHARE * (abs(asked[2]) or recipe.commands.slowest_rad_s):
        return f"turns at {measured[2]:z.2f} rad/s for {asked[2]:.2f}"
    if np.hypot(*error[:2]) > TOLERANCE_SHARE * (np.hypot(*asked[:2]) or recipe.commands.slowest_m_s):
        axis = np.abs(error[:2]).argmax()
        return f"{('vx', 'vy')[axis]} is {measured[axis]:z.2f} m/s for {asked[axis]:.2f}"
    return None


def _lame_feet(moving: Trials, feet: Sequence[str]) -> list[str]:
    """A clause for each group of feet that fail in the same trials."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for index, foot in enumerate(feet):
        failed = tuple(
            name
            for name, trial in moving.items()
            if trial["steps_per_s"][index] < LEAST_STEPS_PER_S or trial["dragged_share"][index] > MOST_DRAGGED_SHARE
        )
        if failed:
            groups.setdefault(failed, []).append(foot)
    return [
        f"{', '.join(names)} {'does' if len(names) == 1 else 'do'} not lift clear of the floor "
        + ("under any command" if len(failed) == len(moving) else f"when told: {', '.join(failed)}")
        for failed, names in groups.items()
    ]


def _for_higher_steps(recipe: Recipe) -> str:
    if recipe.controller.gait or recipe.controller.gaits:
        return "a higher --task.swing-height-m"
    return "a higher --rewards.air-time, a heavier --rewards.foot-slip"
