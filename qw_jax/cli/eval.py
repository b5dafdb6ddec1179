"""`qw eval`."""

from qw_jax.cli.flags import POLICY_HELP, Parser
from qw_jax.evaluation.settings import EvalSettings


def main(argv: list[str]) -> None:
    parser = Parser("eval")
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    parser.add_json()
    parser.add_settings(EvalSettings)
    given, settings = parser.parse(argv)
    from qw_jax import api
    from qw_jax.api.evaluation import evaluation_tables
    from qw_jax.cli import output

    figures = api.evaluate(given.policy, **settings)
    if given.json:
        output.print_json(figures)
    else:
        for table in evaluation_tables(given.policy, figures):
            output.print_table(table)
        output.print_verdict(figures["verdict"])
