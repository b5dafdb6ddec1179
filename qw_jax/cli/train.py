"""`qw train`."""

import json
from pathlib import Path

from qw_jax.api.settings import TrainCounts
from qw_jax.cli.flags import POLICY_HELP, Parser
from qw_jax.recipes.catalogue import DEFAULT, RECIPES, named_recipe
from qw_jax.runs import config
from qw_jax.runs.recipe import Recipe
from qw_jax.settings import described, validated


def _parser(argv: list[str]) -> Parser:
    shown = next((word for word in argv if word in RECIPES), DEFAULT)
    parser = Parser("train", epilog=f"Values in brackets are those of '{shown}'.")
    parser.add_argument("recipe", nargs="?", metavar="RECIPE", help=f"One of {', '.join(RECIPES)}. [{DEFAULT}]")
    parser.add_argument("--out", metavar="DIR", help="The new run's folder. [runs/ROBOT-RECIPE-N]")
    parser.add_argument("--config", metavar="FILE", help="A TOML file of settings. Flags override it.")
    parser.add_argument("--init-from", metavar="POLICY", help=f"Start from these weights. {POLICY_HELP}")
    parser.add_argument("--resume", metavar="DIR", help="Go on exactly where this run or sweep stopped.")
    hosts = parser.add_argument_group("several hosts (found without flags under Slurm and on TPU pods)")
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="The address of process 0.")
    hosts.add_argument("--processes", type=int, metavar="N", help="How many processes there are.")
    hosts.add_argument("--process-id", type=int, metavar="I", help="This one's number, from 0.")
    defaults = config.flatten(config.as_data(named_recipe(shown)))
    parser.add_settings(Recipe, defaults, (*config.OPEN_TABLES, config.GAITS, config.STAGES), ["recipe"])
    parser.add_settings(TrainCounts, title="seeds and evaluation")
    parser.add_switch_off(config.OPTIONAL_TABLES)
    return parser


def main(argv: list[str]) -> None:
    given, settings = _parser(argv).parse(argv)
    from qw_jax import api
    from qw_jax.cli import output
    from qw_jax.learn.settings import Cluster

    hosts = given.coordinator, given.processes, given.process_id
    cluster = Cluster(*hosts) if any(value is not None for value in hosts) else None
    own = {name: getattr(given, name) for name in ("out", "config", "init_from", "resume")}
    counts = {name: settings.pop(name) for name in described(TrainCounts) if name in settings}
    with output.training_progress() as watch:
        folder = api.train(given.recipe, on_progress=watch, cluster=cluster, **own, **counts, **settings)

    from qw_jax.learn.devices import is_writer

    if is_writer():
        _print_results(folder, validated(TrainCounts, counts).eval_runs != 0)


def _print_results(folder: Path, evaluated: bool) -> None:
    from qw_jax.cli import output
    from qw_jax.evaluation.tables import measures_table
    from qw_jax.evaluation.verdict import stored_verdict
    from qw_jax.recipes.policies import open_policy
    from qw_jax.runs.run_folder import runs_in

    runs = runs_in(folder)
    figures = {run: json.loads(run.eval_file.read_bytes()) for run in runs if evaluated}
    if evaluated:
        output.print_table(measures_table({str(folder): list(figures.values())}))
    for run in runs:
        output.print_verdict(figures[run]["verdict"] if evaluated else stored_verdict(open_policy(run.path)))
        print(f"Policy: {run.policy_file}\nReport: {run.report_file}")
