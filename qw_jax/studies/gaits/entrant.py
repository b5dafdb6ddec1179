"""A controller to be judged, named so that a worker process can open it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from qw_jax.evaluation.drivers import Driver
from qw_jax.machine import usable_cores
from qw_jax.recipes.policies import open_policy
from qw_jax.robots.robot import Robot, load_robot
from qw_jax.runs.policy import StoredPolicy
from qw_jax.studies.protocols import Judge
from qw_jax.studies.settings import Conditions
from qw_jax.studies.tables import Figures

ACCELERATION_M_S2 = 1.25


class Driven(NamedTuple):
    robot: Robot
    controller: Driver


@dataclass(frozen=True)
class GaitJudge(Judge):
    top_m_s: float = np.inf  # the fastest command that the controller takes

    @property
    def gait_names(self) -> list[str]:
        return self.policy.controller.metadata.get("gait_names") or []


def top_speed_m_s(policy: StoredPolicy, frequency_hz: float | None) -> float:
    top = policy.controller.metadata["command_limits"][0][1]
    if "frequency" in policy.controller.inputs:
        (gait,) = policy.recipe.controller.gaits.values()
        return min(top, gait.top_m_s, gait.stride_m * (frequency_hz or gait.frequency_hz[1]))
    return top


def forward(speeds_m_s: np.ndarray, time_s: float) -> np.ndarray:
    """A command for each run, which rises from rest to its speed."""
    return np.outer(np.minimum(speeds_m_s, ACCELERATION_M_S2 * time_s), [1, 0, 0])


@dataclass(frozen=True)
class Entrant:
    """An ONNX file; or with `mpc`, the robot that the convex MPC drives."""

    source: str | Path
    seed: int = 0
    conditions: Conditions = field(default_factory=Conditions)
    mpc: bool = False

    def judge(self) -> GaitJudge:
        if self.mpc:
            from qw_jax.studies.mpc import ConvexMpc  # only this needs OSQP

            robot = load_robot(self.source)
            return GaitJudge(Driven(robot, ConvexMpc(robot)), self.seed, self.conditions, threads=1)
        policy = open_policy(self.source)
        top = top_speed_m_s(policy, self.conditions.frequency)
        return GaitJudge(policy, self.seed, self.conditions, threads=1, top_m_s=top)


class Job(NamedTuple):
    """One part of the protocol for one entrant. It gives a record for each run."""

    entrant: Entrant
    part: Callable[..., list[Figures]]
    arguments: tuple[Any, ...]

    def run(self) -> list[Figures]:
        return self.part(self.entrant.judge(), *self.arguments)


def run_jobs(jobs: Sequence[Job]) -> Iterator[list[Figures]]:
    """Their results in order, from a worker process on each core."""
    workers = joblib.Parallel(n_jobs=max(1, min(usable_cores(), len(jobs))), batch_size=1, return_as="generator")
    return workers(joblib.delayed(job.run)() for job in jobs)
