"""A run folder: self-contained, movable, and never written over."""

import contextlib
import hashlib
import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import filelock

from qw_jax.errors import InputError
from qw_jax.files import write_whole
from qw_jax.recipes import config
from qw_jax.recipes.recipe import Recipe
from qw_jax.sim.robot import Robot, load_robot
from qw_jax.sim.shipped import robot_names

ROBOT_FILE = "robot.xml"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.toml"

    @property
    def policy_file(self) -> Path:
        return self.path / "policy.onnx"

    @property
    def initial_policy_file(self) -> Path:
        """A copy of what --init-from named."""
        return self.path / "initial.onnx"

    @property
    def eval_file(self) -> Path:
        return self.path / "eval.json"

    @property
    def report_file(self) -> Path:
        return self.path / "report.html"

    @property
    def survey_file(self) -> Path:
        return self.path / "survey.json"

    def stage(self, name: str) -> "RunFolder":
        return RunFolder(self.path / "stages" / name)

    def recipe(self) -> Recipe:
        return config.from_data(config.read_toml(self.config_file))

    def robot(self) -> Robot:
        return load_robot(self.path / ROBOT_FILE, as_stored=True)

    def create(self, recipe: Recipe, robot: Robot, initial_policy: Path | None) -> None:
        """The config comes last: a folder that has one can be resumed."""
        write_whole(self.path / ROBOT_FILE, robot.xml)
        if initial_policy:
            write_whole(self.initial_policy_file, initial_policy.read_bytes())
        stored = recipe if recipe.robot in robot_names() else replace(recipe, robot=ROBOT_FILE)
        write_whole(self.config_file, config.as_toml(stored))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        # The lock is not in the folder, since mounted drives often cannot hold one.
        name = hashlib.sha256(bytes(self.path.resolve())).hexdigest()[:24]
        try:
            held = filelock.FileLock(Path(tempfile.gettempdir()) / f"qw-jax-{name}.lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another process is training in {self.path}; stop it, or wait for it.") from None
        with held:
            yield


def runs_in(folder: Path) -> list[RunFolder]:
    """The run in `folder`, or the runs of the sweep in it."""
    seeds = sorted(folder.glob("seed-*"), key=lambda path: (len(path.name), path.name))
    runs = [run for run in map(RunFolder, [folder, *seeds]) if run.config_file.is_file()]
    if not runs:
        raise InputError(f"{folder} is not a run folder, as it has no config.toml; check the path.")
    return runs


def claim_folder(out: Path | None, name: str) -> Path:
    """Make the folder for a new run: `out`, which must be new or empty, or the first free `runs/NAME-N`."""
    if out is None:
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):
                (out := Path("runs") / f"{name}-{number}").mkdir(parents=True)
                return out
    assert out is not None
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists; choose another --out, or go on with a run in it by --resume.")
    out.mkdir(parents=True, exist_ok=True)
    return out
