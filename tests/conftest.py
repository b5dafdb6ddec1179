import os
import subprocess
import sys
import tempfile

import pytest

# Tests share compiled programs with each other, and never with the user's cache.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", tempfile.mkdtemp(prefix="qw-jax-tests-"))
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "1")

from qw_jax.cli import main

QW = [sys.executable, "-m", "qw_jax"]
# One small run that many tests share, so that its program compiles once.
TINY = ["--steps", "46080", "--ppo.robots", "32", "--ppo.minibatches", "2", "--controller.hidden", "16"]
TINY += ["--checkpoint-every", "5", "--curriculum.threshold", "0.4", "--eval-runs", "0"]
TINY_ITERATIONS = 60


def run_qw(*arguments, **options):
    return subprocess.run([*QW, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny") / "run"
    done = run_qw("train", *TINY, "--out", folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def refused(capsys, tmp_path, monkeypatch):
    """Run `qw` in an empty folder, expect exit 2 with one line, and return that line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert (stopped.value.code, out, err.count("\n")) == (2, "", 1), err
        return err

    return run
