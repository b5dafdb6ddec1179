"""Writing files so that nothing is lost, and no reader or crash sees half of one."""

import os
from pathlib import Path

from qw_jax.errors import InputError


def write_whole(file: Path, content: str | bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def refuse_to_replace(file: Path, force: bool) -> None:
    if file.is_dir():
        raise InputError(f"{file} is a folder; name a file.")
    if file.exists() and not force:
        raise InputError(f"{file} already exists; choose another name, or replace it with --force.")
