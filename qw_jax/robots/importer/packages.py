"""Finding what a URDF or xacro file refers to, without ROS."""

import re
from pathlib import Path

from qw_jax.errors import InputError

LEVELS = 6  # of folders above the file, in which its package may lie


def _above(file: Path) -> list[Path]:
    return list(file.resolve().parents)[:LEVELS]


def _package_name(folder: Path) -> str:
    manifest = folder / "package.xml"
    found = manifest.is_file() and re.search(r"<name>\s*(.*?)\s*</name>", manifest.read_text(errors="replace"))
    return found[1] if found else folder.name


def package_folder(name: str, file: Path) -> Path | None:
    """The package that holds `file`, or one beside a folder that does."""
    for folder in _above(file):
        if name in (folder.name, _package_name(folder)):
            return folder
        if (folder / name).is_dir():
            return folder / name
    return None


def mesh_file(address: str, file: Path) -> Path:
    """A package that was renamed, as a download often is, is known by holding the mesh."""
    scheme, _, path = address.strip().replace("\\", "/").rpartition("://")
    places = []
    if scheme in ("package", "model"):
        name, _, path = path.partition("/")
        places = [package / path] if (package := package_folder(name, file)) else []
    places += [folder / path for folder in (file.parent, *_above(file))]
    places += [folder / "meshes" / Path(path).name for folder in _above(file)[:2]]
    if found := next((place for place in places if place.is_file()), None):
        return found
    raise InputError(f"its collision mesh {address} is not there; keep the file in its package, with the meshes")
