"""Interval events: what happens to a robot now and then. Their rates are in seconds, whatever the learner's horizon."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import jax
import jax.numpy as jnp

from qw_jax.tasks.randomisation import uniform
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene

Change = Callable[[Scene, EnvState, jax.Array], EnvState]  # the last argument is a random key
EVENTS: dict[str, Change] = {}
Function = TypeVar("Function", bound=Change)


def event(change: Function) -> Function:
    """Register an event under its function's name, by which the table `events` gives it a mean interval."""
    EVENTS[change.__name__] = change
    return change


@dataclass(frozen=True)
class Event:
    change: Change
    every_s: float
    periodic: bool = False  # on the episode's clock; otherwise at random, with that mean interval

    def every_steps(self, env: Scene) -> int:
        return max(1, round(self.every_s * env.controller.settings.rate_hz))

    def if_due(self, env: Scene, state: EnvState, key: jax.Array, steps: int) -> EnvState:
        """The state after the event, if it fell due in the last `steps`."""
        luck_key, key = jax.random.split(key)
        every = self.every_steps(env)
        due = state.age % every < steps if self.periodic else jax.random.uniform(luck_key) < steps / every
        changed = self.change(env, state, key)
        return jax.tree.map(lambda new, old: old if new is old else jnp.where(due, new, old), changed, state)


def push(most_m_s: float) -> Change:
    """A sudden change of the trunk's velocity, along x and along y."""

    def change(env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        qvel = state.body.qvel.at[:2].add(most_m_s * uniform(key, (-1, 1), (-1, 1)))
        return state._replace(body=state.body._replace(qvel=qvel))

    return change
