"""What a run needs to know of the stage that it trains. A recipe's earlier stages are runs of their own."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from qw_jax.control.policy import Policy
from qw_jax.learn.checkpoints import Arrays
from qw_jax.learn.ppo import PPO
from qw_jax.robots.robot import Robot
from qw_jax.runs.policy import StoredPolicy
from qw_jax.runs.recipe import Recipe
from qw_jax.runs.run_folder import RunFolder


class Earlier(NamedTuple):
    """A run in `stages/NAME`."""

    recipe: Recipe
    starts_from: str | None = None  # the stage whose policy it goes on from; its folder is made when that has finished


class Trained(NamedTuple):
    """What goes into a policy file."""

    policy: Policy
    weights: Arrays
    log_std: Any  # with several policies in one, each one's under its name


class Stage(Protocol):
    @property
    def recipe(self) -> Recipe: ...
    @property
    def title(self) -> str: ...
    @property
    def needs(self) -> Mapping[str, Earlier]: ...
    @property
    def iterations(self) -> int: ...
    @property
    def steps_per_iteration(self) -> int:
        """Steps of the joints' policy, over all robots."""

    def check(self, robot: Robot, initial: StoredPolicy | None) -> None:
        """Refuse a run that could not be trained, before its folder is made."""

    def create(self, run: RunFolder, robot: Robot, initial: StoredPolicy | None) -> None:
        """Write the run's first files. The folders of the earlier stages that need no other are there."""

    def prepare(self, run: RunFolder) -> None:
        """Measure what the stage needs to know of the earlier ones, which have finished."""

    def learner(self, robot: Robot, run: RunFolder | None = None) -> PPO:
        """Without a run, the earlier stages' policies are blanks of the right size."""

    def first_weights(self, run: RunFolder) -> tuple[Arrays, np.ndarray] | None:
        """The actor's weights and log standard deviation, if it does not start from random ones."""

    def trained(self, run: RunFolder, arrays: Arrays | None) -> Trained:
        """From a checkpoint's arrays. A stage of no iterations has none."""

    def untrained(self, robot: Robot) -> Trained: ...


Plan = Callable[[Recipe], Stage]  # gives a recipe's last stage
