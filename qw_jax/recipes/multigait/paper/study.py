"""`qw reproduce multigait`: get the policies, measure every controller, and write the report."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from qw_jax import runtime
from qw_jax.errors import InputError, unknown
from qw_jax.evaluation.jobs import Job, PolicySpec, run_jobs
from qw_jax.evaluation.settings import ReproduceSettings
from qw_jax.evaluation.tables import Figures
from qw_jax.recipes.multigait.mpc.spec import MpcSpec
from qw_jax.recipes.multigait.paper import claims, report
from qw_jax.recipes.multigait.paper.claims import OURS, Results
from qw_jax.recipes.multigait.paper.controllers import CONTROLLERS, policy_spec
from qw_jax.recipes.multigait.paper.measurements import controller_figures, jobs_for
from qw_jax.recipes.policies import open_policy
from qw_jax.report.reproduction import prepare_folder, write_results
from qw_jax.runs.policy import StoredPolicy

ROBOTS, TRIES, SEEDS = ("a1", "lite3"), 20, 1
CORE_STEPS_PER_S = 15_000  # a round figure for a gait policy

Policies = dict[tuple[str, str], list[StoredPolicy]]  # each seed's, by robot and recipe

log = logging.getLogger(__name__)


def _policies(wanted: list[tuple[str, str]], out: Path, chosen: ReproduceSettings, watch: Callable) -> Policies:
    if not chosen.train:
        folder = Path(chosen.policies or runtime.SHIPPED).expanduser()
        files = {(robot, recipe): folder / f"{robot}-{recipe}.onnx" for robot, recipe in wanted}
        policies = {key: [open_policy(file)] if file.exists() else [] for key, file in files.items()}
        for (robot, recipe), seeds in policies.items():
            if any((policy.robot.name, policy.recipe.recipe) != (robot, recipe) for policy in seeds):
                raise InputError(f"{seeds[0].name} is not a policy of '{recipe}' for the {robot}; replace that file.")
        return policies
    from qw_jax.recipes.shared.training import train_all  # only this needs JAX

    plan = {f"{robot}-{recipe}": (recipe, {"robot": robot}) for robot, recipe in wanted}
    runs = train_all(out / "runs", plan, chosen.steps, chosen.seeds or SEEDS, CORE_STEPS_PER_S, watch) if plan else {}
    return {key: [open_policy(run.path) for run in seeds] for key, seeds in zip(wanted, runs.values(), strict=True)}


def _measure(asked: dict[str, list[str]], policies: Policies, tries: int, folder: Path) -> dict[str, Results]:
    """Each robot's results, by controller. The runs of a controller's seeds are pooled."""
    jobs: list[tuple[str, str, str, Job]] = []
    for robot, names in asked.items():
        log.info("Preparing the controllers of the %s", robot)
        for name in names:
            specs: list[PolicySpec] = [MpcSpec(robot)]  # on perfect hardware, for which it is tuned
            if recipe := CONTROLLERS[name].recipe:
                seeds = enumerate(policies[robot, recipe])
                specs = [policy_spec(name, policy, folder / f"{robot}-{seed}") for seed, policy in seeds]
            jobs += [(robot, name, *job) for each in specs for job in jobs_for(name, each, tries)]
    records: dict[tuple[str, str], dict[str, list[Figures]]] = {}
    for done, ((robot, name, part, _), result) in enumerate(zip(jobs, run_jobs([j[-1] for j in jobs]), strict=True)):
        if (robot, name) not in records:
            log.info("%3.0f%%  Measuring %s on the %s", 100 * done / len(jobs), name, robot)
        records.setdefault((robot, name), defaultdict(list))[part] += result
    return {
        robot: {name: controller_figures(records[robot, name]) for name in names if (robot, name) in records}
        for robot, names in asked.items()
    }


def _provenance(chosen: ReproduceSettings) -> str:
    if chosen.train:
        return (
            f"Every policy was trained for this report, and the runs of its {chosen.seeds or SEEDS} seed(s) are pooled."
        )
    return f"The policies {f'in {chosen.policies}' if chosen.policies else 'that ship'} were measured for this report."


def reproduce_multigait(out: Path, chosen: ReproduceSettings, watch: Callable[[dict[str, float]], None]) -> Figures:
    if strangers := set(chosen.only) - CONTROLLERS.keys():
        raise unknown("controller in the paper", min(strangers), CONTROLLERS)
    if chosen.policies and chosen.train:
        raise InputError("--policies and --train both say where the policies come from; choose one.")
    if chosen.policies and not Path(chosen.policies).expanduser().is_dir():
        raise InputError(
            f"There is no folder {chosen.policies}; give --policies one with a1-multigait.onnx and the like."
        )
    prepare_folder(out, chosen)
    asked = {
        robot: [name for name, each in CONTROLLERS.items() if name in (chosen.only or [name]) and robot in each.robots]
        for robot in chosen.robots or ROBOTS
    }
    needed = [
        (robot, recipe) for robot, names in asked.items() for name in names if (recipe := CONTROLLERS[name].recipe)
    ]
    policies = _policies(list(dict.fromkeys(needed)), out, chosen, watch)
    missing = [f"{robot}-{recipe}" for (robot, recipe), seeds in policies.items() if not seeds]
    if missing:
        log.warning("No policy for %s: the report says so, and --train would train them.", ", ".join(missing))

    with tempfile.TemporaryDirectory() as folder:
        measured = _measure(asked, policies, chosen.runs or TRIES, Path(folder))
    for robot, results in measured.items():
        if OURS in results:
            results[OURS]["feasible_in_training"] = policies[robot, OURS][0].controller.metadata["feasible"]
    found = {
        "provenance": _provenance(chosen),
        "missing": missing,
        "claims": {robot: [v._asdict() for v in claims.verdicts(measured[robot], asked[robot])] for robot in asked},
        "robots": measured,
    }
    write_results(out, report.render(found), found)
    return found
