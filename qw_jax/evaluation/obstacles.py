"""Crossing a sill, a step or stairs from a level run-up, steered as an operator would."""

from collections.abc import Sequence

import numpy as np

from qw_jax.evaluation import crossing
from qw_jax.evaluation.commands import steered
from qw_jax.evaluation.evaluator import Evaluator, finite
from qw_jax.evaluation.tables import Figures
from qw_jax.terrain.protocol.house import Steps

STRIDE_M = 0.4  # starts are spread over this, so that the feet meet the edge in every part of a stride
HEADING_ERROR_DEG = 5.0
PAST_M = 0.5  # from the last edge to the hindmost foot
BEFORE_M = (0.1, 0.4)  # from the foremost foot to the first edge: where the dial counts as before the obstacle
AFTER_S = 3.0
DIAL_PLACES = ("before", "on", "after")


def evenly(tries: Sequence[int], seed: int, stream: int = 0) -> np.ndarray:
    """A share from 0 to 1 for each try, such that any stretch of tries covers that range evenly."""
    step = ((5**0.5 - 1) / 2, 2**0.5 - 1)[stream]  # irrational, and unrelated to each other
    return (np.random.default_rng([seed, stream, 2]).random() + step * np.array(tries)) % 1


def time_limit_s(way_m: float | np.ndarray, speed_m_s: float) -> np.ndarray:
    """The way is short, so there is time besides to feel for the edge."""
    return crossing.TIME_LIMIT_SHARE * np.asarray(way_m) / speed_m_s + crossing.STUCK_S


def obstacle_tries(
    evaluator: Evaluator, steps: Steps, tries: Sequence[int], speed_m_s: float | None = None
) -> list[Figures]:
    """A record of each try. `steps` is already of the robot's size."""
    scale, first_m, last_m = evaluator.house_scale, steps.edges_m[0], steps.edges_m[-1]
    speed = min(speed_m_s or evaluator.usual_speed_m_s, evaluator.top_m_s)
    simulation = evaluator.simulation(tries, steps)
    simulation.move_back(scale * STRIDE_M * evenly(tries, evaluator.seed))
    simulation.turn(np.radians(HEADING_ERROR_DEG) * (2 * evenly(tries, evaluator.seed, 1) - 1))
    end_m = last_m + scale * PAST_M
    way_m = end_m - simulation.foot_position[..., 0].min(axis=1)
    referee = crossing.Referee(simulation, end_m, time_limit_s(way_m, speed), scale)

    outcomes, seconds, reached_m = referee.outcomes, referee.seconds, np.zeros(len(tries))
    dial_sums, dial_counts = np.zeros((2, len(DIAL_PLACES), len(tries)))
    while len(simulation.running):
        trace = simulation.run(lambda now: steered(now, np.full(len(tries), speed)), crossing.CHECK_EVERY_S)
        going, feet_m = outcomes == "", trace.foot_position[-1, ..., 0]
        reached_m[going] = simulation.qpos[going, 0] - first_m
        referee.judge(trace)
        walks_on = np.zeros(len(tries), bool)
        if "quietness" in trace.outputs:  # a robot that has crossed walks on, only to show where its dial goes
            gap_m = (first_m - feet_m.max(axis=1)) / scale
            across = (outcomes == "crossed") & ~trace.fell & np.isin(np.arange(len(tries)), simulation.running)
            walks_on = across & (simulation.time_s < seconds + AFTER_S)
            before = going & (gap_m > BEFORE_M[0]) & (gap_m < BEFORE_M[1])
            on = going & (gap_m <= BEFORE_M[0]) & (feet_m.min(axis=1) < last_m)
            places = np.array([before & (dial_counts[1] == 0), on, across & ~walks_on])
            dial_sums += places * trace.outputs["quietness"].mean(axis=(0, 2))
            dial_counts += places
        simulation.stop((outcomes != "") & ~walks_on)
    dials = dial_sums / np.where(dial_counts, dial_counts, np.nan)
    return [
        {
            "command_m_s": speed,
            "outcome": outcomes[i],
            "seconds": float(seconds[i]),
            "reached_m": float(reached_m[i]),
            "stride_hz": None,
            **{f"dial_{place}": finite(dial) for place, dial in zip(DIAL_PLACES, dials[:, i], strict=True)},
        }
        for i in range(len(tries))
    ]


def cross_ground(evaluator: Evaluator, terrain: str, tries: int, speed_m_s: float | None) -> Figures:
    """The outcomes on any terrain that has a name."""
    steps = evaluator.course(terrain)
    if not isinstance(steps, Steps):
        return crossing.cross_terrain(evaluator, terrain, tries, speed_m_s)
    batches = (obstacle_tries(evaluator, steps, batch, speed_m_s) for batch in crossing.batches(tries))
    return crossing.success([record for batch in batches for record in batch])
