"""What every group of settings shares: a frozen, validated dataclass, and the kinds of value it holds."""

from typing import Annotated, Any, TypeVar, dataclass_transform

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

T = TypeVar("T")


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that checks its values, on `replace()` too. A field's docstring is its flag's help."""
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
    return pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=config)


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
