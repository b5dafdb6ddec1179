"""A recipe: everything that decides what a training run does."""

from typing import Literal

from qw_jax.control.settings import ControllerSettings
from qw_jax.learn.settings import PPOSettings
from qw_jax.settings import Count, Seed, settings
from qw_jax.tasks.settings import Commands, Curriculum, Hardware, Randomisation, TaskSettings


@settings
class Recipe:
    recipe: str
    """The recipe's name."""
    robot: str
    """A shipped robot, or an MJCF file."""
    steps: Count
    """Steps of the policy to train for, over all robots."""
    engine: Literal["auto", "mjx", "fused"] = "auto"
    """The physics engine; auto is MJX on a GPU or TPU, and fused on a CPU."""
    seed: Seed = 0
    """Seeds the networks and the environments."""
    checkpoint_every: Count = 100
    """Iterations between checkpoints."""
    controller: ControllerSettings = ControllerSettings()
    task: TaskSettings = TaskSettings()
    commands: Commands = Commands()
    randomisation: Randomisation = Randomisation()
    hardware: Hardware = Hardware()
    rewards: dict[str, float]
    """Weight of each reward term, per second."""
    curriculum: Curriculum = Curriculum()
    ppo: PPOSettings = PPOSettings()

    @property
    def iterations(self) -> int:
        return -(-self.steps // self.ppo.steps_per_iteration)
