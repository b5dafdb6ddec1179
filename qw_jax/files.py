"""Writing files so that nothing is lost, and no reader or crash sees half of one."""

import contextlib
import os
import tempfile
import uuid
from pathlib import Path

from qw_jax.errors import InputError


def make_folder(folder: Path) -> None:
    """Make a folder and its parents, unless they are there."""
    for part in (folder, *folder.parents):
        if part.is_symlink() and not part.exists():
            raise InputError(f"{part} is a link to {part.readlink()}, which is not there; mend or remove the link.")
        if part.exists() and not part.is_dir():
            raise InputError(f"{part} is a file, where a folder is needed; choose another path.")
    folder.mkdir(parents=True, exist_ok=True)


def write_whole(file: Path, content: str | bytes) -> None:
    """Afterwards the file has all of `content`, or is as it was."""
    make_folder(file.parent)
    draft = file.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_somewhere(file: Path, content: bytes) -> Path:
    """Write `file`; or if its disk is full or read-only, one of that name in a new temporary folder."""
    try:
        write_whole(file, content)
    except OSError:
        file = Path(tempfile.mkdtemp(prefix="qw-jax-")) / file.name
        write_whole(file, content)
    return file


def refuse_to_replace(file: Path, force: bool) -> None:
    if file.is_dir():
        raise InputError(f"{file} is a folder; name a file.")
    if file.exists() and not force:
        raise InputError(f"{file} already exists; choose another name, or replace it with --force.")
