"""A policy: a whole controller as one function from the ONNX file's inputs to its outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from qw_jax.control.controller import Controller
from qw_jax.control.network import Weights
from qw_jax.control.terms import Carry, Percept
from qw_jax.robots.signals import Sensors

ALWAYS_READ = ("joint_pos", "joint_vel", "gravity")
Tensors = Mapping[str, jax.Array]


@dataclass(frozen=True, eq=False)
class Policy:
    """One actor. A policy of several networks overrides `init` and `act`."""

    controller: Controller

    def init(self) -> Carry:
        return self.controller.init()

    def example_inputs(self) -> dict[str, np.ndarray]:
        """The inputs that this policy uses, but for the carry, with the values of a robot at rest."""
        terms = self.controller.terms
        read = {*ALWAYS_READ, *(name for term in terms for name in term.sensors)}
        inputs = {name: x for name, x in self.controller.resting_sensors()._asdict().items() if name in read}
        inputs["command"] = self.controller.command_limits[:, 1] / 2
        return inputs | {name: x for term in terms for name, x in term.example_inputs().items()}

    def metadata(self) -> dict[str, Any]:
        return {name: value for term in self.controller.terms for name, value in term.metadata().items()}

    def act(self, weights: Weights, carry: Carry, inputs: Tensors) -> tuple[Percept, jax.Array, Tensors]:
        """What it observed, its action, and the outputs that need weights."""
        now = self.controller.observe(carry, sensors_in(inputs), inputs["command"])
        return now, self.controller.action(weights, now), self.controller.learned_outputs(weights, now)

    def step(self, weights: Weights, carry: Carry, inputs: Tensors) -> tuple[Carry, dict[str, jax.Array]]:
        carry, command = self.controller.receive(carry, inputs), inputs["command"]
        for term in reversed(self.controller.terms):  # so that a gait's top speed also limits a trimmed command
            command = term.limit_command(carry.get(term.name), command)
        now, action, outputs = self.act(weights, carry, {**inputs, "command": command})
        carry, drive = self.controller.actuate(self.controller.remember(now.carry, outputs), action)
        return carry, {**drive._asdict(), **self.controller.outputs(now), **outputs}


def sensors_in(inputs: Tensors) -> Sensors:
    """A sensor that no term lists is None."""
    return Sensors._make(inputs.get(name) for name in Sensors._fields)
