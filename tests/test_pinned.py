"""Today's JAX controllers against files that earlier releases exported, and their multi-gait run against today's."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import onnxruntime
import pytest

import qw_jax
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.learn.checkpoints import named
from qw_jax.learn.logs import read_metrics
from qw_jax.learn.loop import checkpoints_of
from qw_jax.recipes.multigait.selector import Survey
from qw_jax.recipes.plans import plan
from qw_jax.recipes.policies import open_policy
from qw_jax.runs.policy import shipped_names
from qw_jax.runs.restoring import restored
from qw_jax.runs.run_folder import RunFolder

STORED = Path(__file__).with_name("stored")
MULTIGAIT = STORED / "format-2-multigait"
HOME = STORED / "format-4-home"
STEPS = 60


@pytest.mark.parametrize(
    "name",
    [*shipped_names(), STORED / "format-1", MULTIGAIT, MULTIGAIT / "stages/trot", HOME],
    ids=lambda x: Path(x).name,
)
def test_the_file_and_jax_agree_in_closed_loop(name):
    """Each keeps its own memory. The joints follow the file's targets, while the command, map and dial change."""
    opened = open_policy(name)
    metadata, file = opened.controller.metadata, onnxruntime.InferenceSession(opened.file.read_bytes())
    policy = plan(opened.recipe).untrained(opened.robot).policy
    policy = replace(policy, survey=Survey.from_data(metadata)) if "survey" in metadata else policy
    weights, step, rng = stored_weights(opened.file), jax.jit(policy.step), np.random.default_rng(0)
    sizes = {tensor.name: tensor.shape[1] for tensor in file.get_inputs()}
    assert set(policy.example_inputs()) == sizes.keys() - {"carry"}

    carry, their_carry, joint_pos = policy.init(), np.zeros((1, sizes["carry"]), np.float32), metadata["default_pose"]
    other_swings = 0
    for number in range(STEPS):
        late = number > STEPS / 2
        offered = {
            "joint_pos": joint_pos,
            "joint_vel": rng.normal(0, 1, 12),
            "gravity": rng.normal([0.1, 0, -1], 0.02),
            "gyro": rng.normal(0, 0.2, 3),
            "contact": rng.integers(0, 2, 4),
            "command": np.array(metadata["command_limits"])[:, 1] * (number > 3) * [1, 0.3 * late, 0.3],
            "heights": late * rng.uniform(0, 0.05, 63),
            "frequency": [1.5 * late],
            "quiet": [-1 if late else 0.3],
        }
        inputs = {key: np.array(x, np.float32) for key, x in offered.items() if key in sizes}
        results = file.run(None, {key: x[None] for key, x in inputs.items()} | {"carry": their_carry})
        theirs = dict(zip([tensor.name for tensor in file.get_outputs()], results, strict=True))
        their_carry, (carry, ours) = theirs.pop("next_carry"), step(weights, carry, inputs)
        # Feedback through the last action can amplify rounding without end, so it is compared and then shared.
        their_action = their_carry[0, : len(carry["action"])]
        np.testing.assert_allclose(carry["action"], their_action, rtol=1e-4, atol=1e-4)
        carry["action"] = their_action
        assert ours.keys() == theirs.keys()
        if "swing" in theirs:  # rounding decides a swing that begins exactly on a step
            other_swings += (ours.pop("swing") != theirs.pop("swing")).any()
        for key, values in theirs.items():
            np.testing.assert_allclose(ours[key], values[0], rtol=1e-4, atol=1e-4, err_msg=f"{key}, step {number}")
        joint_pos = joint_pos + 0.3 * (theirs["target"][0] - joint_pos)
    assert other_swings <= 2


def test_a_stored_gait_keeps_its_robots_and_its_optimisers_memory():
    run = RunFolder(MULTIGAIT / "stages/trot")
    arrays, ppo = checkpoints_of(run.path).newest(), plan(run.recipe()).learner(run.robot())
    state = restored(arrays, ppo, jax.eval_shape(ppo.start, 0))
    np.testing.assert_array_equal(state.envs.state.carry["command"], arrays["robots-episode-carry-aim"])
    np.testing.assert_array_equal(state.envs.state.world.terrain.ball_n_s, arrays["robots-episode-ball_n_s"])
    momentum = ppo.foldings[0].unfold(state.optimiser.actor.inner_state[1][0].trace)
    for name, values in momentum.items():
        np.testing.assert_allclose(values, arrays[f"optimiser-actor-inner_state-1-0-trace-{name}"], atol=1e-5)
    squares = state.encoder.optimiser[1].nu["encoder"][0]
    assert squares.min() >= 0
    assert squares[:, :-1].mean() == pytest.approx(arrays["encoder-optimiser-1-nu-encoder/kernel_0"].mean(), rel=0.2)


def test_a_stored_home_run_keeps_every_array_of_its_state():
    run = RunFolder(HOME)
    arrays, ppo = checkpoints_of(run.path).newest(), plan(run.recipe()).learner(run.robot())
    state = restored(arrays, ppo, jax.eval_shape(ppo.start, 0))
    np.testing.assert_equal(named(state), arrays)


def test_a_stored_selector_keeps_the_whole_relief_and_its_runs_optimiser(tmp_path):
    folder = shutil.copytree(MULTIGAIT, tmp_path / "run")
    for optimiser in ("muon", "adam"):
        (folder / "config.toml").write_text((MULTIGAIT / "config.toml").read_text().replace("muon", optimiser))
        recipe = RunFolder(folder).recipe()
        assert (recipe.controller.selector.lifts, recipe.choices.optimiser) == ((1.0,), optimiser)


def test_a_stored_selector_goes_on(tmp_path):
    folder = shutil.copytree(MULTIGAIT, tmp_path / "run")
    before = stored_weights(folder / "policy.onnx")
    (folder / "policy.onnx").unlink()
    shutil.rmtree(folder / "checkpoints/3")
    qw_jax.train(resume=folder, eval_runs=0)

    after = stored_weights(folder / "policy.onnx")
    assert after.keys() == before.keys() and len(read_metrics(folder)) == 3
    for name in after:  # the last iteration, with other noise, is one small step of the selector alone
        np.testing.assert_allclose(after[name], before[name], atol=0.05 if name.startswith("selector") else 0)
    survey = json.loads((folder / "survey.json").read_text())["survey"]
    assert open_policy(folder).controller.metadata["survey"] == survey
