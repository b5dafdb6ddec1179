"""`examples/my_terms.py`, trained briefly, exported and evaluated."""

import json
import runpy
from pathlib import Path

import av
import jax
import numpy as np
import onnxruntime
import pytest
from conftest import run_qw
from rays import cast
from runs import curve

import qw_jax
from qw_jax.errors import InputError
from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.recipes.policies import open_policy
from qw_jax.terrain.ground import Ground
from qw_jax.terrain.names import TERRAINS, lay_out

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


def test_c_mujoco_has_the_terrain_that_training_has():
    x, y = np.random.default_rng(0).uniform([-2.9, -2.9], [8.9, 2.9], (200, 2)).T
    first, second = (lay_out("washboard", 0, number) for number in (0, 1))
    assert first.spacing_m != second.spacing_m
    for ground in (first, second):
        ridges = 0.03 * np.sin(np.pi * x / float(ground.spacing_m)) ** 2
        np.testing.assert_allclose(cast(ground, x, y), ridges, atol=6e-4)  # what a grid of 2.5 cm cuts off a crest


class Hillside(Ground):
    """It is not at height 0 where the robot starts, and tells x from y."""

    start_m: jax.Array

    def height(self, x, y):
        return self.start_m + 0.1 * x + 0.03 * y


@pytest.mark.parametrize("start_m", [-1.0, 1.0])
def test_a_robot_starts_on_a_terrain_of_any_height(start_m):
    simulation = Evaluator(open_policy("go2-quiet")).simulation([0], ground := Hillside(start_m))
    simulation.move_back(np.array([1.5]))
    trace = simulation.run(np.zeros(3), 1.0)
    x, y, z = trace.foot_position[-1, 0].T
    assert not trace.fell.any() and trace.contact[-1].all()
    np.testing.assert_allclose(cast(ground, x, y), start_m + 0.1 * x + 0.03 * y, atol=1e-5)
    np.testing.assert_allclose(z - cast(ground, x, y), trace.robot.foot_radius_m, atol=0.015)  # its feet are soft


def test_a_policy_is_evaluated_and_filmed_on_the_terrain(tmp_path):
    figures = qw_jax.evaluate("a1-dial", ground="washboard", runs=2, ramp=False, quiet=0.0)
    assert [figures["ground"]["washboard"][name] for name in ("tries", "crossed")] == [2, 2]
    pictures = []
    for name in ("washboard", None):
        with av.open(qw_jax.video("a1-dial", tmp_path / f"{name}.mp4", terrain=name, seconds=0.1, width=128)) as film:
            pictures.append(next(film.decode(video=0)).to_ndarray(format="gray").astype(float))
    assert np.abs(pictures[0] - pictures[1]).mean() > 1


def test_an_unknown_or_ambiguous_terrain_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="did you mean 'washboard'"):
        qw_jax.evaluate("a1-dial", ground="washbord")
    monkeypatch.setitem(TERRAINS, "slope", TERRAINS["washboard"])
    with pytest.raises(InputError, match="rename it"):
        qw_jax.video("a1-dial", tmp_path / "film.mp4", terrain="slope")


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
