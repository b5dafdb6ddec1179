"""`qw bench`."""

from qw_jax.cli.flags import Parser
from qw_jax.settings import validated
from qw_jax.studies.settings import BenchSettings


def main(argv: list[str]) -> None:
    parser = Parser("bench")
    parser.add_json()
    parser.add_settings(BenchSettings)
    given, settings = parser.parse(argv)
    chosen = validated(BenchSettings, settings)
    from qw_jax.cli import output
    from qw_jax.studies.bench import bench, bench_tables

    results = bench(chosen)
    if given.json:
        output.print_json(results)
    else:
        print("{devices}; Python {python}, JAX {jax}, MuJoCo {mujoco}".format(**results["machine"]))
        for table in bench_tables(results):
            output.print_table(table)
