"""Several policies side by side. Those that differ only in their seed count as one controller."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qw_jax.api.evaluation import evaluate_policy, protocol_of, settings_for
from qw_jax.errors import InputError
from qw_jax.evaluation.crossing import crossings_table
from qw_jax.evaluation.evaluator import check_conditions
from qw_jax.evaluation.tables import Figures, Table, measures_of, measures_table, spread
from qw_jax.files import refuse_to_replace, write_whole
from qw_jax.learn.logs import read_metrics
from qw_jax.recipes.multigait.protocol.plots import cost_against_speed
from qw_jax.recipes.policies import open_policies
from qw_jax.report import plots
from qw_jax.report.page import Block, Plot, Verdict, page_title, render_page
from qw_jax.report.plots import CURVES_CAPTION
from qw_jax.runs.policy import StoredPolicy

TITLE = "Comparison"


def _by_controller(given: Sequence[str]) -> dict[str, list[StoredPolicy]]:
    groups: dict[str, tuple[str, dict[bytes, StoredPolicy]]] = {}
    for name in given:
        for policy in open_policies(name):
            key = json.dumps([repr(replace(policy.recipe, seed=0)), policy.robot.xml, policy.steps_trained])
            label = name if all(name != other for other, _ in groups.values()) else policy.name
            label = label.encode(errors="replace").decode()  # Matplotlib cannot draw a path that is not UTF-8
            groups.setdefault(key, (label, {}))[1][policy.file.read_bytes()] = policy  # a copy is not another seed
    return {label: list(policies.values()) for label, policies in groups.values()}


def by_seed(columns: dict[str, list[Figures]]) -> dict[str, Figures]:
    """Each seed's figures, under a name that tells it from the others."""
    return {
        name if len(seeds) == 1 else f"{name}, policy {number} of {len(seeds)}": seed
        for name, seeds in columns.items()
        for number, seed in enumerate(seeds, 1)
    }


def comparison_tables(columns: dict[str, list[Figures]]) -> list[Table]:
    """The measures by controller, and with `--ground`, each seed's crossings."""
    crossed = {
        f"{name} on {terrain}": outcomes
        for name, seed in by_seed(columns).items()
        for terrain, outcomes in seed.get("ground", {}).items()
    }
    return [measures_table(dict(columns)), *([crossings_table(crossed)] if crossed else [])]


def compare(given: Sequence[str], settings: Mapping[str, Any], report: Path, force: bool) -> dict[str, Any]:
    """Each controller's seeds, with their mean and standard deviation. Only a comparison is replaced unasked."""
    refuse_to_replace(report, force or page_title(report) == TITLE)
    groups = _by_controller(given)
    chosen = settings_for(next(iter(groups.values()))[0], settings)
    protocols = {protocol_of(seeds[0], chosen) for seeds in groups.values()}
    if len(protocols) > 1:
        raise InputError("These policies have different protocols; choose one with --protocol quiet, gaits or field.")
    groups = {name: [policy.on_model(chosen.robot) for policy in seeds] for name, seeds in groups.items()}
    for seeds in groups.values():
        check_conditions(seeds[0], chosen)
    columns = {name: [evaluate_policy(policy, chosen).figures for policy in seeds] for name, seeds in groups.items()}

    logs = {
        name: [rows for p in seeds if p.run and (rows := read_metrics(p.run.path))] for name, seeds in groups.items()
    }
    sections: dict[str, list[Block]] = {
        "Verdicts": [Verdict(seed["verdict"], name) for name, seed in by_seed(columns).items()],
        "Evaluation": [*comparison_tables(columns)],
    }
    if protocols == {"gaits"}:
        costs = cost_against_speed({name: [seed["by_speed"] for seed in seeds] for name, seeds in columns.items()})
        sections["Cost of transport"] = [Plot(costs, "A line for each seed, over the speeds that it holds.")]
    if logs := {name: seeds for name, seeds in logs.items() if seeds}:
        sections["Learning"] = [Plot(plots.learning(logs), CURVES_CAPTION)]
    write_whole(report, render_page(TITLE, "Mean ± standard deviation over seeds.", sections))

    def summary(seeds: list[dict[str, Any]]) -> dict[str, Any]:
        names = measures_of(seeds[0])
        means, deviations = zip(*(spread(seed.get(name) for seed in seeds) for name in names), strict=True)
        return {"mean": dict(zip(names, means, strict=True)), "std": dict(zip(names, deviations, strict=True))}

    return {name: summary(seeds) | {"seeds": seeds} for name, seeds in columns.items()}
