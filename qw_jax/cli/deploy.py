"""`qw deploy`, which is `python -m qw_jax.deploy`."""

from qw_jax.deploy import program


def main(argv: list[str]) -> None:
    program.main(argv, name="qw deploy")
