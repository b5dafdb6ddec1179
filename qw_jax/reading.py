"""Reading the files that users bring, within limits on size and depth. `kind` names the file in messages."""

import tomllib
from pathlib import Path
from typing import Any

from qw_jax.errors import InputError

TOML_LIMIT_BYTES = 100_000
TOML_LIMIT_DEPTH = 20
# tomllib needs memory in proportion to the square of a dotted key's parts, so these are counted before it runs.
TOML_LIMIT_DOTS_PER_LINE = 500


def read_bytes(file: Path, kind: str, limit_bytes: int) -> bytes:
    """A file's content. It never reads past the limit, so a huge file or an endless device is refused at once."""
    try:
        with file.open("rb") as stream:
            content = stream.read(limit_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {file} ({error.strerror}); check the path.") from None
    if len(content) > limit_bytes:
        raise InputError(f"The {kind} {file} is larger than the limit of {limit_bytes / 1e6:g} MB; check the path.")
    return content


def read_text(file: Path, kind: str, limit_bytes: int) -> str:
    """A UTF-8 file's text, without its byte order mark."""
    try:
        return read_bytes(file, kind, limit_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"The {kind} {file} is not UTF-8 text; save it as UTF-8.") from None


def read_toml(file: Path, kind: str) -> dict[str, Any]:
    """A TOML file's tables."""
    text = read_text(file, kind, TOML_LIMIT_BYTES)
    too_deep = InputError(f"The {kind} {file} is nested more than {TOML_LIMIT_DEPTH} deep; correct it.")
    if any(line.count(".") > TOML_LIMIT_DOTS_PER_LINE for line in text.split("\n")):
        raise too_deep
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:  # also an integer of thousands of digits
        raise InputError(f"The {kind} {file} is not valid TOML: {error}; correct it.") from None
    if _deeper_than(tables, TOML_LIMIT_DEPTH):
        raise too_deep
    return tables


def _deeper_than(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper_than(child, depth - 1) for child in children)
