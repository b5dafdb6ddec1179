"""The settings of `qw eval`, `qw play` and `qw reproduce`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.settings import Count, Positive, Seed, Share, settings

MOST_RUNS = 10_000
Runs = Annotated[Count, Field(le=MOST_RUNS)]
Seeds = Annotated[Count, Field(le=1_000)]


@settings
class Conditions(HardwareModel):
    """The robot's model and hardware, and a controller's optional inputs."""

    robot: str | None = None
    """Another model of the policy's robot, as a URDF, xacro or MJCF file: by default, the one that it trained on."""
    vary_hardware: bool = False
    """Each run draws its own latency, motor strength and sensor noise, unless you give them: by default, for gaits."""
    frequency: Positive | None = None
    """Strides a second, for a policy with one gait."""
    quiet: Share | None = None
    """The dial, from 0 (sturdy) to 1 (quiet), for a policy with one: by default, automatic."""
    height_map: bool = True
    """Let a gait selector see the ground."""


@settings
class EvalSettings(Conditions):
    """The settings of `qw eval` and `qw compare`."""

    protocol: Literal["quiet", "gaits", "field"] | None = None
    """Which measurements to take, quiet, gaits or field: by default, that of the policy's recipe."""
    seed: Seed = 0
    """Seeds the runs' starts, terrains and sensor noise."""
    runs: Runs = 100
    """Runs of the level walk; for gaits, tries of each terrain; for field, tries of each row, by default 10."""
    speed: Positive | None = None
    """The measured speed to walk at, m/s: 0.10 for legs up to 24 cm, else 0.5; speeds scale with size.
    For gaits, the one command on terrain."""
    ramp: bool = True
    """Find the steepest ramp too; for gaits, run the speed ramps."""
    terrain: bool = True
    """For gaits, cross the terrains too; for field, the sill, steps and stairs."""
    only: tuple[str, ...] = ()
    """For field, just these parts, such as level, commands, shove, sill, stairs_up or latency."""
    ground: str | None = None
    """Cross this terrain too, under any protocol: sill, step, stairs, fractal, slope, platforms, gaps, projectiles,
    scattered, mixed, or in Python one that you registered."""


@settings
class VideoSettings(Conditions):
    """The settings of `qw play`."""

    terrain: str | None = None
    """Instead of a level floor: sill, step, stairs, fractal, slope, platforms, gaps, projectiles, scattered,
    mixed, or in Python one that you registered."""
    command: tuple[float, float, float] | None = None
    """vx, vy and yaw rate: by default, forward at the evaluation's speed."""
    seconds: Annotated[float, Field(ge=0.1, le=300)] | None = None
    """Length of the video, 300 at most: by default 6, or as long as it takes to cross a sill, a step or stairs."""
    width: Annotated[Count, Field(ge=64, le=1920)] = 640
    """In pixels, 1920 at most."""
    floor: Literal["wood", "plastic", "ceramic"] = "wood"
    """What the simulated footsteps sound on: wood, plastic or ceramic."""


@settings
class ReproduceSettings:
    """The settings of `qw reproduce`."""

    train: bool = False
    """Train every controller anew, instead of using the shipped ones."""
    seeds: Seeds | None = None
    """Seeds of each controller, with --train: by default 3 for quiet, and 1 for multigait."""
    steps: Count | None = None
    """Steps of each training, instead of its recipe's."""
    runs: Runs | None = None
    """Runs of each level walk for quiet, by default 10; tries of each terrain for multigait, by default 20."""
    only: tuple[str, ...] = ()
    """Just these recipes of quiet, or controllers of multigait."""
    robots: tuple[Literal["a1", "lite3"], ...] = ()
    """For multigait, just these robots: a1 or lite3."""
    policies: Path | None = None
    """For multigait, a folder with a1-multigait.onnx and the like, instead of the shipped policies."""
