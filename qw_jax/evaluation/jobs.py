"""Parts of a protocol as jobs, which worker processes run side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from qw_jax.evaluation.commands import top_speed_m_s
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.evaluation.settings import Conditions
from qw_jax.evaluation.tables import Figures
from qw_jax.machine import usable_cores
from qw_jax.runs.policy import open_file


@dataclass(frozen=True)
class PolicySpec:
    """A policy and the conditions of its evaluation, in a form that can be sent to a worker process."""

    source: str | Path  # an ONNX file, or a shipped policy's name
    seed: int = 0
    conditions: Conditions = field(default_factory=Conditions)

    def evaluator(self) -> Evaluator:
        policy = open_file(Path(self.source)).on_model(self.conditions.robot)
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
