"""`--check`: read the sensors while somebody moves the limp robot by hand, and judge their order, signs and units."""

from __future__ import annotations

import contextlib
import copy
import time
from collections.abc import Iterator
from typing import Any, Dict, NamedTuple

import numpy as np

from qw_jax.deploy.hinges import LEGS, read_hinges
from qw_jax.deploy.robot import STALE_SENSORS_S, Robot
from qw_jax.runtime import BY_JOINT, Controller

INSTRUCTIONS = f"""\
Nothing is sent to the motors. With the robot limp and level, best on a strap:
  1. Take the legs in turn: {", ".join(LEGS)}. Swing each outward and back, then forward and back.
  2. Lift the nose and lower it. Then lift the left side and lower it.
  3. Press on each foot as hard as the standing robot would.
Ctrl-C ends the check early."""
SIZES = {"joint_pos": 12, "joint_vel": 12, "gravity": 3, "gyro": 3, "contact": 4, "foot_force": 4}
MOVED_RAD = 0.25
PAST_LIMIT_RAD = 0.15
LEVEL_DEG = 20.0
SPAN_S = 0.2  # rates are compared over this long, which averages out their noise
RATE_RATIO = (0.7, 1.4)
PRESSED_FORCE = 10  # raw units

Readings = Dict[str, np.ndarray]  # each is (time, ...), in the policy's order


class Finding(NamedTuple):
    verdict: str  # ok, WRONG or untested
    text: str


def check(robot: Robot, controller: Controller, seconds: float) -> list[Finding]:
    """It never calls `write`."""
    now = getattr(robot, "now", time.monotonic)
    rows = []
    with contextlib.suppress(KeyboardInterrupt):
        for _ in range(max(1, round(seconds * controller.rate_hz))):
            age_s, sensors = robot.read()
            rows.append({"time_s": now(), "age_s": age_s, **copy.deepcopy(sensors)})
            robot.wait(1 / controller.rate_hz)
    if not rows:
        raise KeyboardInterrupt
    if unusable := list(_unusable(rows, controller)):
        return unusable
    seen = _in_policy_order(rows, controller)
    judges = (_freshness, _ranges, _legs, _joint_speeds, _tilts, _gyro, _feet)
    return [finding for judge in judges for finding in judge(seen, controller)]


def _unusable(rows: list[dict[str, Any]], controller: Controller) -> Iterator[Finding]:
    for name, size in SIZES.items():
        if name not in rows[0]:
            if name in controller.inputs and not (name == "contact" and "foot_force" in rows[0]):
                yield Finding("WRONG", f"The policy needs '{name}', which the robot does not give.")
        elif any(np.shape(row.get(name, ())) not in ((size,), (size // 3, 3)) for row in rows):
            yield Finding("WRONG", f"'{name}' must be {size} numbers in a row.")
        elif not np.isfinite([row[name] for row in rows]).all():
            yield Finding("WRONG", f"'{name}' is NaN or infinite at times.")


def _in_policy_order(rows: list[dict[str, Any]], controller: Controller) -> Readings:
    seen = {name: np.array([row[name] for row in rows], float) for name in ("time_s", "age_s")}
    joints = [controller.joint_names.index(name) for name in controller.metadata["joint_names"]]
    feet = [controller.foot_names.index(name) for name in controller.metadata["foot_names"]]
    for name in SIZES.keys() & rows[0].keys():
        order = joints if name in BY_JOINT else feet if SIZES[name] == 4 else [0, 1, 2]
        seen[name] = np.array([np.ravel(row[name]) for row in rows], float)[:, order]
    return seen


def _judged(right: object, if_right: str, if_wrong: str) -> Finding:
    return Finding("ok", if_right) if right else Finding("WRONG", if_wrong)


def _freshness(seen: Readings, _: Controller) -> Iterator[Finding]:
    oldest_s = seen["age_s"].max()
    text = f"The oldest reading was {1000 * oldest_s:.0f} ms old"
    yield _judged(oldest_s < STALE_SENSORS_S, f"{text}.", f"{text}; {1000 * STALE_SENSORS_S:.0f} ms stops a run.")


def _ranges(seen: Readings, controller: Controller) -> Iterator[Finding]:
    angles, (low, high) = seen["joint_pos"], np.transpose(controller.metadata["joint_limits"])
    outside = ((angles < low - PAST_LIMIT_RAD) | (angles > high + PAST_LIMIT_RAD)).any(axis=0)
    names = ", ".join(np.array(controller.metadata["joint_names"])[outside])
    cause = "they look like degrees" if np.abs(angles).max() > 2 * np.pi else "check their order, signs and zeros"
    yield _judged(not outside.any(), "All joints are within their ranges.", f"Out of range: {names}; {cause}.")


def _first_move(values: np.ndarray) -> tuple[float, float]:
    """The step at which a reading first leaves its start, and the sign of that move; or else infinity and 0."""
    change = values - values[0]
    steps = np.flatnonzero(np.abs(change) > MOVED_RAD)
    return (float(steps[0]), float(np.sign(change[steps[0]]))) if len(steps) else (np.inf, 0.0)


def _legs(seen: Readings, controller: Controller) -> Iterator[Finding]:
    moves = np.array([_first_move(angles) for angles in seen["joint_pos"].T]).reshape(4, 3, 2)
    steps, signs = moves[..., 0], moves[..., 1]
    if np.isinf(steps.min(axis=1)).any():
        yield Finding("untested", "The order of the legs and the signs of the hips: not every leg was moved.")
        return
    order = steps.min(axis=1).argsort().tolist()
    moved = f"The legs moved in the order {', '.join(LEGS[leg] for leg in order)}"
    yield _judged(order == [0, 1, 2, 3], f"{moved}.", f"{moved}, by the sensors; check the order of the joints.")

    axes, names = read_hinges(controller.metadata).axes, np.reshape(controller.metadata["joint_names"], (4, 3))
    legs = np.arange(4)
    # A hanging leg swings left about +x, and forward about -y.
    for way, about, turn in (("outward", 0, np.array([-1, 1, -1, 1])), ("forward", 1, -1)):
        hips = legs, np.abs(axes[:, :2, about]).argmax(axis=1)
        agreement = signs[hips] * np.sign(axes[hips][:, about]) * turn
        if (agreement < 0).any():
            wrong = ", ".join(names[hips][agreement < 0])
            yield Finding("WRONG", f"The first swing of {wrong} does not read as {way}; check the signs.")
        elif agreement.all():
            yield Finding("ok", f"Each leg's swing {way} reads as {way}.")
        else:
            yield Finding("untested", f"The signs of {', '.join(names[hips][agreement == 0])}: no swing {way} showed.")


def _rate_finding(name: str, of: str, values: np.ndarray, rates: np.ndarray, seen: Readings) -> Finding:
    """Whether `rates` add up to the changes in `values`. Both are (time, column)."""
    steps_s = np.diff(seen["time_s"])[:, None]
    summed = np.cumsum(np.vstack([0 * rates[:1], steps_s * (rates[1:] + rates[:-1]) / 2]), axis=0)
    span = max(1, int(np.searchsorted(seen["time_s"], seen["time_s"][0] + SPAN_S)))
    moved = np.ptp(values, axis=0) > MOVED_RAD
    changes, claimed = ((each[span:] - each[:-span])[:, moved] for each in (values, summed))
    if not changes.size:
        return Finding("untested", f"The sign and unit of '{name}': {of} did not move.")
    ratios = (changes * claimed).sum(axis=0) / np.square(changes).sum(axis=0)
    worst = ratios[np.abs(ratios - 1).argmax()]
    cause = "pass rad/s, not deg/s or rpm" if abs(worst) > 5 else "check its order and signs"
    wrong = f"'{name}' reads {worst:.2g} times the movement of {of}; {cause}."
    return _judged(RATE_RATIO[0] < worst < RATE_RATIO[1], f"'{name}' agrees with the movement of {of}.", wrong)


def _joint_speeds(seen: Readings, _: Controller) -> Iterator[Finding]:
    yield _rate_finding("joint_vel", "the joints", seen["joint_pos"], seen["joint_vel"], seen)


def _gyro(seen: Readings, _: Controller) -> Iterator[Finding]:
    if "gyro" in seen:
        # Seen from the trunk, gravity turns against the trunk's own turning.
        yield _rate_finding("gyro", "the trunk", seen["gravity"], np.cross(seen["gravity"], seen["gyro"]), seen)


def _tilts(seen: Readings, _: Controller) -> Iterator[Finding]:
    first = seen["gravity"][0]
    level = np.linalg.norm(first - [0, 0, -1]) < np.radians(LEVEL_DEG)
    text = f"'gravity' began at ({', '.join(f'{x:.2f}' for x in first)})"
    yield _judged(level, f"{text}.", f"{text}; a level robot's is (0, 0, -1).")
    (nose_step, nose), (side_step, side) = (_first_move(seen["gravity"][:, axis]) for axis in (0, 1))
    if not (nose and side):
        yield Finding("untested", "The axes of 'gravity': the trunk was not tilted both ways.")
        return
    yield _judged(
        nose < 0 and side < 0 and nose_step < side_step,
        "'gravity' shows the nose lifted, and then the left side.",
        "'gravity' does not show the nose lifted and then the left side; x is forward, y left and z up.",
    )


def _feet(seen: Readings, controller: Controller) -> Iterator[Finding]:
    names = np.array(controller.metadata["foot_names"])
    if "foot_force" in seen:
        least, most = np.percentile(seen["foot_force"], [1, 99], axis=0)
        spans = ", ".join(f"{name} {low:.0f} to {high:.0f}" for name, low, high in zip(names, least, most))
        if (most - least > PRESSED_FORCE).all():
            # Nearer to the unloaded reading, since a walking foot often carries little.
            thresholds = " ".join(f"{force:.0f}" for force in least + (most - least) / 3)
            yield Finding("ok", f"The foot forces span {spans}: try --foot-threshold {thresholds}.")
        else:
            yield Finding("untested", f"The foot forces span only {spans}: not every foot was pressed.")
    if "contact" in seen:
        still = np.ptp(seen["contact"], axis=0) == 0
        if seen["contact"].min() < 0 or seen["contact"].max() > 1:
            yield Finding("WRONG", "'contact' is outside 0 to 1; compare foot forces with a threshold.")
        elif still.any():
            yield Finding("untested", f"The switches of {', '.join(names[still])}: they never changed.")
        else:
            yield Finding("ok", "Each foot's switch went on and off.")
