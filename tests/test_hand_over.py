"""The beats that the training engine found for a change of gait, held against C MuJoCo."""

from qw_jax.evaluation.jobs import PolicySpec
from qw_jax.evaluation.settings import Conditions
from qw_jax.recipes.multigait.protocol import transitions
from qw_jax.recipes.multigait.selector import Survey
from qw_jax.recipes.multigait.variants import variant
from qw_jax.recipes.policies import open_policy


def test_the_lite3_falls_less_at_its_beats_than_half_a_stride_later(tmp_path):
    policy = open_policy("lite3-multigait")
    survey = Survey.from_data(policy.controller.metadata)

    def falls(beats):
        (file := tmp_path / "timed.onnx").write_bytes(variant(policy, survey=survey._replace(hand_over=beats)))
        evaluator = PolicySpec(file, 7, Conditions(vary_hardware=True)).evaluator()
        return sum(run["fell"] for run in transitions.transition_runs(evaluator, range(4)))

    assert falls(survey.hand_over) + 2 <= falls((survey.hand_over + 0.5) % 1)
