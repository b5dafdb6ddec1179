"""A self-contained HTML page made of paragraphs, tables, plots, sounds and video."""

import base64
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from qw_jax.evaluation.evaluator import footstep_sound
from qw_jax.evaluation.tables import Figures, Table, verdict_lines
from qw_jax.evaluation.trace import Trace
from qw_jax.studies.footsteps import FLOORS
from qw_jax.studies.recording import SAMPLE_RATE_HZ, wav_bytes

CLIP_S = 2.5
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


class Video(NamedTuple):
    mp4: bytes
    caption: str

    @property
    def source(self) -> str:
        return _data_uri("video/mp4", self.mp4)


class Verdict(NamedTuple):
    """A policy's verdict, and whose it is if the page has several."""

    verdict: Figures
    name: str = ""

    @property
    def lines(self) -> list[str]:
        return verdict_lines(self.verdict)


Block = str | Table | Plot | Sounds | Code | Video | Verdict


def sound_clips(trace: Trace) -> dict[str, np.ndarray]:
    """The start of the first run's footsteps, on each kind of floor."""
    return {floor: footstep_sound(trace, floor=floor)[: round(CLIP_S * SAMPLE_RATE_HZ)] for floor in FLOORS}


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


def page_title(file: Path) -> str | None:
    """The title of a page that qw-jax wrote, and None for any other file."""
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        head = stream.read(1000).decode(errors="replace")
    title = re.search("<title>(.*?)</title>", head)
    return title[1] if title and GENERATOR in head else None
