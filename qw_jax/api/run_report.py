"""A run's `eval.json` and `report.html`."""

import json
import logging

from qw_jax.api.evaluation import evaluate_policy, evaluation_tables, settings_for
from qw_jax.errors import InputError
from qw_jax.evaluation.settings import VideoSettings
from qw_jax.evaluation.verdict import stored_verdict
from qw_jax.files import write_whole
from qw_jax.learn.logs import Row, read_metrics
from qw_jax.recipes.policies import open_policy
from qw_jax.recipes.protocols import PROTOCOLS
from qw_jax.recipes.shared.dial_evaluation import dial_plot
from qw_jax.report import plots
from qw_jax.report.page import Block, Code, Plot, Verdict, Video, render_page
from qw_jax.report.plots import CURVES_CAPTION
from qw_jax.report.video import film
from qw_jax.runs.policy import StoredPolicy
from qw_jax.runs.run_folder import RunFolder

VIDEO = VideoSettings(seconds=3, width=320)

log = logging.getLogger(__name__)


def _video(policy: StoredPolicy) -> Block:
    try:
        return Video(film(policy, ".mp4", VIDEO), "Told to walk forward, in C MuJoCo. The sound is simulated.")
    except InputError as no_gl:
        return f"This report has no video. {no_gl}"


def _stage_logs(run: RunFolder) -> dict[str, list[Row]]:
    """Each earlier stage's metrics by its name, and the run's own under no name."""
    logs = {folder.name: read_metrics(folder) for folder in sorted(run.path.glob("stages/*/"))}
    return {name: rows for name, rows in (logs | {"": read_metrics(run.path)}).items() if rows}


def write_run_report(run: RunFolder, eval_runs: int | None) -> None:
    policy = open_policy(run.path)
    recipe = policy.recipe
    logs = _stage_logs(run)
    sections: dict[str, list[Block]] = {}
    if eval_runs != 0:
        log.info("Evaluating %s in C MuJoCo", run.policy_file)
        figures, trace = evaluate_policy(policy, settings_for(policy, {"runs": eval_runs} if eval_runs else {}))
        write_whole(run.eval_file, json.dumps(figures, indent=2, allow_nan=False))
        sections["Verdict"] = [Verdict(figures["verdict"]), _video(policy)]
        sections["Evaluation"] = [*evaluation_tables("This run", figures)]
        if "dial" in figures:
            sections["The dial"] = [Plot(dial_plot(figures["dial"]), "The dashed line is automatic mode.")]
        sections |= PROTOCOLS[figures["protocol"]].report_sections(policy, figures, trace) if trace else {}
    elif run.eval_file.exists() and run.report_file.exists():
        return  # the report that is there says more
    else:
        sections["Verdict"] = [Verdict(stored_verdict(policy))]
    lead = f"Seed {recipe.seed}, {policy.steps_trained:,} steps on the {recipe.engine} engine."
    if logs:
        resets = sum(row.get("nan_resets", 0) for rows in logs.values() for row in rows)
        minutes = sum(rows[-1]["seconds"] for rows in logs.values()) / 60
        lead += f" Training took {minutes:.1f} minutes, and reset {resets:,.0f} robots for NaN."
    for name, rows in logs.items():
        stage = f": {name or 'last stage'}" if name or len(logs) > 1 else ""
        sections[f"Learning{stage}"] = [Plot(plots.learning({"": [rows]}), CURVES_CAPTION)]
        sections[f"Reward terms{stage}"] = [Plot(plots.reward_terms(rows), "Each term times its weight, per second.")]
    sections["Settings"] = [Code("config.toml", run.config_file.read_text(encoding="utf-8-sig"))]
    write_whole(run.report_file, render_page(f"{recipe.recipe} on the {policy.robot.name}", lead, sections))
