"""`qw reproduce quiet`: get the policies, measure them, and write the report."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qw_jax import runtime
from qw_jax.errors import InputError, unknown
from qw_jax.files import write_whole
from qw_jax.recipes.policy import open_policy
from qw_jax.studies.page import is_our_page
from qw_jax.studies.quiet_paper import claims, report
from qw_jax.studies.quiet_paper.protocol import study_policy
from qw_jax.studies.quiet_paper.published import CONTROLLERS
from qw_jax.studies.settings import ReproduceSettings

STORED_SEEDS = runtime.SHIPPED / "quiet-seeds.json"  # the "seeds" of a `--train` run's figures.json
FROM_SHIPPED = (
    "Each recipe's shipped policy was measured for this report. Its other seeds are not shipped: their figures are "
    "stored from `qw reproduce quiet --train`, which trains and measures all of them again."
)

log = logging.getLogger(__name__)


def reproduce_quiet(out: Path, chosen: ReproduceSettings, watch: Callable[[dict[str, float]], None]) -> dict[str, Any]:
    if strangers := set(chosen.only) - CONTROLLERS.keys():
        raise unknown("recipe in the paper", min(strangers), CONTROLLERS)
    if not chosen.train and (chosen.steps or chosen.seeds != ReproduceSettings().seeds):
        raise InputError("--steps and --seeds are for training; add --train.")
    page, data = out / "report.html", out / "figures.json"
    if (page.exists() or data.exists()) and not is_our_page(page):
        raise InputError(f"{out} holds a report.html or figures.json that is not ours; choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    recipes = [recipe for recipe in CONTROLLERS if recipe in (chosen.only or CONTROLLERS)]

    seeds: dict[str, dict[int, Any]] = {recipe: {} for recipe in recipes}
    if chosen.train:
        from qw_jax.studies.quiet_paper.training import train_all  # only this needs JAX

        policies = [open_policy(run.path) for run in train_all(out / "runs", recipes, chosen, watch)]
    else:
        policies, stored = [open_policy(f"aibo-{recipe}") for recipe in recipes], json.loads(STORED_SEEDS.read_text())
        seeds = {recipe: {seed["seed"]: seed for seed in stored[recipe]} for recipe in recipes}

    examples: dict[str, Any] = {}
    for policy in policies:
        log.info("Measuring %s", policy.name)
        seeds[policy.recipe.recipe][policy.recipe.seed], trace = study_policy(policy, chosen.runs)
        examples.setdefault(policy.recipe.recipe, (policy, trace))
    listed = {recipe: list(by_seed.values()) for recipe, by_seed in seeds.items()}
    figures = {"claims": [verdict._asdict() for verdict in claims.verdicts(listed)], "seeds": listed}
    write_whole(
        page, report.render(listed, examples, "All were trained for this report." if chosen.train else FROM_SHIPPED)
    )
    write_whole(data, json.dumps(figures, indent=1, allow_nan=False))
    return figures
