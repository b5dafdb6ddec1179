"""The TOML file beside an MJCF, which overrides what the importer finds."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from qw_jax.errors import InputError
from qw_jax.settings import NonNegative, Positive, Span, settings, validated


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


def overrides_file(mjcf: Path) -> Path:
    return mjcf.with_suffix(".qw.toml")


def read_overrides(mjcf: Path) -> Overrides:
    file = overrides_file(mjcf)
    if not file.is_file():
        return Overrides()
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        return validated(Overrides, {key.replace("-", "_"): value for key, value in table.items()})
    except InputError as error:
        raise InputError(f"In {file}: {str(error)[0].lower()}{str(error)[1:]}") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid TOML in UTF-8: {error}; correct it.") from None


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
