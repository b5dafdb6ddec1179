"""`qw reproduce`."""

from pathlib import Path

from qw_jax.cli.flags import Parser
from qw_jax.evaluation.settings import ReproduceSettings


def main(argv: list[str]) -> None:
    parser = Parser("reproduce")
    parser.add_argument(
        "paper", metavar="PAPER", help="quiet: Watanabe et al., ICRA 2025. multigait: Wang et al., FITEE 2025."
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="For report.html, figures.json and runs."
    )
    parser.add_json()
    parser.add_settings(ReproduceSettings)
    given, settings = parser.parse(argv)
    from qw_jax import api
    from qw_jax.cli import output
    from qw_jax.evaluation.tables import Table
    from qw_jax.recipes.multigait.paper.tables import table_3
    from qw_jax.recipes.quiet.paper.report import table_iii

    with output.training_progress() as watch:
        figures = api.reproduce(given.paper, given.out, on_progress=watch, **settings)
    if given.json:
        output.print_json(figures)
        return
    if given.paper == "quiet":
        parts = {"Claim": (table_iii(figures["seeds"]), figures["claims"])}
    else:
        parts = {
            f"Claim, on the {name}": (table_3(each), figures["claims"][name])
            for name, each in figures["robots"].items()
        }
    for title, (table, claims) in parts.items():
        output.print_table(table)
        output.print_table(Table([title, "Verdict"], [(claim["claim"], claim["verdict"]) for claim in claims]), "left")
    print(f"Report: {given.out / 'report.html'}")
