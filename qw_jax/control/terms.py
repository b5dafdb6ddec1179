"""Observation terms: what a policy sees, and what it remembers from step to step.

Training, the ONNX file and evaluation all run the same term, so an observation is written once.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import jax
import numpy as np

from qw_jax.control.mirror import Features
from qw_jax.control.network import MLP, Weights
from qw_jax.control.settings import ControllerSettings
from qw_jax.robots.robot import Robot
from qw_jax.robots.signals import Sensors

Carry = dict[str, Any]  # each term's state under its name, with the last `action` and the filtered `command`


class Percept(NamedTuple):
    """All that a term may read in one step."""

    sensors: Sensors  # as the robot reports them: late and noisy. The critic is given true ones.
    command: jax.Array  # (3,) vx, vy and yaw rate, within the trained range and filtered
    moving: jax.Array  # 0 when the command is to stand, else 1
    carry: Carry
    reading: Features  # those of all the terms whose role is "reading"


class ObservationTerm:
    """A subclass overrides what it needs. A state is None or a tree of vectors, and starts at zero."""

    name: ClassVar[str]
    # A "reading" is also what histories keep. The critic sees every role but "history".
    role: ClassVar[Literal["reading", "history", "context"]] = "context"
    sensors: ClassVar[tuple[str, ...]] = ()  # "gyro" and "contact" become inputs of the file only if a term lists them
    doing: ClassVar[str] = ""  # what a policy with this term's state does, in messages: "runs a clock"

    def __init__(self, settings: ControllerSettings, robot: Robot) -> None:
        self.settings, self.anatomy, self.dt_s = settings, robot.anatomy, 1 / settings.rate_hz

    def init(self, now: Percept) -> Any:
        """The first state. `now` is that of a robot at rest, and serves for sizes."""
        return None

    def update(self, state: Any, now: Percept) -> Any:
        """The state after this step's readings. Only a term that has a state is updated."""
        return state

    def features(self, state: Any, now: Percept) -> Features | None:
        """The networks' inputs, from the updated state. They should be about 1 in size."""
        return None

    def example_inputs(self) -> dict[str, np.ndarray]:
        """The file's inputs that this term takes besides sensors and command, with usual values."""
        return {}

    def receive(self, state: Any, inputs: Mapping[str, jax.Array]) -> Any:
        """The state with those inputs taken in, before the step."""
        return state

    def limit_command(self, state: Any, command: jax.Array) -> jax.Array:
        """The user's command, cut down to what the policy was trained for in this state."""
        return command

    def outputs(self, state: Any, now: Percept) -> dict[str, jax.Array]:
        """Outputs of the file that tell what the controller does."""
        return {}

    def metadata(self) -> dict[str, Any]:
        """Entries of the file's metadata."""
        return {}

    def networks(self, now: Percept) -> dict[str, MLP]:
        """The term's own networks, by the prefixes of their weights."""
        return {}

    def learned_features(self, weights: Weights, state: Any, now: Percept) -> Features | None:
        """What those networks add to the actor's inputs."""
        return None

    def learned_outputs(self, weights: Weights, state: Any, now: Percept) -> dict[str, jax.Array]:
        """Outputs of the file that tell what those networks believe."""
        return {}

    def remember(self, state: Any, beliefs: Mapping[str, jax.Array]) -> Any:
        """The state for the next step, given this step's `learned_outputs`."""
        return state


OBSERVATIONS: dict[str, type[ObservationTerm]] = {}
Term = TypeVar("Term", bound=type[ObservationTerm])


def observation(term: Term) -> Term:
    """Register a term under its `name`, by which `controller.observations` adds it to a recipe."""
    OBSERVATIONS[term.name] = term
    return term
