"""Expanding xacro. A xacro file is a program, so it runs in a process of its own, which can be stopped."""

import contextlib
import io
import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from qw_jax.errors import InputError
from qw_jax.robots.importer.bulk import TEXT_LIMIT_BYTES
from qw_jax.robots.importer.packages import package_folder

TIME_LIMIT_S = 30


def expanded(file: Path, arguments: Mapping[str, object]) -> str:
    """The URDF that a xacro file makes. Arguments that are not given keep their defaults."""
    try:
        command = [sys.executable, "-X", "utf8", "-m", __name__, str(file.resolve()), json.dumps(dict(arguments))]
        done = subprocess.run(command, capture_output=True, timeout=TIME_LIMIT_S, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"its macros did not end within the limit of {TIME_LIMIT_S} s; correct them") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()[:300] or "it was stopped"
        remedy = "expand it yourself, as in `xacro robot.xacro > robot.urdf`, and give that file"
        if "substitution argument" in reason:
            remedy = "give that argument under [xacro_args] in its TOML"
        raise InputError(f"xacro cannot expand it ({reason}); {remedy}")
    return done.stdout.decode()


def _expand(file: Path, arguments: dict[str, object]) -> str:
    import xacro
    import xacro.substitution_args

    def find(package: str) -> str:
        # Gazebo's plugins name packages that a robot's description does not need, so a missing one is no fault yet.
        return str(package_folder(package, file) or f"package://{package}")

    xacro.substitution_args._eval_find = find  # xacro has no other way to go without ROS
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        urdf = xacro.process_file(str(file), mappings={name: str(value) for name, value in arguments.items()}).toxml()
    if len(urdf) > TEXT_LIMIT_BYTES:
        raise InputError(f"it grows past the limit of {TEXT_LIMIT_BYTES / 1e6:g} MB")
    return urdf


if __name__ == "__main__":
    try:
        print(_expand(Path(sys.argv[1]), json.loads(sys.argv[2])))
    except Exception as error:  # the file's own expressions can raise anything
        sys.exit(str(error) or type(error).__name__)
