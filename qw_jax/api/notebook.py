"""What the notebooks share: a place for their runs, and showing films and reports. It needs IPython."""

import ctypes.util
import html
import logging
import subprocess
import sys
from pathlib import Path

from IPython.display import HTML, Video, display

RUNS = "qw-jax-runs"
DRIVE = Path("/content/drive")

log = logging.getLogger(__name__)


def set_up(*, on_drive: bool) -> Path:
    """Show qw-jax's messages, give Colab OpenGL for the films, and return the folder for runs."""
    logging.basicConfig(format="%(message)s", force=True)
    logging.getLogger("qw_jax").setLevel(logging.INFO)
    if "google.colab" not in sys.modules:
        return Path(RUNS)
    if not ctypes.util.find_library("OSMesa"):
        # Colab's lists include third parties' servers, whose failure to update does not matter here.
        subprocess.run("apt-get -qq update; apt-get -qq install -y libosmesa6", shell=True, check=True)
    return _folder_on_drive() if on_drive else Path(RUNS)


def _folder_on_drive() -> Path:
    from google.colab import drive

    try:
        drive.mount(str(DRIVE))
    except Exception as error:  # a refusal, a time-out and a runtime without Drive each raise another kind
        log.warning("Your Drive was not mounted (%s), so runs stay in %s and end with this runtime.", error, RUNS)
        return Path(RUNS)
    return DRIVE / "MyDrive" / RUNS


def show_film(file: Path) -> None:
    display(Video(file, embed=True))


def show_page(file: Path) -> None:
    """Show a report in a frame, which keeps its styles from the notebook's."""
    page = html.escape(file.read_text(encoding="utf-8"))
    display(HTML(f'<div><iframe srcdoc="{page}" width="100%" height="800"></iframe></div>'))
