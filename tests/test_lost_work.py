"""What is trained is kept, and what is finished stays as it is."""

import errno
import os
import re
import shutil
import tempfile
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from conftest import TINY, TINY_ITERATIONS
from runs import curve, cut_back

from qw_jax.control.controller import Controller
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.learn import checkpoints
from qw_jax.recipes.policies import open_policy

STORED = Path(__file__).parent / "stored"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def fail_writes(monkeypatch, folder, code):
    """Tests may run as root, whom no permission stops."""
    real = Path.open

    def guarded(path, mode="r", *others, **options):
        if "w" in mode and path.is_relative_to(folder):
            raise OSError(code, os.strerror(code))
        return real(path, mode, *others, **options)

    monkeypatch.setattr(Path, "open", guarded)


def fail_checkpoints(monkeypatch, first):
    real = checkpoints._write

    def write(folder, iteration, arrays):
        if iteration >= first:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(folder, iteration, arrays)

    monkeypatch.setattr(checkpoints, "_write", write)


def test_a_policy_from_an_earlier_release_never_changes(tmp_path, qw):
    folder = shutil.copytree(STORED / "format-1", tmp_path / "run")
    done = qw("train", "--resume", folder, "--eval-runs", 0)
    assert done.returncode == 0 and "Verdict: FAILS" in done.stdout
    assert (folder / "policy.onnx").read_bytes() == (STORED / "format-1/policy.onnx").read_bytes()


@pytest.mark.parametrize("kind", ["finished", "unfinished", "finished by an earlier release"])
def test_an_edited_config_is_refused_by_the_settings_name(kind, tiny_run, tmp_path, refused):
    copy = cut_back if kind == "unfinished" else shutil.copytree
    folder = copy(STORED / "format-1" if "release" in kind else tiny_run, tmp_path / "run")
    edit(folder / "config.toml", "action_scale_rad = 0.25", "action_scale_rad = 0.5")
    assert re.search("'controller.action_scale_rad' .* is 0.5, and was 0.25", refused("train", "--resume", folder))
    if kind == "unfinished":
        assert "action_scale_rad" in refused("export", folder, "--out", "policy.onnx")


def test_an_edited_robot_is_refused_and_a_comment_is_no_edit(tiny_run, tmp_path, refused):
    folder = cut_back(tiny_run, tmp_path / "run")
    edit(folder / "config.toml", "action_scale_rad = 0.25", "action_scale_rad = 2.5e-1  # as in the paper\r")
    edit(folder / "robot.xml", 'mass="', 'mass="1')
    assert "robot.xml was edited" in refused("train", "--resume", folder)


def test_a_last_checkpoint_that_fails_still_gives_the_policy(tiny_run, tmp_path, qw, monkeypatch):
    folder = cut_back(tiny_run, tmp_path / "run")
    fail_checkpoints(monkeypatch, TINY_ITERATIONS)
    done = qw("train", "--resume", folder, "--eval-runs", 0)
    assert done.returncode == 0 and "exported from memory" in done.stderr
    assert (folder / "policy.onnx").read_bytes() == (tiny_run / "policy.onnx").read_bytes()


def test_a_run_that_cannot_save_stops_and_keeps_its_controller(tiny_run, tmp_path, qw, monkeypatch):
    folder = cut_back(tiny_run, tmp_path / "run")
    fail_checkpoints(monkeypatch, 0)
    done = qw("train", "--resume", folder)
    assert done.returncode == 1 and "No space left" in done.stderr and "rescued-55.onnx" in done.stderr
    assert len(curve(folder)) == 55 and not (folder / "policy.onnx").exists()
    saved = checkpoints.Checkpoints(tiny_run / "checkpoints")._intact(55)
    np.testing.assert_array_equal(stored_weights(folder / "rescued-55.onnx")["bias_0"], saved["params-actor-bias_0"])


def test_an_unfinished_run_is_exported_from_a_read_only_disk(tiny_run, tmp_path, qw, monkeypatch):
    folder = cut_back(tiny_run, tmp_path / "run")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fail_writes(monkeypatch, folder, errno.EROFS)
    assert qw("export", folder, "--out", tmp_path / "out.onnx").returncode == 0
    policy = open_policy(tmp_path / "out.onnx")
    assert policy.steps_trained == 50 * 32 * 24 and not policy.controller.metadata["verdict"]["passed"]


def test_a_full_disk_leaves_no_half_made_run(tmp_path, refused, monkeypatch):
    fail_writes(monkeypatch, tmp_path / "sweep/seed-1", errno.ENOSPC)
    assert "No space left on device" in refused("train", *TINY, "--seeds", 2, "--out", tmp_path / "sweep")
    assert {entry.name for entry in (tmp_path / "sweep").iterdir()} <= {".lock"}


def test_a_controller_with_no_onnx_form_is_refused_before_training(tmp_path, refused, monkeypatch):
    action = Controller.action
    monkeypatch.setattr(Controller, "action", lambda *given: jnp.sort(action(*given)))
    assert "'sort'" in refused("train", *TINY) and not list(tmp_path.iterdir())
