"""Parts of a protocol as jobs, which worker processes run side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from qw_jax.evaluation.commands import top_speed_m_s
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.settings import Conditions, EvalSettings
from qw_jax.evaluation.tables import Figures
from qw_jax.machine import usable_cores
from qw_jax.robots.robot import robot_from_xml
from qw_jax.runs.policy import StoredPolicy, open_file


@dataclass(frozen=True)
class PolicySpec:
    """A policy and the conditions of its evaluation, in a form that can be sent to a worker process."""

    source: str | Path  # an ONNX file, or a shipped policy's name
    seed: int = 0
    conditions: Conditions = field(default_factory=Conditions)
    other_xml: str | None = None  # the model that `conditions.robot` names, already imported

    @staticmethod
    def of(policy: StoredPolicy, chosen: EvalSettings) -> "PolicySpec":
        other = policy.other_robot
        return PolicySpec(policy.file.resolve(), chosen.seed, chosen, other.xml if other else None)

    def evaluator(self) -> Evaluator:
        policy = open_file(Path(self.source))
        if self.other_xml:
            policy = replace(policy, other_robot=robot_from_xml(self.other_xml), other_source=self.conditions.robot)
        policy = policy.on_model(self.conditions.robot)
        top_m_s = top_speed_m_s(policy, self.conditions.frequency)
        return Evaluator(policy, self.seed, self.conditions, threads=1, top_m_s=top_m_s)


class Job(NamedTuple):
    """One part of a protocol for one policy. It gives a record for each run."""

    spec: PolicySpec
    part: Callable[..., list[Figures]]
    arguments: tuple[Any, ...]

    def run(self) -> list[Figures]:
        return self.part(self.spec.evaluator(), *self.arguments)


def run_jobs(jobs: Sequence[Job]) -> Iterator[list[Figures]]:
    """The jobs' results in order, from a worker process on each core."""
    workers = joblib.Parallel(n_jobs=max(1, min(usable_cores(), len(jobs))), batch_size=1, return_as="generator")
    return workers(joblib.delayed(job.run)() for job in jobs)
