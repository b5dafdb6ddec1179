"""The TOML file beside a robot's, which overrides what the importer finds."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from qw_jax.errors import InputError
from qw_jax.reading import read_toml
from qw_jax.settings import NonNegative, Positive, Span, settings, validated

SUFFIX = ".qw.toml"


def _takes(what: str) -> WrapValidator:
    """One complaint for a value that fits none of its forms."""

    def check(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"it takes {what}, in a list of 3 or 12 or in a table by joint name") from None

    return WrapValidator(check)


Direction = Literal["+x", "-x", "+y", "-y", "+z", "-z"]
PerJoint = Annotated[float | list[float] | dict[str, float], _takes("numbers")]
SpanPerJoint = Annotated[list[Span] | dict[str, Span], _takes("pairs of a low and a high")]
PositivePerJoint = Annotated[Positive | list[Positive] | dict[str, Positive], _takes("numbers above 0")]
NonNegativePerJoint = Annotated[NonNegative | list[NonNegative] | dict[str, NonNegative], _takes("numbers from 0 up")]


@settings
class Overrides:
    name: str | None = None
    """The robot's name in reports and in the ONNX file."""
    xacro_args: dict[str, str | bool | int | float] | None = None
    """Values for a xacro file's arguments."""
    forward: Direction | None = None
    """The axis of the trunk's own frame that points forward."""
    up: Direction | None = None
    """The one that points up."""
    feet: tuple[str, str, str, str] | None = None
    """The feet's geoms, in any order."""
    foot_radius_m: Positive | None = None
    """Of the spheres that stand in for the feet in training."""
    keyframe: str | None = None
    """The keyframe that holds the standing pose."""
    pose: PerJoint | None = None
    """The standing pose, rad."""
    kp: Positive | None = None
    """The usual stiffness, Nm/rad."""
    kd: Positive | None = None
    """The usual damping, Nm s/rad."""
    joint_limits: SpanPerJoint | None = None
    """Low and high, rad."""
    torque_limits: PositivePerJoint | None = None
    """Nm."""
    speed_limits: PositivePerJoint | None = None
    """rad/s."""
    damping: NonNegativePerJoint | None = None
    """The joints' own viscous friction, Nm s/rad."""
    friction: NonNegativePerJoint | None = None
    """Their dry friction, Nm."""
    armature: NonNegativePerJoint | None = None
    """The rotors' inertia as the joints feel it, kg m²."""


def overrides_file(robot_file: Path) -> Path:
    """`dog.qw.toml` for `dog.xml`, `dog.urdf` and `dog.urdf.xacro`."""
    return robot_file.with_name(f"{robot_file.stem.removesuffix('.urdf')}{SUFFIX}")


def read_overrides(robot_file: Path) -> Overrides:
    file = overrides_file(robot_file)
    _refuse_misnamed(file)
    if not file.is_file():
        return Overrides()
    table = {key.replace("-", "_"): value for key, value in read_toml(file, "overrides file").items()}
    try:
        if switch := next((key for key, value in table.items() if key != "xacro_args" and _has_boolean(value)), None):
            raise InputError(f"The setting '{switch}' cannot be true or false; correct it.")
        return validated(Overrides, table)
    except InputError as error:
        raise InputError(f"In {file}: {str(error)[0].lower()}{str(error)[1:]}") from None


def _refuse_misnamed(file: Path) -> None:
    """A file that was meant to be `file` would otherwise be ignored in silence."""
    stem = re.escape(file.name.removesuffix(SUFFIX))
    nearly = re.compile(rf"{stem}(\.(xml|mjcf|urdf|xacro))*[._-]qw([._-]?(toml|tml|txt))*", re.IGNORECASE)
    for other in file.parent.glob("*"):
        if nearly.fullmatch(other.name) and other.is_file() and not (file.exists() and file.samefile(other)):
            raise InputError(f"{other} would be ignored; rename it to {file.name}, or remove it.")


def _has_boolean(value: Any) -> bool:
    """Python would take one for the number 0 or 1."""
    if isinstance(value, dict | list):
        return any(map(_has_boolean, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool)


def overridden(values: np.ndarray, given: Any, key: str, names: Sequence[str]) -> np.ndarray:
    """`values`, one for each of the joints `names`, with what the TOML gives for all, for one leg's, or by name."""
    if given is None:
        return values
    if isinstance(given, dict):
        if strangers := [name for name in given if name not in names]:
            raise InputError(f"it has no joint '{strangers[0]}', which {key} in its TOML names; correct the name")
        return np.array([given.get(name, value) for name, value in zip(names, values, strict=True)], float)
    if isinstance(given, list) and len(given) not in (3, 12):
        raise InputError(f"{key} in its TOML has {len(given)} values; give 3 for every leg, or 12 in the file's order")
    return np.resize(np.array(given, float), values.shape)
