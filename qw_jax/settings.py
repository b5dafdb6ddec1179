"""What every group of settings shares: a frozen, validated dataclass, and the kinds of value it holds."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar, cast, dataclass_transform

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from qw_jax.errors import InputError, unknown

T = TypeVar("T")


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that checks its values, on `replace()` too. A field's docstring is its flag's help."""
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
    return cast(type[T], pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=config))


def described(cls: type) -> dict[str, str]:
    """The dotted name and description of each setting in a group and its subgroups."""
    schema = pydantic.TypeAdapter(cls).json_schema()

    inherited = described(cls.__base__) if cls.__base__ and cls.__base__ is not object else {}

    def walk(group: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, field in group["properties"].items():
            if reference := field.get("anyOf", [field])[0].get("$ref"):
                yield from walk(schema["$defs"][reference.split("/")[-1]], f"{prefix}{key}.")
            else:
                yield prefix + key, field.get("description") or inherited[key]

    return dict(walk(schema, ""))


def validated(cls: type[T], values: Mapping[str, Any]) -> T:
    """Settings from plain values or text, with the first fault put in one sentence."""
    try:
        result = pydantic.TypeAdapter(cls).validate_python(values)
    except pydantic.ValidationError as errors:
        raise _in_words(cls, errors.errors()[0]) from None
    _refuse_switches_as_numbers(values, result, "")
    return result


def _refuse_switches_as_numbers(given: Any, result: Any, name: str) -> None:
    """pydantic reads `true` as 1.0, and its strict mode would refuse the text of flags too."""
    if isinstance(given, bool) and not isinstance(result, bool):
        raise InputError(f"The setting '{name}' cannot be {str(given).lower()}: it should be a number.")
    if isinstance(given, Mapping):
        for key, value in given.items():
            part = result[key] if isinstance(result, Mapping) else getattr(result, key)
            _refuse_switches_as_numbers(value, part, f"{name}.{key}" if name else key)
    elif isinstance(given, list | tuple):
        for value, part in zip(given, result, strict=True):
            _refuse_switches_as_numbers(value, part, name)


def _in_words(cls: type, error: Mapping[str, Any]) -> InputError:
    name = ".".join(part for part in error["loc"] if isinstance(part, str))
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if error["type"] == "unexpected_keyword_argument":
        return unknown("setting", name, described(cls))
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        return InputError(f"The setting '{name}' is needed too; give it a value.")
    if error["type"] in ("tuple_type", "too_long", "missing"):
        reason = "it takes a list with as many numbers as --help shows"
    return InputError(f"The setting '{name}' cannot be {error['input']!r}: {reason[0].lower()}{reason[1:]}.")


def _number(value: Any) -> Any:
    """Let whole numbers be typed as 2e7 or 20_000_000."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("it should be a whole number, such as 24, 2e7 or 20_000_000") from None


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("the low end must come first")
    return span


Whole = Annotated[int, Field(ge=0), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Seed = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Span = Annotated[tuple[float, float], AfterValidator(_ordered)]
PositiveSpan = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
NonNegativeSpan = Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ordered)]
LatencyMs = Annotated[float, Field(ge=0, le=200)]
