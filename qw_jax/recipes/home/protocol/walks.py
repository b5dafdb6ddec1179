"""The field test's walks on a level floor: at a measured speed, under each command, and on other hardware."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qw_jax import runtime
from qw_jax.evaluation.commands import ACCELERATION_M_S2
from qw_jax.evaluation.evaluator import COMMANDS, Driven, Evaluator, finite
from qw_jax.evaluation.measures import measure_level, measure_runs
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.tables import Figures
from qw_jax.evaluation.trace import Trace
from qw_jax.robots.size import USUAL_TURN_RAD_S
from qw_jax.terrain.protocol.house import Carpet

SETTLE_S = 3.0
LEVEL_S, WALK_S, COMMAND_S = 10.0, 5.0, 4.0  # how long each kind of walk is measured
FAST, FAST_SHARE = "fast", 3.0  # of the usual speed
LATENCIES_MS = (0, 10, 20, 30, 40)
PAYLOAD_SHARE = 0.2  # of the robot's mass
MEASURED = ("speed_m_s", "touchdown_m_s", "swing_height_m", "steps_per_s", "cot", "positive_cot", "absolute_cot")


def walk(simulation: Simulation, commands: np.ndarray, seconds: float) -> tuple[Trace, np.ndarray]:
    """The trace after the robots have come up to speed and settled, and which of them ever fell."""

    def rising(now: Simulation) -> np.ndarray:
        return commands.clip(-ACCELERATION_M_S2 * now.time_s, ACCELERATION_M_S2 * now.time_s)

    fell = simulation.run(rising, SETTLE_S).fell
    trace = simulation.run(commands, seconds)
    return trace, fell | trace.fell


def _forward(
    evaluator: Evaluator, simulation: Simulation, rows: Sequence[str], command_m_s: float, seconds: float = WALK_S
) -> list[Figures]:
    """A record of each run, under the name of its row."""
    trace, fell = walk(simulation, np.array([command_m_s, 0, 0]), seconds)
    measured = measure_level(trace, np.full(len(fell), command_m_s)) | measure_runs(trace, evaluator.least_step_m)
    figures = {name: measured[name] for name in MEASURED}
    if "quietness" in trace.outputs:
        figures["dial"] = trace.outputs["quietness"].mean(axis=(0, 2))
    return [
        {"row": row, "fell": bool(fell[i]), "command_m_s": command_m_s}
        | {name: None if fell[i] else finite(values[i]) for name, values in figures.items()}
        for i, row in enumerate(rows)
    ]


def level(evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    command_m_s = evaluator.command_for(speed_m_s)
    return _forward(evaluator, evaluator.simulation(tries), ["level"] * len(tries), command_m_s, LEVEL_S)


def commands(evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    """The share of each command that the robot makes, along that command. A fall makes none of it."""
    sizes = [speed_m_s, speed_m_s, USUAL_TURN_RAD_S]
    asked = {name: np.multiply(direction, sizes) for name, direction in COMMANDS.items() if any(direction)}
    if (fast_m_s := round(FAST_SHARE * evaluator.usual_speed_m_s, 2)) <= evaluator.top_m_s:
        asked[FAST] = np.array([fast_m_s, 0, 0])
    table = np.repeat(list(asked.values()), len(tries), axis=0)
    trace, fell = walk(evaluator.simulation([*tries] * len(asked)), table, COMMAND_S)
    size = np.linalg.norm(table, axis=1)
    made = np.where(fell, 0, (trace.velocity.mean(axis=0, dtype=float) * table).sum(axis=1) / size)
    dial = trace.outputs["quietness"].mean(axis=(0, 2)) if "quietness" in trace.outputs else np.full(len(fell), np.nan)
    return [
        {"row": str(row), "fell": bool(fell[i]), "asked": size[i], "made": made[i], "share": made[i] / size[i]}
        | {"dial": None if fell[i] else finite(dial[i])}
        for i, row in enumerate(np.repeat(list(asked), len(tries)))
    ]


def latency(evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    hardware = [replace(evaluator.conditions, latency_ms=late_ms) for late_ms in LATENCIES_MS for _ in tries]
    simulation = evaluator.simulation([*tries] * len(LATENCIES_MS), hardware=hardware)
    return _forward(evaluator, simulation, [f"{each.latency_ms:g} ms" for each in hardware], speed_m_s)


def carpet(evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    simulation = evaluator.simulation(tries, Carpet(evaluator.house_scale))
    return _forward(evaluator, simulation, ["carpet"] * len(tries), speed_m_s)


def payload(evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    laden = replace(evaluator.conditions, payload_kg=PAYLOAD_SHARE * evaluator.policy.robot.mass_kg)
    records = _forward(evaluator, evaluator.simulation(tries, hardware=laden), ["payload"] * len(tries), speed_m_s)
    return [record | {"payload_kg": laden.payload_kg} for record in records]


def switches(evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    """Stuck switches, behind the runtime's guard as on a user's robot, and with that guard off."""
    controller = evaluator.policy.controller
    if "contact" not in controller.inputs:
        return []
    assert isinstance(controller, runtime.Controller)
    unguarded = copy.copy(controller)
    unguarded.hanging = True
    hardware = [replace(evaluator.conditions, stuck_switches=stuck) for stuck in ("on", "off") for _ in tries]
    records = []
    for suffix, driver in (("", controller), (", no guard", unguarded)):
        driven = replace(evaluator, policy=Driven(evaluator.policy.robot, driver))
        simulation = driven.simulation([*tries] * 2, hardware=hardware)
        simulation.logs_alarms = False
        walked = _forward(driven, simulation, [f"stuck {each.stuck_switches}{suffix}" for each in hardware], speed_m_s)
        stops_s = {alarm.run: alarm.time_s for alarm in simulation.early_alarms if "'contact'" in alarm.cause}
        for run, record in enumerate(walked):
            stopped = run in stops_s  # the robot then sinks to the floor, which is no fall
            records.append(record | {"fell": record["fell"] and not stopped, "stopped": stopped})
            records[-1]["stopped_at_s"] = stops_s.get(run)
    return records
