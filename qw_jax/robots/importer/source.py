"""A user's file of any kind, as MuJoCo compiles it."""

import re
from dataclasses import dataclass
from pathlib import Path

import mujoco

from qw_jax.errors import InputError
from qw_jax.robots.importer.bulk import check_bulk
from qw_jax.robots.importer.macros import expanded
from qw_jax.robots.importer.overrides import Overrides
from qw_jax.robots.importer.urdf import read_urdf


@dataclass(frozen=True, eq=False)
class Source:
    model: mujoco.MjModel
    speed_limits: dict[str, float]  # a URDF's, in rad/s by joint name


def read_source(text: str, file: Path, given: Overrides, changes: list[str]) -> Source:
    """`text` is that of `file`."""
    bare = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)
    root = found[1] if (found := re.search(r"<([A-Za-z_][\w:.-]*)", bare)) else None
    if root == "robot":
        if file.suffix.lower() == ".xacro" or "<xacro:" in bare:
            check_bulk(text := expanded(file, given.xacro_args or {}), file)
            changes.append("Expanded the xacro macros.")
        return Source(*read_urdf(text, file, changes))
    if root not in ("mujoco", "mujocoinclude"):
        raise InputError(
            "it is not a URDF, xacro or MJCF file, whose XML is a <robot> or a <mujoco>; give one of those"
        )
    if re.search(r"\sfile\w*\s*=", text):
        changes.append("Packed the model into one file, so that runs and policies need no other.")
    return Source(mujoco.MjModel.from_xml_path(str(file)), {})
