"""A policy file, with the recipe and the robot that it holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from qw_jax import runtime
from qw_jax.errors import InputError
from qw_jax.robots.robot import Robot, robot_from_xml
from qw_jax.runs import config
from qw_jax.runs.other_model import other_model
from qw_jax.runs.recipe import Recipe
from qw_jax.runs.run_folder import RunFolder

POLICY_LIMIT_BYTES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class StoredPolicy:
    name: str
    file: Path
    controller: runtime.Controller
    run: RunFolder | None = None
    other_robot: Robot | None = None
    other_source: str | None = None  # the name or file that it was imported from

    @cached_property
    def recipe(self) -> Recipe:
        return config.from_data(self.controller.metadata["config"])

    @cached_property
    def robot(self) -> Robot:
        return self.other_robot or robot_from_xml(self.controller.metadata["mjcf"])

    def on_model(self, name_or_file: str | None) -> "StoredPolicy":
        """The same policy on another model of its robot, if one is named."""
        if name_or_file is None or name_or_file == self.other_source:
            return self
        return replace(self, other_robot=other_model(self.robot, name_or_file), other_source=name_or_file)

    @property
    def steps_trained(self) -> int:
        """In every stage of its run, and in the runs that it started from."""
        return self.controller.metadata["steps_trained"]


def shipped_names() -> list[str]:
    return sorted(file.stem for file in runtime.SHIPPED.glob("*.onnx"))


def open_file(file: Path, name: str | None = None, run: RunFolder | None = None) -> StoredPolicy:
    if file.is_file() and file.stat().st_size > POLICY_LIMIT_BYTES:
        raise InputError(f"{file} is larger than a policy's limit of {POLICY_LIMIT_BYTES / 1e9:g} GB; check the path.")
    try:
        return StoredPolicy(name or str(file), file, runtime.Controller(file), run)
    except runtime.PolicyError as error:
        raise InputError(str(error)) from None


def finished_policy(run: RunFolder) -> StoredPolicy:
    return open_file(run.policy_file, str(run.path), run)
