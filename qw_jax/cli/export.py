"""`qw export`."""

from qw_jax.cli.flags import POLICY_HELP, Parser


def main(argv: list[str]) -> None:
    parser = Parser("export")
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    parser.add_argument("--out", required=True, metavar="FILE.onnx", help="The file to write.")
    parser.add_argument(
        "--flat", action="store_true", help="Write the obs-to-actions form, with YAML for other stacks."
    )
    parser.add_force()
    given, _ = parser.parse(argv)
    from qw_jax import api

    file = api.export(given.policy, given.out, flat=given.flat, force=given.force)
    written = [file]
    if given.flat:
        from qw_jax.exporter.stacks import stack_folders

        written += [file.with_suffix(".yaml"), *(folder for folder in stack_folders(file) if folder.is_dir())]
    print(f"Wrote {' and '.join(map(str, written))}")
