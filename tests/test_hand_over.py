"""The beats that the training engine finds for a change of gait, held against C MuJoCo."""

from dataclasses import replace

import numpy as np

from qw_jax.evaluation.jobs import PolicySpec
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.recipes.multigait.hand_over import time_hand_overs
from qw_jax.recipes.multigait.protocol import transitions
from qw_jax.recipes.multigait.selector import Survey
from qw_jax.recipes.multigait.variants import variant
from qw_jax.recipes.plans import plan
from qw_jax.recipes.policies import open_policy


def test_the_beat_that_is_found_jolts_less_than_one_half_a_stride_later(tmp_path, monkeypatch):
    monkeypatch.setattr("qw_jax.recipes.multigait.hand_over.ROBOTS", 4)
    policy = open_policy("a1-multigait")
    about, weights = policy.controller.metadata, stored_weights(policy.file)
    survey, recipe = Survey.from_data(about), replace(policy.recipe, engine="fused")
    found = time_hand_overs(plan(recipe).choosing(policy.robot, weights, None), survey)

    def ratio(beats):
        timed = variant(policy, survey=survey._replace(hand_over=beats), learned=False, table=True)
        (file := tmp_path / "timed.onnx").write_bytes(timed)
        runs = transitions.transition_runs(PolicySpec(file, seed=7).evaluator(), range(1))
        return np.mean([switch["joint_velocity_ratio"] for switch in runs[0]["switches"]])

    assert ratio(found) < 0.95 * ratio((found + 0.5) % 1)
