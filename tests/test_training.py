import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY, TINY_ITERATIONS
from runs import curve, cut_back, start, wait_for

from qw_jax.cli import main
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.learn.checkpoints import Checkpoints
from qw_jax.recipes.policies import open_policy


def final_state(folder):
    return Checkpoints(folder / "checkpoints").newest()


def assert_same_run(folder, tiny_run):
    np.testing.assert_equal(final_state(folder), final_state(tiny_run))
    np.testing.assert_array_equal(curve(folder), curve(tiny_run))
    np.testing.assert_equal(stored_weights(folder / "policy.onnx"), stored_weights(tiny_run / "policy.onnx"))


def test_a_run_folder_is_complete(tiny_run):
    names = {entry.name for entry in tiny_run.iterdir()} - {".lock"}
    assert names == {
        "config.toml",
        "started.json",
        "robot.xml",
        "checkpoints",
        "metrics.jsonl",
        "tensorboard",
        "policy.onnx",
        "report.html",
    }
    assert list(curve(tiny_run, "iteration")) == list(range(1, TINY_ITERATIONS + 1))
    assert set(curve(tiny_run, "phase")) == {1, 2}


def test_after_ctrl_c_and_kill_9_a_moved_run_ends_as_if_never_stopped(tiny_run, tmp_path, qw):
    process = start(*TINY, "--out", tmp_path / "first")
    wait_for(process, tmp_path / "first", 7)
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1] and process.returncode == 130

    folder = (tmp_path / "first").rename(tmp_path / "moved")
    process = start("--resume", folder, TMPDIR=str(tmp_path))
    wait_for(process, folder, 30)  # a checkpoint is being written now
    process.send_signal(signal.SIGSTOP)
    assert "Another process" in qw("train", "--resume", folder).stderr
    process.kill()
    process.communicate()
    assert not (folder / "policy.onnx").exists()
    assert qw("train", "--resume", folder, "--eval-runs", 0).returncode == 0
    assert_same_run(folder, tiny_run)


def test_a_damaged_newest_checkpoint_falls_back_and_says_so(tiny_run, tmp_path, qw):
    folder = shutil.copytree(tiny_run, tmp_path / "run")
    (folder / "policy.onnx").unlink()
    largest = max(
        (f for f in (folder / "checkpoints" / str(TINY_ITERATIONS)).rglob("*") if f.is_file()), key=os.path.getsize
    )
    content = bytearray(largest.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 400] = bytes(400)
    largest.write_bytes(content)
    done = qw("train", "--resume", folder, "--eval-runs", 1)
    assert f"is damaged; using checkpoint {TINY_ITERATIONS - 5}" in done.stderr
    assert_same_run(folder, tiny_run)
    figures, page = json.loads((folder / "eval.json").read_text()), (folder / "report.html").read_text()
    assert figures["runs"] == 1 and not figures["verdict"]["passed"]  # 46,080 steps teach no walk
    assert f"Verdict: FAILS. {figures['verdict']['summary']}" in done.stdout
    assert page.index("FAILS.") < page.index("data:video/mp4") < page.index("<table")


def test_a_run_with_only_damaged_checkpoints_is_refused_and_kept(tiny_run, tmp_path, refused):
    folder = cut_back(tiny_run, tmp_path / "run")
    for file in (folder / "checkpoints").rglob("*"):
        if file.is_file():
            file.write_bytes(b"")
    assert "damaged" in refused("train", "--resume", folder)
    assert (folder / "metrics.jsonl").read_bytes() == (tiny_run / "metrics.jsonl").read_bytes()


def test_a_diverged_learner_stops_and_keeps_its_last_good_checkpoint(tiny_run, tmp_path, qw):
    folder = cut_back(tiny_run, tmp_path / "run")
    state, last = final_state(folder), TINY_ITERATIONS - 10
    (rate,) = (name for name in state if name.endswith("hyperparams-learning_rate"))
    state[rate] = np.float32(1e30)
    Checkpoints(folder / "checkpoints").save(last, state)
    done = qw("train", "--resume", folder)
    assert done.returncode == 1 and f"diverged in iteration {last + 1}, and checkpoint {last} is intact" in done.stderr
    np.testing.assert_equal(final_state(folder), state)


def test_a_finished_run_whose_checkpoints_were_deleted_is_not_trained_again(tiny_run, tmp_path):
    folder = shutil.copytree(tiny_run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    main(["train", "--resume", str(folder), "--eval-runs", "0"])
    assert not (folder / "checkpoints").exists()
    assert (folder / "metrics.jsonl").read_bytes() == (tiny_run / "metrics.jsonl").read_bytes()


@pytest.mark.parametrize(
    "stored", sorted((Path(__file__).parent / "stored").glob("format-?")), ids=lambda path: path.name
)
def test_a_run_stored_by_a_release_opens_and_goes_on(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "lab [2027]")
    before = open_policy(folder)
    assert before.recipe.steps == 46080 and before.robot.name == "aibo"
    weights = stored_weights(before.file)["kernel_0"]
    (folder / "policy.onnx").unlink(missing_ok=True)
    main(["train", "--resume", str(folder), "--eval-runs", "0"])
    assert list(curve(folder, "iteration")) == list(range(1, 61))
    assert np.corrcoef(stored_weights(folder / "policy.onnx")["kernel_0"].ravel(), weights.ravel())[0, 1] > 0.95


def test_an_existing_run_is_never_overwritten(tiny_run, refused):
    before = (tiny_run / "config.toml").read_bytes()
    assert "already exists" in refused("train", *TINY, "--seed", 1, "--out", tiny_run)
    assert (tiny_run / "config.toml").read_bytes() == before


def test_a_sweep_from_a_stored_config_repeats_the_single_run_and_compares(tiny_run, tmp_path, qw):
    done = qw("train", "--config", tiny_run / "config.toml", "--seeds", 2, "--eval-runs", 0, "--out", tmp_path / "two")
    assert done.returncode == 0, done.stderr
    same, other = (curve(tmp_path / "two" / f"seed-{seed}", "tracking")[:3] for seed in (0, 1))
    np.testing.assert_allclose(same, curve(tiny_run, "tracking")[:3], rtol=0.01)
    assert not np.allclose(other, same, rtol=0.01)

    done = qw("compare", tmp_path / "two", "--json", "--runs", 1, "--ramp", "false", "--out", tmp_path / "c.html")
    ((_, result),) = json.loads(done.stdout).items()
    speeds = [seed["speed_m_s"] for seed in result["seeds"]]
    assert (result["mean"]["speed_m_s"], result["std"]["speed_m_s"]) == pytest.approx(
        (np.mean(speeds), np.std(speeds, ddof=1))
    )
    assert "(2 seeds)" in (tmp_path / "c.html").read_text()


def test_init_from_starts_with_the_policys_weights(tiny_run, tmp_path, qw):
    done = qw("train", *TINY, "--seed", 5, "--init-from", tiny_run / "policy.onnx", "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    first, theirs = curve(tmp_path / "run", "action_std")[0], curve(tiny_run, "action_std")
    assert first == theirs[-1] != theirs[0]
    ours, initial = (stored_weights(folder / "policy.onnx")["kernel_0"] for folder in (tmp_path / "run", tiny_run))
    assert 0.5 < np.corrcoef(ours.ravel(), initial.ravel())[0, 1] < 1  # another seed's own start would give 0
    assert open_policy(tmp_path / "run").steps_trained == 2 * 46080
