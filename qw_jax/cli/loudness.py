"""`qw loudness`."""

import logging
from dataclasses import asdict

from qw_jax.cli.flags import Parser


def main(argv: list[str]) -> None:
    parser = Parser("loudness", epilog="Levels are uncalibrated: compare only one microphone, gain and distance.")
    parser.add_argument("files", nargs="+", metavar="FILE", help="WAV, FLAC, MP3 or M4A, or a video with sound.")
    parser.add_argument("--a-weighting", action="store_true", help="Weight as the ear does. The paper does not.")
    parser.add_argument("--background", metavar="FILE", help="A recording of the room alone, to subtract.")
    parser.add_json()
    given, _ = parser.parse(argv)
    from qw_jax.cli import output
    from qw_jax.evaluation.tables import Table
    from qw_jax.studies.loudness import measure_files

    results = measure_files(given.files, given.a_weighting, given.background)
    for warning in dict.fromkeys(warning for result in results.values() for warning in result.warnings):
        logging.getLogger(__name__).warning("Warning: %s", warning)
    if given.json:
        output.print_json({name: asdict(result) for name, result in results.items()})
    else:
        unit = "dBFS(A)" if given.a_weighting else "dBFS"
        rows = [
            [name, f"{r.level_db:.2f}", f"{r.band_power_db:.2f}", f"{r.duration_s:.1f}"] for name, r in results.items()
        ]
        output.print_table(Table(["File", f"Level, {unit}/Hz", f"Band power, {unit}", "Length, s"], rows))
