"""Crossing the terrains, steered as an operator would."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from qw_jax.evaluation.commands import ACCELERATION_M_S2, steered
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.measures import joint_power_w
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.tables import Figures, Table, gait_mix, number, spread
from qw_jax.evaluation.trace import Trace
from qw_jax.terrain.protocol.layout import COURSE_END_M, COURSE_START_M, COURSE_WIDTH_M
from qw_jax.terrain.protocol.mixed import MixedCourse

CROSSING_M_S = 0.5
TIME_LIMIT_SHARE = 2.0  # of the time that the command would take
STUCK_M, STUCK_S = 0.1, 6.0
CHECK_EVERY_S = 0.2
TRIES_AT_ONCE = 25
PACE_SAMPLES = 100
GAIT_PARAMETERS = ("stride_hz", "lift")
OUTCOMES = ("crossed", "fell", "strayed", "stuck", "late")


class Referee:
    """Decides how each try ends. `outcomes` and `seconds` are filled in place, and an open try has no outcome."""

    def __init__(self, simulation: Simulation, end_m: float, limits_s: np.ndarray, scale: float = 1.0) -> None:
        self.simulation, self.end_m, self.limits_s, self.scale = simulation, end_m, limits_s, scale
        self.outcomes, self.seconds = np.full(len(limits_s), "", object), np.zeros(len(limits_s))
        # Where and when each last gained ground.
        self._mark_m, self._mark_s = simulation.qpos[:, 0].copy(), np.zeros(len(limits_s))

    def judge(self, trace: Trace) -> None:
        """After each stretch of the simulation."""
        going, (x, y), now_s = self.outcomes == "", self.simulation.qpos[:, :2].T, self.simulation.time_s
        self.seconds[going] = now_s
        gained = x > self._mark_m + self.scale * STUCK_M
        self._mark_m[gained], self._mark_s[gained] = x[gained], now_s
        decided = {
            "fell": trace.fell,
            "strayed": np.abs(y) > min(self.scale, 1) * COURSE_WIDTH_M / 2,
            "crossed": (trace.foot_position[-1, ..., 0] > self.end_m).all(axis=-1),
            "stuck": self.seconds - self._mark_s >= STUCK_S,
            "late": self.seconds >= self.limits_s,
        }
        self.outcomes[going] = np.select(list(decided.values()), list(decided), "")[going]


def crossings(
    evaluator: Evaluator, terrain: str | None, tries: Sequence[int], speeds_m_s: float | Sequence[float] = CROSSING_M_S
) -> list[Figures]:
    """A record of each try, at one speed for all or one each. The mixed course sets its own speeds."""
    grounds, given = [evaluator.course(terrain, each) for each in tries], np.full(len(tries), speeds_m_s, float)
    end_m = MixedCourse.end_m if isinstance(grounds[0], MixedCourse) else COURSE_END_M

    def speeds_at(places_m: np.ndarray) -> np.ndarray:
        places = zip(grounds, places_m, given, strict=True)
        wanted = [ground.speed_m_s(x) if isinstance(ground, MixedCourse) else speed for ground, x, speed in places]
        return np.minimum(wanted, evaluator.top_m_s)

    speeds, simulation = speeds_at(np.zeros(len(tries))), evaluator.simulation(tries, grounds)
    simulation.move_back(speeds**2 / (2 * ACCELERATION_M_S2))  # a run-up
    paces = np.mean([1 / speeds_at(np.full(len(tries), x)) for x in np.linspace(0, end_m, PACE_SAMPLES)], axis=0)
    limits_s = TIME_LIMIT_SHARE * (speeds / ACCELERATION_M_S2 + end_m * paces)
    start_m, work_j = simulation.qpos[:, 0].copy(), np.zeros(len(tries))
    referee = Referee(simulation, end_m, limits_s)
    outcomes, seconds = referee.outcomes, referee.seconds
    gait_steps = np.zeros((len(tries), len(evaluator.gait_names)))
    sums = {name: np.zeros(len(tries)) for name in GAIT_PARAMETERS}
    while (going := outcomes == "").any():
        trace = simulation.run(lambda now: steered(now, speeds_at(now.qpos[:, 0])), CHECK_EVERY_S)
        work_j += going * np.abs(joint_power_w(trace)).sum(axis=(0, 2)) * trace.dt_s
        referee.judge(trace)
        x = simulation.qpos[:, 0]
        simulation.stop(outcomes != "")
        if "gait" in trace.outputs:
            on_course = going & (x > COURSE_START_M) & (x < end_m)
            gait_steps[on_course] += trace.outputs["gait"].sum(axis=0)[on_course]
            for name in sums.keys() & trace.outputs.keys():
                sums[name][on_course] += trace.outputs[name].sum(axis=(0, 2))[on_course]
    steps = np.maximum(gait_steps.sum(axis=1), 1)
    costs = work_j / (simulation.robot.weight_n * np.maximum(simulation.qpos[:, 0] - start_m, STUCK_M))
    return [
        {
            "command_m_s": None if isinstance(grounds[i], MixedCourse) else float(speeds[i]),
            "outcome": outcomes[i],
            "seconds": float(seconds[i]),
            "reached_m": float(simulation.qpos[i, 0] - COURSE_START_M),
            "absolute_cot": float(costs[i]) if outcomes[i] == "crossed" else None,
            "gait_shares": dict(zip(evaluator.gait_names, (gait_steps[i] / steps[i]).tolist(), strict=True)),
            "stride_hz": float(sums["stride_hz"][i] / steps[i]) or None,
            "lift": float(sums["lift"][i] / steps[i]) if "lift" in simulation.outputs else None,
        }
        for i in range(len(tries))
    ]


def success(records: Sequence[Figures]) -> Figures:
    """How many tries ended in each way, what those that crossed cost, and the share of the time in each gait."""
    counts = Counter(record["outcome"] for record in records)
    costs = [record.get("absolute_cot") for record in records]
    clocked = [record for record in records if record["stride_hz"]]
    shares = {
        name: float(np.mean([record["gait_shares"][name] for record in clocked]))
        for name in (clocked[0]["gait_shares"] if clocked else ())
    }
    return {
        "command_m_s": records[0]["command_m_s"],
        "tries": len(records),
        **{outcome: counts[outcome] for outcome in OUTCOMES},
        "absolute_cot": spread(costs)[0],
        "each_try": {"absolute_cot": costs},
        "gait_shares": shares,
        **{name: spread(record.get(name) for record in clocked)[0] for name in GAIT_PARAMETERS},
    }


def batches(tries: int, at_once: int = TRIES_AT_ONCE) -> list[range]:
    return [range(first, min(first + at_once, tries)) for first in range(0, tries, at_once)]


def cross_terrain(evaluator: Evaluator, terrain: str, tries: int, speed_m_s: float | None) -> Figures:
    """The outcomes on one terrain. It runs in this process, since a worker would not know a user's terrain."""
    speed_m_s = speed_m_s or evaluator.usual_speed_m_s
    return success([record for batch in batches(tries) for record in crossings(evaluator, terrain, batch, speed_m_s)])


def crossings_table(terrains: Figures) -> Table:
    """A row for each terrain's `success`."""
    rows = [
        [
            name,
            number(result["command_m_s"], ".2f"),
            *(str(result[outcome]) for outcome in OUTCOMES),
            number(result["absolute_cot"], ".2f"),
            gait_mix(result["gait_shares"]),
        ]
        for name, result in terrains.items()
    ]
    return Table(["Terrain", "m/s", *map(str.capitalize, OUTCOMES), "Cost", "Gaits"], rows)
