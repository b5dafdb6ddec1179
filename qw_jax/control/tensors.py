"""A whole controller as one function from the ONNX file's inputs to its outputs."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import clock, height_map
from qw_jax.control.controller import Carry, Controller
from qw_jax.control.network import within
from qw_jax.control.onnx_graph import Arrays
from qw_jax.control.selector import Selection, Selector
from qw_jax.control.settings import GaitRange
from qw_jax.control.signals import Sensors


def _memory(controller: Controller) -> tuple[Carry, Selection | None]:
    return controller.start(), Selector(controller).start() if controller.settings.selector else None


def example_inputs(controller: Controller) -> Arrays:
    """The inputs that this controller uses, near rest, with no two numbers alike."""
    settings = controller.settings
    inputs = controller.at_rest()._asdict() | {"command": controller.command_limits[:, 1] / 2}
    inputs["carry"] = np.concatenate(jax.tree.leaves(_memory(controller)))
    inputs |= {"heights": np.zeros(len(height_map.GRID_M)), "frequency": np.full(1, 2.0), "quiet": np.full(1, 0.5)}
    used = {"gyro": settings.gyro, "contact": settings.switches, "heights": settings.gaits, "quiet": settings.dial}
    used["frequency"] = bool(settings.gaits and not settings.selector)
    rng = np.random.default_rng(0)
    return {
        name: np.asarray(np.asarray(x) + rng.uniform(0, 0.1, len(x)), np.float32)
        for name, x in inputs.items()
        if used.get(name, True)
    }


def within_reach(gait: GaitRange, frequency_hz: jax.Array, command: jax.Array) -> jax.Array:
    """A command cut down to what a gait is trained for at this frequency."""
    top = jnp.minimum(gait.top_m_s, gait.stride_m * frequency_hz)
    return jnp.concatenate([jnp.clip(command[:2], -top, top), command[2:]])


def tensor_step(controller: Controller, selector: Selector | None) -> Callable[[Any, Any], dict[str, jax.Array]]:
    leaves, structure = jax.tree.flatten(_memory(controller))
    ends = np.cumsum([len(leaf) for leaf in leaves])

    def step(weights: Any, inputs: Any) -> dict[str, jax.Array]:
        parts = [inputs["carry"][end - len(leaf) : end] for end, leaf in zip(ends, leaves, strict=True)]
        carry, selection = jax.tree.unflatten(structure, parts)
        sensors, command = Sensors._make(inputs.get(name) for name in Sensors._fields), inputs["command"]
        if carry.dial:
            carry = carry._replace(dial=carry.dial._replace(wanted=inputs["quiet"]))
        if carry.clock:
            carry = carry._replace(relief_m=height_map.relief_m(inputs["heights"]))

        if selector:
            carry, selection = selector.decide(weights, carry, selection, command, inputs["heights"])
            carry, seen = controller.observe(carry, sensors, command)
            carry, drive = controller.actuate(carry, selector.action(weights, selection.mix, carry, seen.values))
            policies, mix = [within(weights, name) for name in controller.settings.gaits], selection.mix
        else:
            for gait in controller.settings.gaits.values():
                low, high = gait.frequency_hz
                frequency = jnp.where(inputs["frequency"] > 0, jnp.clip(inputs["frequency"], low, high), high)
                carry = carry._replace(clock=carry.clock._replace(pattern=clock.pattern(gait, frequency)))
                command = within_reach(gait, frequency, command)
            carry, drive = controller.step(weights, carry, sensors, command)
            policies, mix = [weights], jnp.ones(1)
        memory = jnp.concatenate(jax.tree.leaves((carry, selection)))
        return drive._asdict() | {"next_carry": memory} | _reports(controller, carry, command, policies, mix)

    return step


def _reports(controller: Controller, carry: Carry, command: Any, policies: list, mix: jax.Array) -> dict[str, Any]:
    """The outputs that only tell what the controller does and believes."""
    outputs: dict[str, Any] = {}
    if legs := controller.leg_phases(carry, command):
        outputs["swing"] = (legs[0] < np.pi) * legs[1]
    if carry.clock:
        outputs |= {"gait": mix, "stride_hz": carry.clock.pattern.frequency_hz[:1]}
    if (quietness := controller.quietness(carry)) is not None:
        outputs["quietness"] = quietness
    if (encoder := controller.encoder) and carry.window is not None:
        pairs = [(weights, encoder.estimate(weights, carry.window)) for weights in policies]
        outputs["velocity"] = sum(mix[i] * estimate.velocity for i, (_, estimate) in enumerate(pairs))
        outputs["next_reading"] = sum(mix[i] * encoder.next_reading(*pair) for i, pair in enumerate(pairs))
    return outputs
