"""What the two papers' reproductions share: their files, and the form of a verdict."""

import json
from pathlib import Path
from typing import NamedTuple

from qw_jax.errors import InputError
from qw_jax.files import write_whole
from qw_jax.studies.page import is_our_page
from qw_jax.studies.settings import ReproduceSettings
from qw_jax.studies.tables import Figures

HOLDS, FAILS, UNTESTABLE = "holds", "does not hold", "cannot be tested in simulation"
PAGE, DATA = "report.html", "figures.json"


class Verdict(NamedTuple):
    claim: str
    verdict: str
    evidence: str


def prepare_folder(out: Path, chosen: ReproduceSettings) -> None:
    if not chosen.train and (chosen.steps or chosen.seeds):
        raise InputError("--steps and --seeds are for training; add --train.")
    if ((out / PAGE).exists() or (out / DATA).exists()) and not is_our_page(out / PAGE):
        raise InputError(f"{out} holds a {PAGE} or {DATA} that is not ours; choose another --out.")
    out.mkdir(parents=True, exist_ok=True)


def write_results(out: Path, page: str, figures: Figures) -> None:
    write_whole(out / PAGE, page)
    write_whole(out / DATA, json.dumps(figures, indent=1, allow_nan=False))
