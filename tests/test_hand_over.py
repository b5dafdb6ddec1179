"""The beats that the training engine finds for a change of gait, held against C MuJoCo."""

from dataclasses import replace

import numpy as np

from qw_jax.control.export import stored_weights
from qw_jax.recipes.assemble import Frozen, make_choosing
from qw_jax.recipes.exporting import policy_bytes
from qw_jax.recipes.freezing import survey_from_data
from qw_jax.recipes.policy import open_policy
from qw_jax.studies.gaits import transitions
from qw_jax.studies.gaits.entrant import Entrant
from qw_jax.tasks.hand_over import time_hand_overs


def test_the_beat_that_is_found_jolts_less_than_one_a_quarter_stride_later(tmp_path):
    policy = open_policy("a1-multigait")
    about, weights = policy.controller.metadata, stored_weights(policy.file)
    survey, recipe = survey_from_data(about), replace(policy.recipe, engine="fused")
    found = time_hand_overs(make_choosing(recipe, policy.robot, Frozen(weights)), survey)

    def ratio(beats):
        timed = policy_bytes(
            recipe, policy.robot, weights, about["action_log_std"], 0, survey._replace(hand_over=beats)
        )
        (file := tmp_path / "timed.onnx").write_bytes(timed)
        runs = transitions.transition_runs(Entrant(file, seed=7).judge(), range(1))
        return np.mean([switch["joint_velocity_ratio"] for switch in runs[0]["switches"]])

    assert ratio(found) < 0.95 * ratio((found + 0.25) % 1)
