"""The files of a paper's reproduction: its page and its figures."""

import itertools
import json
import logging
from pathlib import Path

from qw_jax.errors import InputError
from qw_jax.evaluation.settings import ReproduceSettings
from qw_jax.evaluation.tables import Figures
from qw_jax.files import make_folder, write_whole
from qw_jax.report.page import page_title

PAGE, DATA = "report.html", "figures.json"

log = logging.getLogger(__name__)


def prepare_folder(out: Path, chosen: ReproduceSettings) -> None:
    if not chosen.train and (chosen.steps or chosen.seeds):
        raise InputError("--steps and --seeds are for training; add --train.")
    if ((out / PAGE).exists() or (out / DATA).exists()) and not (page_title(out / PAGE) and (out / DATA).is_file()):
        raise InputError(f"{out} holds a {PAGE} or {DATA} that is not a reproduction's; choose another --out.")
    make_folder(out)


def write_results(out: Path, page: str, figures: Figures) -> None:
    """Other results that are in the folder, of either paper, are kept under a number."""
    data = json.dumps(figures, indent=1, allow_nan=False).encode()
    if (out / DATA).exists() and (out / DATA).read_bytes() != data:
        _keep_earlier_results(out)
    write_whole(out / PAGE, page)
    write_whole(out / DATA, data)


def _keep_earlier_results(out: Path) -> None:
    files = out / PAGE, out / DATA
    numbered = ([file.with_stem(f"{file.stem}-{number}") for file in files] for number in itertools.count(1))
    copies = next(names for names in numbered if not any(name.exists() for name in names))
    for file, copy in zip(files, copies, strict=True):
        write_whole(copy, file.read_bytes())
    log.info("The earlier results are kept as %s and %s.", *copies)
