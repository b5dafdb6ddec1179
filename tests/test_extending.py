"""`examples/my_terms.py`, trained briefly, exported and evaluated."""

import json
import runpy
from pathlib import Path

import jax
import numpy as np
import onnxruntime
import pytest
from conftest import run_qw
from runs import curve

import qw_jax
from qw_jax.errors import InputError
from qw_jax.recipes.policies import open_policy

RECIPE = runpy.run_path(str(Path(__file__).parents[1] / "examples/my_terms.py"))["RECIPE"]
BRIEF = {"steps": 384, "ppo": {"robots": 8, "minibatches": 1}, "controller": {"hidden": [8]}, "stages.level.steps": 576}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return qw_jax.train(RECIPE, out=tmp_path_factory.mktemp("terms") / "run", eval_runs=0, **BRIEF)


def test_the_second_stage_goes_on_from_the_first(run):
    assert [len(curve(folder)) for folder in (run / "stages/level", run)] == [3, 2]
    assert curve(run, "action_std")[0] == curve(run / "stages/level", "action_std")[-1]
    assert [open_policy(folder).recipe.terrains["washboard"] for folder in (run / "stages/level", run)] == [0, 0.5]
    assert open_policy(run).steps_trained == 576 + 384


def test_the_file_keeps_the_observations_state(run, tmp_path):
    file = onnxruntime.InferenceSession(qw_jax.export(run, tmp_path / "policy.onnx"))
    inputs = {tensor.name: np.zeros(tensor.shape, np.float32) for tensor in file.get_inputs()}
    inputs["gyro"][0] = 3, 4, 9
    assert file.run(["next_carry"], inputs)[0][0, 12:] == pytest.approx([0.02 / 0.5 * 25])


def test_a_process_without_the_example_evaluates_it_and_cannot_train_it(run, tmp_path):
    done = run_qw("eval", run, "--json", "--runs", 1, "--ramp", "false")
    assert json.loads(done.stdout)["recipe"] == "washboard"
    done = run_qw("train", "--config", run / "config.toml", "--out", tmp_path / "again")
    assert done.returncode == 2 and "no observation 'shaking'" in done.stderr


def test_the_terrain_has_its_share_and_the_event_its_rate():
    env = qw_jax.make_env(RECIPE).locomotion
    keys = jax.random.split(jax.random.PRNGKey(0), 2000)
    states = jax.jit(jax.vmap(env.reset))(keys)
    ground, on_it = states.world.terrain, states.world.terrain.chosen == 1
    assert on_it.mean() == pytest.approx(0.5, abs=0.04)
    x = np.full(len(keys), 0.1, np.float32)
    height, slope, _ = jax.jit(jax.vmap(type(ground).surface))(ground, x, x)
    angle = np.pi * x / ground.others[0].spacing_m
    np.testing.assert_allclose(height[on_it], 0.03 * np.sin(angle)[on_it] ** 2, atol=1e-6)
    np.testing.assert_allclose(slope[on_it], (0.03 * np.sin(2 * angle) * angle / x)[on_it], atol=1e-5)
    after = jax.jit(jax.vmap(lambda state, key: env.apply_events(state, key, 50)))(states, keys)
    assert (after.body.qvel[:, 5] != 0).mean() == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stages.level.controller.hidden": [4]}, "The stage 'level' has controller.hidden"),
        ({"stages.level.stepz": 1}, "no setting 'stepz'"),
        ({"terrains.stairs": 0.1}, "no terrain 'stairs'"),
    ],
)
def test_a_mistake_is_refused_before_any_training(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        qw_jax.train(RECIPE, out=tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()
