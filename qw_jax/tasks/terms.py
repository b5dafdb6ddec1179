"""Task terms: the training side of an observation term or a terrain, which knows the simulator's truth."""

from typing import Any, Protocol

import jax

from qw_jax.control.controller import Controller
from qw_jax.control.mirror import Features
from qw_jax.control.terms import Carry, Percept
from qw_jax.robots.robot import Robot
from qw_jax.tasks.curriculum import CurriculumParams
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.state import EnvState


class Scene(Protocol):
    """What a term or an event may read of the environment."""

    @property
    def robot(self) -> Robot: ...
    @property
    def controller(self) -> Controller: ...


class TaskTerm:
    """A subclass overrides what it needs."""

    def reset(self, env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        """A new episode's state, with this term's `extras`."""
        return state

    def with_command(
        self, env: Scene, key: jax.Array, carry: Carry, command: jax.Array, curriculum: CurriculumParams
    ) -> tuple[Carry, jax.Array]:
        """Draw the controller's inputs that go with a new command, and fit the command to them."""
        return carry, command

    def terrain_scale(self, carry: Carry) -> Any:
        """A factor on the difficulty of a new episode's ground."""
        return 1.0

    def sense(self, env: Scene, state: EnvState) -> EnvState:
        """Read a sensor of this term's own, after a reset and after every step."""
        return state

    def after_step(self, moment: Moment, state: EnvState) -> EnvState:
        """The state after a step, with what this term keeps of that step in its `extras`."""
        return state

    def describe(self, moment: Moment, now: Percept) -> Moment:
        """Fill in this term's part of what rewards see."""
        return moment

    def reward_scale(self, name: str, moment: Moment) -> Any:
        """A factor on a reward's weight."""
        return 1.0

    def critic_features(self, env: Scene, state: EnvState, now: Percept) -> list[Features]:
        return []

    def observations(self, env: Scene, state: EnvState, now: Percept) -> dict[str, jax.Array]:
        """What the learner needs besides the actor's and the critic's inputs."""
        return {}

    def metrics(self, moment: Moment, state: EnvState) -> dict[str, jax.Array]:
        """Each is logged as its mean over an iteration's steps."""
        return {}
