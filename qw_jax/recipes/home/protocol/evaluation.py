"""The whole field test for one policy, or any of its parts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from qw_jax.errors import unknown
from qw_jax.evaluation.crossing import OUTCOMES, batches
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.jobs import Job, PolicySpec, run_jobs
from qw_jax.evaluation.obstacles import obstacle_tries
from qw_jax.evaluation.settings import EvalSettings
from qw_jax.evaluation.tables import Figures, spread
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.home.protocol import walks
from qw_jax.recipes.home.protocol.shove import shove
from qw_jax.runs.policy import StoredPolicy
from qw_jax.terrain.protocol.house import OBSTACLES

DEFAULTS = {"runs": 10, "latency_ms": 20.0, "sensor_noise": 1.0}
TRIES_AT_ONCE = 10
COUNTED = {"fell": "falls", "stopped": "stopped", "quiet_again": "quiet_again"}  # a record's key, and its count's


def obstacle(name: str, evaluator: Evaluator, tries: Sequence[int], speed_m_s: float) -> list[Figures]:
    steps = OBSTACLES[name].scaled(evaluator.house_scale)
    return [
        {"row": name, "riser_m": steps.riser_m} | {key: value for key, value in record.items() if key != "stride_hz"}
        for record in obstacle_tries(evaluator, steps, tries, speed_m_s)
    ]


# Each gives a record for each run, whose "row" names its row in the figures.
PARTS: dict[str, Callable[[Evaluator, Sequence[int], float], list[Figures]]] = {
    "level": walks.level,
    "commands": walks.commands,
    "shove": shove,
    **{name: partial(obstacle, name) for name in OBSTACLES},
    "switches": walks.switches,
    "latency": walks.latency,
    "carpet": walks.carpet,
    "payload": walks.payload,
}


def chosen_parts(chosen: EvalSettings) -> list[str]:
    for name in chosen.only:
        if name not in PARTS:
            raise unknown("part of the field test", name, PARTS)
    wanted = chosen.only or [name for name in PARTS if chosen.terrain or name not in OBSTACLES]
    return [name for name in PARTS if name in wanted]


def _row(records: Sequence[Figures]) -> Figures:
    """Counts of what happened, and means of what was measured."""
    row: Figures = {"tries": len(records)}
    for key in dict.fromkeys(key for record in records for key in record if key != "row"):
        values = [record.get(key) for record in records]
        if key == "outcome":
            row |= {outcome: values.count(outcome) for outcome in OUTCOMES}
        elif key in COUNTED:
            row[COUNTED[key]] = values.count(True)
        else:
            row[key] = spread(values)[0]
    return row


def _headline(parts: Figures) -> Figures:
    """The figures that are compared between policies."""
    rows = {name: row for part in parts.values() for name, row in part.items()}
    figures = {name: value for name, value in rows.get("level", {}).items() if name != "tries"}
    if "dial" in figures:  # that key is the other protocols' sweep of the dial
        figures["mean_dial"] = figures.pop("dial")
    if shares := {name: row["share"] for name, row in parts.get("commands", {}).items() if name != walks.FAST}:
        figures |= {"worst_command": min(shares, key=shares.__getitem__), "worst_command_share": min(shares.values())}
        figures["fast_m_s"] = rows.get(walks.FAST, {}).get("made")
    if "shove" in rows:
        figures["success_shove"] = 1 - rows["shove"]["falls"] / rows["shove"]["tries"]
    figures |= {f"success_{name}": rows[name]["crossed"] / rows[name]["tries"] for name in OBSTACLES if name in rows}
    others = {"late_m_s": f"{walks.LATENCIES_MS[-1]} ms", "carpet_m_s": "carpet", "payload_m_s": "payload"}
    figures |= {key: _made_m_s(rows[name]) for key, name in others.items() if name in rows}
    if parts.get("switches"):
        figures["stuck_switches_m_s"] = min(_made_m_s(rows[name]) for name in ("stuck on", "stuck off"))
    elif "switches" in parts and "level" in rows:  # it reads none
        figures["stuck_switches_m_s"] = _made_m_s(rows["level"])
    return figures


def _made_m_s(row: Figures) -> float:
    """The mean speed, where a robot that fell or was stopped makes none."""
    return (row["speed_m_s"] or 0) * (1 - (row["falls"] + row.get("stopped", 0)) / row["tries"])


def evaluate_field(policy: StoredPolicy, chosen: EvalSettings) -> tuple[Figures, Trace | None]:
    """The figures, which hold each part's rows under "field", and the trace of one level walk."""
    spec = PolicySpec.of(policy, chosen)
    evaluator = Evaluator(policy, chosen.seed, chosen)
    speed_m_s = chosen.speed or evaluator.usual_speed_m_s
    records = {name: defaultdict[str, list[Figures]](list) for name in chosen_parts(chosen)}
    jobs = [
        (name, Job(spec, PARTS[name], (tries, speed_m_s)))
        for name in records
        for tries in batches(chosen.runs, TRIES_AT_ONCE)
    ]
    for (name, _), result in zip(jobs, run_jobs([job for _, job in jobs]), strict=True):
        for record in result:
            records[name][record["row"]].append(record)
    parts = {name: {row: _row(runs) for row, runs in rows.items()} for name, rows in records.items()}
    figures, trace = _headline(parts) | {"runs": chosen.runs, "field": parts}, None
    if "level" in parts:
        trace, _ = walks.walk(evaluator.simulation([0]), np.array([figures["command_m_s"], 0, 0]), walks.WALK_S)
    return figures, trace
