"""A self-contained HTML page made of paragraphs, tables, plots and sounds."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from qw_jax.studies.recording import wav_bytes
from qw_jax.studies.tables import Table

GENERATOR = '<meta name="generator" content="qw-jax">'


class Plot(NamedTuple):
    figure: Figure
    caption: str


class Sounds(NamedTuple):
    """Waveforms by row and column. They play at one common gain, so that loud and quiet stay so."""

    clips: Mapping[str, Mapping[str, np.ndarray]]


class Code(NamedTuple):
    summary: str
    text: str


Block = str | Table | Plot | Sounds | Code


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _svg(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return _data_uri("image/svg+xml", buffer.getvalue())


def _players(sounds: Sounds) -> dict[str, dict[str, str]]:
    gain = 0.9 / max(1e-4, *(np.abs(wave).max() for row in sounds.clips.values() for wave in row.values()))
    return {
        name: {column: _data_uri("audio/wav", wav_bytes(gain * wave)) for column, wave in row.items()}
        for name, row in sounds.clips.items()
    }


def render_page(title: str, lead: str, sections: Mapping[str, Sequence[Block]]) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    filters: dict[str, Any] = {"svg": _svg, "players": _players, "kind": lambda block: type(block).__name__}
    environment.filters.update(filters)
    return environment.get_template("page.html").render(title=title, lead=lead, sections=sections)


def is_our_page(file: Path) -> bool:
    return file.is_file() and GENERATOR.encode() in file.read_bytes()[:500]
