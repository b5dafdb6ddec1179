"""What a run's earlier stages hand to its last: their policies, and the survey of their gaits."""

import json
from typing import Any

import numpy as np

from qw_jax.control.export import stored_weights
from qw_jax.control.network import prefixed
from qw_jax.control.selector import Selector, Survey
from qw_jax.errors import InputError
from qw_jax.recipes import stages
from qw_jax.recipes.assemble import Frozen
from qw_jax.recipes.policy import open_policy
from qw_jax.recipes.run_folder import RunFolder


def survey_as_data(selector: Selector | None) -> dict[str, Any]:
    """The `survey` and `feasible` entries of `survey.json` and of the ONNX file's metadata."""
    if not selector or not selector.survey:
        return {}
    speeds = selector.speeds_m_s.astype(float).round(4)
    return {
        "survey": {name: x.tolist() for name, x in selector.survey._asdict().items() if x is not None},
        "feasible": [
            {"gait": gait, "frequency_hz": hz, "speeds_m_s": [speeds[fits].min(), speeds[fits].max()]}
            for (gait, hz), fits in zip(selector.choices, selector.survey.feasible.T, strict=True)
            if fits.any()
        ],
    }


def survey_from_data(data: dict[str, Any]) -> Survey:
    return Survey(**{name: np.array(values) for name, values in dict(data["survey"]).items()})


def frozen_stages(run: RunFolder) -> Frozen:
    recipe = run.recipe()
    policies = {name: stored_weights(open_policy(run.stage(name).path).file) for name in stages.earlier_stages(recipe)}
    if not recipe.controller.selector or not run.survey_file.exists():
        return Frozen(prefixed(policies))
    selector = recipe.controller.selector
    try:
        survey = survey_from_data(json.loads(run.survey_file.read_bytes()))
        np.reshape(survey.tables, (len(survey.tables), selector.speeds, selector.frequencies * len(policies)))
        if survey.hand_over is not None:
            np.reshape(survey.hand_over, (len(policies), len(policies)))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{run.survey_file} is damaged or does not fit config.toml; delete it and resume.") from None
    return Frozen(prefixed(policies), survey)
