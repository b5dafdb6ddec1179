"""A recipe: everything that decides what a training run does."""

from typing import Annotated, Any, Literal

from pydantic import Field

from qw_jax.control.settings import ControllerSettings
from qw_jax.learn.settings import PPOSettings
from qw_jax.settings import Count, NonNegative, Seed, Share, settings
from qw_jax.tasks.settings import (
    Choices,
    Commands,
    Courses,
    Curriculum,
    Hardware,
    House,
    Randomisation,
    Sturdy,
    TaskSettings,
)


@settings
class Springs:
    stiffness_nm_rad: tuple[NonNegative, NonNegative, NonNegative] = (0.0, 0.0, 0.0)
    """Of a spring beside each leg's three motors, from trunk to foot."""
    preload_share: Share = 0.5
    """The share of a standing joint's load that its spring takes."""


@settings
class Recipe:
    recipe: str
    """The recipe's name."""
    robot: str
    """A shipped robot, or a URDF, xacro or MJCF file."""
    steps: Count
    """Steps of the policy to train for, over all robots, in each stage."""
    engine: Literal["auto", "mjx", "fused"] = "auto"
    """The physics engine; auto is fused, or MJX for a robot that only MJX can simulate."""
    seed: Seed = 0
    """Seeds the networks and the environments."""
    checkpoint_every: Count = 100
    """Iterations between checkpoints."""
    protocol: Literal["quiet", "gaits", "field"] = "quiet"
    """Which measurements judge the policy."""
    controller: ControllerSettings = ControllerSettings()
    task: TaskSettings = TaskSettings()
    commands: Commands = Commands()
    randomisation: Randomisation = Randomisation()
    hardware: Hardware = Hardware()
    rewards: dict[str, float]
    """Weight of each reward term, per second."""
    events: dict[str, NonNegative] = Field(default_factory=dict)
    """Mean seconds between the events that your own code registers; 0 turns one off."""
    terrains: dict[str, Share] = Field(default_factory=dict)
    """The share of episodes on each terrain that your own code registers. The rest are on the recipe's usual ground."""
    curriculum: Curriculum = Curriculum()
    courses: Courses | None = None
    house: House | None = None
    sturdy: Sturdy = Sturdy()
    choices: Choices = Choices()
    springs: Springs = Springs()
    ppo: PPOSettings = PPOSettings()
    stages: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], dict[str, Any]] = Field(default_factory=dict)
    """Stages to train first, in order, each from the one before: the settings in which each differs from the last."""
