"""Every stage of a multi-gait run, briefly. The recipe is the how-to's, with only its own gait."""

import json
import re
import runpy
import shutil
from pathlib import Path

import filelock
import jax
import numpy as np
import pytest

import qw_jax
from qw_jax.control.network import within
from qw_jax.exporter.policy_file import stored_weights, with_metadata
from qw_jax.learn.logs import read_metrics
from qw_jax.recipes.compose import compose
from qw_jax.recipes.multigait.recipes import EG, MULTIGAIT
from qw_jax.recipes.plans import plan
from qw_jax.recipes.policies import open_policy
from qw_jax.runs import config, run_folder

ROOT = Path(__file__).parents[1]
BRIEF = {
    "steps": 640,
    "checkpoint_every": 1,
    "ppo": {"robots": 4, "minibatches": 1, "epochs": 1, "horizon": 8, "optimiser": "adam", "encoder_updates": 1},
    "choices": {"steps_share": 1.5, "survey_s": 0.2, "survey_crossings": 1},
    "controller": {
        "gaits": dict.fromkeys(MULTIGAIT.controller.gaits, False),
        "hidden": [8],
        "encoder": {"history": 3, "hidden": [8], "latent": 2},
        "selector": {"hidden": [8], "frequencies": 2, "speeds": 2},
    },
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Ctrl-C comes in the gait's stage, which has 20 iterations."""
    jax.clear_caches()  # JAX would reuse the constants of another file's float64 tests
    folder = tmp_path_factory.mktemp("stages") / "run"

    def interrupt(row):
        if row["iteration"] == 20:
            raise KeyboardInterrupt

    recipe = runpy.run_path(str(ROOT / "examples/my_recipe.py"))["RECIPE"]
    with pytest.raises(KeyboardInterrupt):
        qw_jax.train(recipe, out=folder, on_progress=interrupt, eval_runs=0, **BRIEF)
    assert not list(folder.rglob("*.onnx"))
    return qw_jax.train(resume=folder.rename(folder.with_name("moved")), eval_runs=0)


def test_all_stages_end_in_one_file(run):
    gait, selector = read_metrics(run / "stages/pace"), read_metrics(run)
    assert [[row["iteration"] for row in rows] for rows in (gait, selector)] == [list(range(1, 21)), [1, 2, 3]]
    assert gait[-1]["reward/rocking"] < 0 and selector[-1]["reward/absolute_cost"] < 0
    policy, alone = open_policy(run), stored_weights(run / "stages/pace/policy.onnx")
    inside = within(stored_weights(policy.file), "pace")
    assert alone.keys() == inside.keys() and all(np.array_equal(alone[name], inside[name]) for name in alone)
    assert policy.controller.inputs == ["joint_pos", "joint_vel", "gravity", "gyro", "heights", "command"]
    assert policy.controller.metadata["survey"] == json.loads((run / "survey.json").read_text())["survey"]
    assert policy.steps_trained == 640 + 3 * 32 * policy.recipe.controller.steps_per_choice
    assert all("verdict" in open_policy(folder).controller.metadata for folder in (run, run / "stages/pace"))


def test_the_selectors_stage_resumes_to_the_same_weights(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    shutil.rmtree(copy / "checkpoints/3")
    (copy / "policy.onnx").unlink()
    qw_jax.train(resume=copy, eval_runs=0)
    again, first = (stored_weights(folder / "policy.onnx") for folder in (copy, run))
    assert all(np.array_equal(again[name], first[name]) for name in first)


def test_a_stage_that_another_process_trains_is_waited_for(run, tmp_path, monkeypatch):
    copy = shutil.copytree(run, tmp_path / "copy")
    shutil.rmtree(copy / "checkpoints/3")
    (copy / "policy.onnx").unlink()
    stage = copy / "stages/pace"
    parked = (stage / "policy.onnx").rename(tmp_path / "parked.onnx")
    other = filelock.FileLock(stage / ".lock")
    other.acquire()

    def finish_the_stage(*message):
        parked.rename(stage / "policy.onnx")
        other.release()

    monkeypatch.setattr(run_folder.log, "info", finish_the_stage)  # it says that it waits
    qw_jax.train(resume=copy, eval_runs=0)
    assert not parked.exists() and (copy / "policy.onnx").exists()


def test_stages_count_the_steps_of_their_common_start_once(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    file = copy / "stages/pace/policy.onnx"
    file.write_bytes(with_metadata(file.read_bytes(), {"steps_trained": 1_000_640, "steps_inherited": 1_000_000}))
    (copy / "policy.onnx").unlink()
    assert open_policy(copy).steps_trained == 1_000_000 + open_policy(run).steps_trained


def test_a_config_adds_and_removes_gaits(tmp_path):
    (file := tmp_path / "bound.toml").write_text(
        re.search(r'```toml\n(recipe = "multigait".*?)```', (ROOT / "docs/extending.md").read_text(), re.DOTALL)[1]
    )
    recipe = compose(None, file, {})
    assert list(plan(recipe).needs) == ["walk", "trot", "bound"]
    file.write_text(config.as_toml(recipe))
    assert compose(None, file, {}) == recipe


def test_each_gait_trains_for_its_share_of_the_steps():
    recipe = config.changed(MULTIGAIT, {"steps": 1000, "controller.gaits.walk.steps_share": 0.25})
    assert plan(recipe).needs["walk"].recipe.steps == 250


def test_each_expert_has_one_speed_and_no_stage_before_it():
    experts = [earlier.recipe for earlier in plan(EG).needs.values()]
    assert [(expert.commands.only_m_s, plan(expert).needs) for expert in experts] == [
        (speed, {}) for speed in (0.375, 0.9, 1.5)
    ]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("trot --controller.gaits.pace.offsets 0 0.5 0 0.5", "need a selector"),
        ("trot --controller.gaits.trot.offsets 0 0.5", "controller.gaits.trot.offsets"),
        ("trot --controller.gaits.trot.ofsets 0 0.5 0 0.5", "did you mean 'controller.gaits.trot.offsets'"),
        ("trot --controller.gaits.trot.swing-share 1", "controller.gaits.trot.swing_share"),
        ("multigait --controller.encoder false", "selector needs"),
        ("multigait --choices.train-gaits false", "--init-from"),
        ("multigait --choices.rewards.trakc-speed 1", "track_speed"),
        ("multigait --init-from aibo-quiet", "its own recipe"),
        ("eg --controller.expert-speeds-m-s 1 0.5", "rising"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_a_folder_is_made(refused, tmp_path, flags, named):
    assert named in refused("train", *flags.split()) and not list(tmp_path.iterdir())
