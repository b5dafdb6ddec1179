"""The settings of `qw train` beyond its recipe, and of `qw bench`."""

from typing import Annotated, Literal

from pydantic import Field

from qw_jax.evaluation.settings import MOST_RUNS, Seeds
from qw_jax.settings import Count, Positive, Whole, settings


@settings
class TrainCounts:
    """What `qw train` counts, besides its recipe's settings."""

    seeds: Seeds = 1
    """Train this many seeds in one compiled program."""
    eval_runs: Annotated[Whole, Field(le=MOST_RUNS)] | None = None
    """Runs of the evaluation: by default 100, and 10 for the field test; 0 leaves only the verdict."""


@settings
class BenchSettings:
    robots: tuple[Annotated[Count, Field(le=1_000_000)], ...] = ()
    """Batch sizes: by default, that of training on this device."""
    engines: tuple[Literal["fused", "mjx"], ...] = ("fused", "mjx")
    """The engines to measure."""
    recipe: str = "quiet"
    """The recipe whose robot and training are measured."""
    seconds: Annotated[Positive, Field(le=3600)] = 5.0
    """Time to spend on each measurement."""
