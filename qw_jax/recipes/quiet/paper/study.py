"""`qw reproduce quiet`: get the policies, measure them, and write the report."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qw_jax import runtime
from qw_jax.errors import InputError, unknown
from qw_jax.evaluation.settings import EvalSettings, ReproduceSettings
from qw_jax.recipes.policies import open_policy
from qw_jax.recipes.quiet.paper import claims, report
from qw_jax.recipes.quiet.paper.measurements import study_policy
from qw_jax.recipes.quiet.paper.published import CONTROLLERS
from qw_jax.recipes.shared.dial_evaluation import evaluate_dial
from qw_jax.report.reproduction import prepare_folder, write_results

RECIPES = (*CONTROLLERS, "dial")
SEEDS, RUNS = 3, 10
CORE_STEPS_PER_S = 100_000  # a round figure from docs/performance.md
STORED_SEEDS = runtime.SHIPPED / "quiet-seeds.json"  # the "seeds" of a `--train` run's figures.json
FROM_SHIPPED = (
    "Each recipe's shipped policy was measured for this report. Its other seeds are not shipped: their figures are "
    "stored from `qw reproduce quiet --train`, which trains and measures all of them again."
)

log = logging.getLogger(__name__)


def reproduce_quiet(out: Path, chosen: ReproduceSettings, watch: Callable[[dict[str, float]], None]) -> dict[str, Any]:
    if strangers := set(chosen.only) - set(RECIPES):
        raise unknown("recipe in the paper", min(strangers), RECIPES)
    if chosen.robots or chosen.policies:
        raise InputError("--robots and --policies are for `qw reproduce multigait`; leave them out.")
    prepare_folder(out, chosen)
    recipes = [recipe for recipe in RECIPES if recipe in (chosen.only or RECIPES)]

    seeds: dict[str, dict[int, Any]] = {recipe: {} for recipe in recipes if recipe in CONTROLLERS}
    if chosen.train:
        from qw_jax.recipes.shared.training import train_all  # only this needs JAX

        plan: dict[str, tuple[str, dict[str, Any]]] = {recipe: (recipe, {}) for recipe in recipes}
        runs = train_all(out / "runs", plan, chosen.steps, chosen.seeds or SEEDS, CORE_STEPS_PER_S, watch)
        policies = [open_policy(run.path) for of_recipe in runs.values() for run in of_recipe]
    else:
        policies, stored = [open_policy(f"aibo-{recipe}") for recipe in recipes], json.loads(STORED_SEEDS.read_text())
        seeds = {recipe: {seed["seed"]: seed for seed in stored[recipe]} for recipe in seeds}

    examples, dials = dict[str, Any](), []
    for policy in policies:
        log.info("Measuring %s", policy.name)
        if policy.recipe.controller.dial:
            dials.append({"seed": policy.recipe.seed, **evaluate_dial(policy, EvalSettings(runs=chosen.runs or RUNS))})
            continue
        seeds[policy.recipe.recipe][policy.recipe.seed], trace = study_policy(policy, chosen.runs or RUNS)
        examples.setdefault(policy.recipe.recipe, (policy, trace))
    listed = {recipe: list(by_seed.values()) for recipe, by_seed in seeds.items()}
    figures = {"claims": [verdict._asdict() for verdict in claims.verdicts(listed)], "seeds": listed, "dial": dials}
    provenance = "All were trained for this report." if chosen.train else FROM_SHIPPED
    write_results(out, report.render(listed, dials, examples, provenance), figures)
    return figures
