"""The settings of `qw eval`, `qw play`, `qw reproduce` and `qw bench`."""

from typing import Annotated, Literal

from pydantic import Field

from qw_jax.settings import Count, Positive, Seed, settings
from qw_jax.sim.settings import Flaws


@settings
class EvalSettings(Flaws):
    seed: Seed = 0
    """Seeds the runs' starts and flaws."""
    runs: Count = 100
    """Runs of the level walk."""
    speed: Positive | None = None
    """The measured speed to walk at, m/s: by default 0.10 for a robot under 5 kg, else 0.5."""
    ramp: bool = True
    """Find the steepest ramp too."""


@settings
class VideoSettings:
    command: tuple[float, float, float] | None = None
    """vx, vy and yaw rate: by default, forward at the evaluation's speed."""
    seconds: Annotated[float, Field(ge=0.1, le=300)] = 6.0
    """Length of the video, 300 at most."""
    width: Annotated[Count, Field(ge=64, le=1920)] = 640
    """In pixels, 1920 at most."""
    floor: Literal["wood", "plastic", "ceramic"] = "wood"
    """What the simulated footsteps sound on: wood, plastic or ceramic."""


@settings
class ReproduceSettings:
    train: bool = False
    """Train every controller anew, instead of using the shipped ones."""
    seeds: Count = 3
    """Seeds of each controller, with --train."""
    steps: Count | None = None
    """Steps of each training, instead of its recipe's."""
    runs: Count = 10
    """Runs of each policy's level walk."""
    only: tuple[str, ...] = ()
    """Just these recipes."""


@settings
class BenchSettings:
    robots: tuple[Count, ...] = ()
    """Batch sizes: by default, that of training on this device."""
    engines: tuple[Literal["fused", "mjx"], ...] = ("fused", "mjx")
    """The engines to measure."""
    recipe: str = "quiet"
    """The recipe whose robot and training are measured."""
    seconds: Positive = 5.0
    """Time to spend on each measurement."""
