"""A run's `eval.json` and `report.html`."""

import json
import logging

import numpy as np

from qw_jax.files import write_whole
from qw_jax.learn.logs import read_metrics
from qw_jax.recipes.policy import open_policy
from qw_jax.recipes.run_folder import RunFolder
from qw_jax.sim.trace import Trace
from qw_jax.studies import plots
from qw_jax.studies.evaluation import evaluate_policy
from qw_jax.studies.footsteps import FLOORS
from qw_jax.studies.page import Block, Code, Plot, Sounds, render_page
from qw_jax.studies.protocols import footstep_sound
from qw_jax.studies.recording import SAMPLE_RATE_HZ
from qw_jax.studies.settings import EvalSettings
from qw_jax.studies.tables import commands_table, measures_table

CLIP_S = 2.5
FOOTFALL_CAPTION = "Each foot's height in mm, shaded while it touches the floor."
CURVES_CAPTION = "Means over the training robots. A dashed line marks the start of the second phase."

log = logging.getLogger(__name__)


def sound_clips(trace: Trace) -> dict[str, np.ndarray]:
    return {floor: footstep_sound(trace, floor=floor)[: round(CLIP_S * SAMPLE_RATE_HZ)] for floor in FLOORS}


def write_run_report(run: RunFolder, eval_runs: int) -> None:
    policy, rows = open_policy(run.path), read_metrics(run.path)
    recipe, sections = policy.recipe, dict[str, list[Block]]()
    if eval_runs:
        log.info("Evaluating %s in C MuJoCo", run.policy_file)
        figures, trace = evaluate_policy(policy, EvalSettings(runs=eval_runs))
        write_whole(run.eval_file, json.dumps(figures, indent=2, allow_nan=False))
        sections["Evaluation"] = [measures_table({"This run": [figures]}), commands_table(figures)]
        sections["Footfalls"] = [
            Plot(plots.footfalls(trace), FOOTFALL_CAPTION),
            Sounds({"Footsteps": sound_clips(trace)}),
        ]
    elif run.eval_file.exists() and run.report_file.exists():
        return  # the report that is there says more
    lead = f"Seed {recipe.seed}, {policy.controller.metadata['steps_trained']:,} steps on the {recipe.engine} engine."
    if rows:
        resets = sum(row["nan_resets"] for row in rows)
        lead += f" Training took {rows[-1]['seconds'] / 60:.1f} minutes, and reset {resets:,.0f} robots for NaN."
        sections["Learning"] = [Plot(plots.curves({"": [rows]}, plots.CURVES, columns=3), CURVES_CAPTION)]
        sections["Reward terms"] = [Plot(plots.reward_terms(rows), "Each term times its weight, per second.")]
    sections["Settings"] = [Code("config.toml", run.config_file.read_text(encoding="utf-8-sig"))]
    write_whole(run.report_file, render_page(f"{recipe.recipe} on the {policy.robot.name}", lead, sections))
