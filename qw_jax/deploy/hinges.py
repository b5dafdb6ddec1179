"""The hinges of a policy's robot, read from its MJCF without MuJoCo, which a robot does not have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

LEGS = ("front right", "front left", "rear right", "rear left")  # the order of every policy's joints and feet


class Hinges(NamedTuple):
    """In the policy's order. The MJCF's legs are unrotated, so at zero angles all is in the trunk's frame."""

    axes: np.ndarray  # (4, 3, 3): leg, joint, direction
    offsets_m: np.ndarray  # (4, 3, 3): from the hinge above, or from the trunk
    has_springs: bool


def read_hinges(metadata: dict[str, Any]) -> Hinges:
    root = ElementTree.fromstring(metadata["mjcf"])
    classes = dict(_joint_defaults(root, {}))
    found = {name: fields for world in root.findall("worldbody") for name, fields in _joints(world, "main", classes)}
    joints = [found[name] for name in metadata["joint_names"]]
    axes, offsets_m = (
        np.array([joint.get(key, "0 0 1").split() for joint in joints], float).reshape(4, 3, 3)
        for key in ("axis", "offset")
    )
    has_springs = any(float(number) for joint in joints for number in joint.get("stiffness", "0").split())
    return Hinges(axes / np.linalg.norm(axes, axis=2, keepdims=True), offsets_m, has_springs)


def _joint_defaults(parent: ElementTree.Element, inherited: dict[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    for default in parent.findall("default"):
        fields = dict(inherited)
        for joint in default.findall("joint"):
            fields.update(joint.attrib)
        yield default.get("class", "main"), fields
        yield from _joint_defaults(default, fields)


def _joints(
    parent: ElementTree.Element, inherited: str, classes: dict[str, dict[str, str]]
) -> Iterator[tuple[str, dict[str, str]]]:
    for body in parent.findall("body"):
        child_class = body.get("childclass", inherited)
        for joint in body.findall("joint"):
            defaults = classes.get(joint.get("class", child_class), {})
            yield joint.get("name", ""), {**defaults, **joint.attrib, "offset": body.get("pos", "0 0 0")}
        yield from _joints(body, child_class, classes)
