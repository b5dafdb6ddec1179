"""`qw compare`."""

from pathlib import Path

from qw_jax.cli.flags import POLICY_HELP, Parser
from qw_jax.evaluation.settings import EvalSettings


def main(argv: list[str]) -> None:
    parser = Parser("compare", epilog="Policies that differ only in their seed share a column.")
    parser.add_argument("policies", nargs="+", metavar="POLICY", help=f"{POLICY_HELP} Or a sweep's folder.")
    parser.add_argument("--out", type=Path, default="runs/compare.html", metavar="FILE", help="[runs/compare.html]")
    parser.add_force()
    parser.add_json()
    parser.add_settings(EvalSettings)
    given, settings = parser.parse(argv)
    from qw_jax.api.comparison import by_seed, compare, comparison_tables
    from qw_jax.cli import output

    results = compare(given.policies, settings, given.out.expanduser(), given.force)
    if given.json:
        output.print_json(results)
    else:
        columns = {name: result["seeds"] for name, result in results.items()}
        for table in comparison_tables(columns):
            output.print_table(table)
        for name, seed in by_seed(columns).items():
            output.print_verdict(seed["verdict"], name)
        print(f"Report: {given.out}")
