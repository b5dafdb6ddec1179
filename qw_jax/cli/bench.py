"""`qw bench`."""

from qw_jax.api.settings import BenchSettings
from qw_jax.cli.flags import Parser
from qw_jax.settings import validated


def main(argv: list[str]) -> None:
    parser = Parser("bench")
    parser.add_json()
    parser.add_settings(BenchSettings)
    given, settings = parser.parse(argv)
    chosen = validated(BenchSettings, settings)
    from qw_jax.api.bench import bench, bench_tables
    from qw_jax.cli import output

    results = bench(chosen)
    if given.json:
        output.print_json(results)
    else:
        print("{devices}; Python {python}, JAX {jax}, MuJoCo {mujoco}".format(**results["machine"]))
        for table in bench_tables(results):
            output.print_table(table)
