"""A run folder: self-contained, movable, and never written over."""

import contextlib
import itertools
import logging
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import filelock

from qw_jax.errors import InputError
from qw_jax.files import make_folder, write_whole
from qw_jax.robots.robot import Robot, load_robot
from qw_jax.robots.shipped import robot_names
from qw_jax.runs import config, edits
from qw_jax.runs.recipe import Recipe

ROBOT_FILE = "robot.xml"
LOCK_FILE = ".lock"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.toml"

    @property
    def started_file(self) -> Path:
        """The settings and the robot that the run began with."""
        return self.path / "started.json"

    @property
    def policy_file(self) -> Path:
        return self.path / "policy.onnx"

    @property
    def finished(self) -> bool:
        """Its policy is written, and never changes again."""
        return self.policy_file.exists()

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
        self.record_start(stored)
        write_whole(self.config_file, config.as_toml(stored))

    def record_start(self, recipe: Recipe) -> None:
        write_whole(self.started_file, edits.record(recipe, self.path / ROBOT_FILE))

    def check_unedited(self) -> None:
        """Runs of formats 1 and 2 have no record until they are first resumed."""
        if self.started_file.exists():
            edits.check_against_record(self.started_file, self.recipe(), self.config_file, self.path / ROBOT_FILE)

    @contextlib.contextmanager
    def locked(self, wait: bool = False) -> Iterator[None]:
        """Be the folder's only writer. The system frees the lock when its process ends, even by `kill -9`."""
        lock = filelock.FileLock(self.path / LOCK_FILE)
        try:
            held = lock.acquire(blocking=False)
        except filelock.Timeout:
            if not wait:
                raise InputError(f"Another process is training in {self.path}; stop it, or wait for it.") from None
            log.info("Waiting for the process that is training in %s", self.path)
            held = lock.acquire()
        with held:
            yield

    def is_busy(self) -> bool:
        """Another process is training in it."""
        try:
            with self.locked():
                return False
        except InputError:
            return True


def runs_in(folder: Path) -> list[RunFolder]:
    """The run in `folder`, or the runs of the sweep in it."""
    seeds = sorted(folder.glob("seed-*"), key=lambda path: (len(path.name), path.name))
    runs = [run for run in map(RunFolder, [folder, *seeds]) if run.config_file.is_file()]
    if not runs:
        raise InputError(f"{folder} is not a run folder, as it has no config.toml; check the path.")
    return runs


@contextlib.contextmanager
def claimed_folder(out: Path | None, name: str) -> Iterator[Path]:
    """The folder for a new run: `out`, which must be new or empty, or the first free `runs/NAME-N`.

    It is locked while the run's first files are written, and emptied again if that fails.
    """
    out = out or _numbered_folder(Path("runs"), name)
    _refuse_unless_empty(out)
    make_folder(out)
    with RunFolder(out).locked():
        _refuse_unless_empty(out)  # another process may have been quicker
        try:
            yield out
        except BaseException:
            for entry in _contents(out):
                if entry.is_dir():
                    shutil.rmtree(entry)
                else:
                    entry.unlink()
            raise


def _numbered_folder(parent: Path, name: str) -> Path:
    make_folder(parent)
    for number in itertools.count(1):
        folder = parent / f"{name}-{number}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _contents(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if entry.name != LOCK_FILE]


def _refuse_unless_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or _contents(out)):
        raise InputError(f"{out} already exists; choose another --out, or go on with a run in it by --resume.")
