import os
import signal
import subprocess
import sys
import tempfile

import filelock
import pytest

# Tests share compiled programs with each other, and never with the user's cache.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", tempfile.mkdtemp(prefix="qw-jax-tests-"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
# Tests run a program briefly, so optimising it costs more time than it saves.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "1")
# A shell starts background jobs with Ctrl-C ignored, and children inherit that unless there is a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)

from qw_jax.cli import main  # noqa: E402
from qw_jax.learn import devices  # noqa: E402

devices.prepare()  # before any test starts JAX, so that this process compiles the same programs as `qw` does

QW = [sys.executable, "-m", "qw_jax"]
# One small run that many tests share, so that its program compiles once.
TINY = ["--steps", "46080", "--ppo.robots", "32", "--ppo.minibatches", "2", "--controller.hidden", "16"]
TINY += ["--checkpoint-every", "5", "--curriculum.threshold", "0.4", "--curriculum.least-following", "0"]
TINY += ["--eval-runs", "0"]
TINY_ITERATIONS = 60


def run_qw(*arguments, **options):
    return subprocess.run([*QW, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """Trained once for all of pytest-xdist's workers, so tests copy it before they change it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "tiny" / "run"
    with filelock.FileLock(folder.parent.with_suffix(".lock")):
        if not (folder / "report.html").exists():
            done = run_qw("train", *TINY, "--out", folder)
            assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def qw(capsys):
    """As `run_qw`, but in this process, which saves seconds of imports."""

    def run(*arguments):
        status = 0
        try:
            main(list(map(str, arguments)))
        except SystemExit as stopped:
            status = stopped.code
        return subprocess.CompletedProcess(arguments, status, *capsys.readouterr())

    return run


@pytest.fixture
def refused(qw, tmp_path, monkeypatch):
    """Run `qw` in an empty folder, expect exit 2 with one line, and return that line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = qw(*arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
        return done.stderr

    return run
