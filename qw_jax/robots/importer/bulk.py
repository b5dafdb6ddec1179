"""Limits on a robot's files, checked before MuJoCo spends memory on them."""

import itertools
import math
import re
from html.parser import HTMLParser
from pathlib import Path

from qw_jax.errors import InputError
from qw_jax.reading import read_text

TEXT_LIMIT_BYTES, ASSET_LIMIT_BYTES = 20_000_000, 200_000_000
MOST_ELEMENTS, MOST_COPIES, MOST_DEPTH, MOST_CELLS = 50_000, 2_000, 100, 100_000_000
USER_KINDS = ("body", "jnt", "geom", "site", "cam", "tendon", "actuator", "sensor")
COPYING = ("replicate", "composite", "flexcomp")
# The attributes whose product is the length of an array that MuJoCo makes, and the longest that we let it be.
ARRAYS = [
    ("texture", ("width", "height"), MOST_CELLS),
    ("hfield", ("nrow", "ncol"), MOST_CELLS),
    ("numeric", ("size",), MOST_ELEMENTS),
    ("size", ("nkey",), MOST_COPIES),
    ("size", ("nuserdata",), MOST_ELEMENTS),
    *(("size", (f"nuser_{kind}",), MOST_COPIES) for kind in USER_KINDS),
]


def read_robot_text(file: Path) -> str:
    return read_text(file, "robot file", TEXT_LIMIT_BYTES)


def check_asset(file: Path) -> None:
    if file.is_file() and file.stat().st_size > ASSET_LIMIT_BYTES:
        raise InputError(f"{file} is larger than the limit of {ASSET_LIMIT_BYTES / 1e6:g} MB; simplify it")


def check_bulk(text: str, file: Path) -> None:
    """Refuse XML that would grow too large, with all that it includes and replicates."""
    tally = _Tally(file.parent)
    tally.count(text, file.parent, copies=1, depth=0)
    for folder, name in itertools.product(tally.asset_folders, tally.assets):
        check_asset(folder / name)


class _Tags(HTMLParser):
    """HTML's parser, since MuJoCo takes XML that a strict one refuses, such as comments with two hyphens."""

    def __init__(self, tally: "_Tally", folder: Path, copies: float, depth: int) -> None:
        super().__init__()
        self._tally, self._folder, self._depth, self._copies = tally, folder, depth, [copies]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        self._copies.append(self._copies[-1] * (_product(given.get("count", "")) if tag in COPYING else 1))
        self._tally.add(tag, given, self._folder, self._copies[-1], self._depth + len(self._copies))

    def handle_endtag(self, tag: str) -> None:
        if len(self._copies) > 1:
            self._copies.pop()


class _Tally:
    def __init__(self, top_folder: Path) -> None:
        self.top_folder, self.elements = top_folder, 0.0
        self.asset_folders, self.assets = {top_folder}, set[str]()

    def count(self, text: str, folder: Path, copies: float, depth: int) -> None:
        _Tags(self, folder, copies, depth).feed(text)

    def add(self, tag: str, given: dict[str, str], folder: Path, copies: float, depth: int) -> None:
        self.elements += copies
        if copies > MOST_COPIES:
            raise InputError(f"its <{tag}> makes {copies:,.0f} copies, and the limit is {MOST_COPIES:,}; remove it")
        if self.elements > MOST_ELEMENTS:
            raise InputError(f"it has more than the limit of {MOST_ELEMENTS:,} elements; leave out its scenery")
        if depth > MOST_DEPTH:
            raise InputError(f"its elements and includes are nested more than {MOST_DEPTH} deep; correct that")
        for owner, names, most in ARRAYS:
            if tag == owner and _product(" ".join(given.get(name, "") for name in names)) > most:
                raise InputError(f"its <{tag}> has a {' × '.join(names)} above the limit of {most:,}; lower it")
        if tag == "compiler":
            self.asset_folders |= {self.top_folder / value for name, value in given.items() if name.endswith("dir")}
        elif tag in ("include", "model") and "file" in given:
            # MuJoCo looks beside the top file, and then beside the including one.
            places = (self.top_folder / given["file"], folder / given["file"])
            if included := next((place for place in places if place.exists()), None):
                self.asset_folders.add(included.parent)
                self.count(read_robot_text(included), included.parent, copies, depth + 1)
        elif "file" in given:
            self.assets.add(given["file"])


def _product(numbers: str) -> float:
    return math.prod(max(float(number), 1) for number in re.findall(r"\d+(?:\.\d*)?(?:[eE]\+?\d+)?", numbers))
