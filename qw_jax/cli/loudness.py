"""`qw loudness`: the paper's sound level of recordings."""

from dataclasses import asdict
from json import dumps
from typing import Annotated

import tyro


def main(argv: list[str]) -> None:
    def loudness(
        files: Annotated[list[str], tyro.conf.arg(metavar="FILE...")],
        /,
        json: tyro.conf.FlagCreatePairsOff[bool] = False,
        a_weighting: tyro.conf.FlagCreatePairsOff[bool] = False,
        background: Annotated[str | None, tyro.conf.arg(metavar="FILE")] = None,
    ) -> None:
        """Measure recordings as the quiet-walking paper does: Welch's mean power from 20 Hz to 20 kHz.

        Levels are uncalibrated, so compare only recordings made with one microphone, gain and distance.

        Args:
            files: WAV, FLAC, MP3 or M4A recordings, or videos with sound.
            json: Print one JSON object instead of a table.
            a_weighting: Weight frequencies as the ear does. The paper does not.
            background: A recording of the room alone, whose power is subtracted.
        """
        from rich.console import Console
        from rich.table import Column, Table

        from qw_jax.studies.loudness import measure_files

        results = measure_files(files, a_weighting, background)
        # File names are shown as typed, even "[red].wav" or ":dog:.wav".
        errors = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        for warning in dict.fromkeys(warning for result in results.values() for warning in result.warnings):
            errors.print(f"Warning: {warning}", style="yellow")
        if json:
            print(dumps({name: asdict(result) for name, result in results.items()}, indent=2, allow_nan=False))
            return
        unit = "dBFS(A)" if a_weighting else "dBFS"
        headers = (f"Level, {unit}/Hz", f"Band power, {unit}", "Length, s")
        table = Table(Column("File", overflow="fold"), *(Column(header, justify="right") for header in headers))
        for name, result in results.items():
            table.add_row(name, f"{result.level_db:.2f}", f"{result.band_power_db:.2f}", f"{result.duration_s:.1f}")
        Console(markup=False, emoji=False).print(table)

    tyro.cli(loudness, args=argv, prog="qw loudness")
