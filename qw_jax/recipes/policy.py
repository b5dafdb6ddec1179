"""A POLICY as users name it: a run folder, an ONNX file or a shipped name."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from qw_jax import runtime
from qw_jax.errors import InputError, unknown
from qw_jax.files import write_somewhere
from qw_jax.recipes import config
from qw_jax.recipes.recipe import Recipe
from qw_jax.recipes.run_folder import RunFolder, runs_in
from qw_jax.sim.robot import Robot, robot_from_xml

POLICY_LIMIT_BYTES = 1_000_000_000

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    file: Path
    controller: runtime.Controller
    run: RunFolder | None = None

    @cached_property
    def recipe(self) -> Recipe:
        return config.from_data(self.controller.metadata["config"])

    @cached_property
    def robot(self) -> Robot:
        return robot_from_xml(self.controller.metadata["mjcf"])

    @property
    def steps_trained(self) -> int:
        """In every stage of its run, and in the runs that it started from."""
        return self.controller.metadata["steps_trained"]


def shipped_names() -> list[str]:
    return sorted(file.stem for file in runtime.SHIPPED.glob("*.onnx"))


def open_policies(given: str | Path) -> list[Policy]:
    """One policy, or each seed's if `given` is a sweep's folder."""
    path = Path(given).expanduser()
    if path.is_dir():
        return [_open(str(run.path), _exported(run), run) for run in runs_in(path)]
    if not path.exists() and str(given) in shipped_names():
        return [_open(str(given), runtime.SHIPPED / f"{given}.onnx")]
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("run folder or shipped policy", str(given), shipped_names())
    return [_open(str(given), path)]


def open_policy(given: str | Path) -> Policy:
    first, *others = open_policies(given)
    if others:
        raise InputError(f"{given} holds several seeds; name one, such as {first.name}, or use `qw compare`.")
    return first


def _open(name: str, file: Path, run: RunFolder | None = None) -> Policy:
    if file.is_file() and file.stat().st_size > POLICY_LIMIT_BYTES:
        raise InputError(f"{file} is larger than a policy's limit of {POLICY_LIMIT_BYTES / 1e9:g} GB; check the path.")
    try:
        return Policy(name, file, runtime.Controller(file), run)
    except runtime.PolicyError as error:
        raise InputError(str(error)) from None


def _exported(run: RunFolder) -> Path:
    if run.finished:
        return run.policy_file
    from qw_jax.recipes.exporting import export_checkpoint  # finished policies open without JAX

    content = export_checkpoint(run)
    log.warning("%s has not finished; using its newest checkpoint.", run.path)
    return write_somewhere(run.path / "unfinished.onnx", content)
