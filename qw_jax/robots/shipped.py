"""Where the robots' files are."""

from pathlib import Path

from qw_jax.errors import InputError, unknown

_PACKAGE = Path(__file__).parents[1]
# A wheel carries mjcf/ inside the package; a checkout has it at the top.
MJCF = _PACKAGE / "mjcf" if (_PACKAGE / "mjcf").is_dir() else _PACKAGE.parent / "mjcf"


def robot_names() -> list[str]:
    return sorted(file.stem for file in MJCF.glob("*.xml"))


def robot_file(name_or_file: str | Path) -> Path:
    if name_or_file in robot_names():
        return MJCF / f"{name_or_file}.xml"
    file = Path(name_or_file).expanduser()
    if file.is_file():
        return file
    if file.suffix:
        raise InputError(f"There is no robot file {file}; check the path.")
    raise unknown("robot", str(name_or_file), robot_names())
