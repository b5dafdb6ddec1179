"""`qw reproduce`."""

from pathlib import Path

from qw_jax.cli.flags import Parser
from qw_jax.studies.settings import ReproduceSettings


def main(argv: list[str]) -> None:
    parser = Parser("reproduce")
    parser.add_argument("paper", metavar="PAPER", help="quiet: Watanabe et al., ICRA 2025.")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="For report.html, figures.json and runs."
    )
    parser.add_json()
    parser.add_settings(ReproduceSettings)
    given, settings = parser.parse(argv)
    from qw_jax import api
    from qw_jax.cli import output
    from qw_jax.studies.quiet_paper.report import table_iii
    from qw_jax.studies.tables import Table

    with output.training_progress() as watch:
        figures = api.reproduce(given.paper, given.out, on_progress=watch, **settings)
    if given.json:
        output.print_json(figures)
    else:
        output.print_table(table_iii(figures["seeds"]))
        output.print_table(Table(["Claim", "Verdict"], [(c["claim"], c["verdict"]) for c in figures["claims"]]), "left")
        print(f"Report: {given.out / 'report.html'}")
