"""Gathering one iteration's experience."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from qw_jax.learn.objective import Outcome
from qw_jax.transition import Transition

OBSERVATION_LIMIT = 100.0  # far beyond any sound observation; those of a fallen robot are cut off here
Observation = dict[str, jax.Array]


class Curriculum(Protocol):
    """Pure functions of a state that lives in the train state, so nothing recompiles and a resume loses nothing."""

    def init(self) -> Any: ...
    def params(self, progress: Any) -> Any: ...
    def update(self, progress: Any, stats: dict[str, jax.Array]) -> Any: ...
    def describe(self, progress: Any) -> dict[str, jax.Array]: ...


class Task(Protocol):
    """One environment. Its observation has an `actor` and a `critic` part, and `params` are the curriculum's."""

    @property
    def episode_steps(self) -> int: ...
    @property
    def event_steps(self) -> int: ...
    @property
    def working_bytes(self) -> int: ...
    @property
    def curriculum(self) -> Curriculum: ...
    def reset(self, key: jax.Array, params: Any, /) -> Any: ...
    def observe(self, state: Any, /) -> Observation: ...
    def step(self, state: Any, action: jax.Array, params: Any, /) -> Transition: ...
    def apply_events(self, state: Any, key: jax.Array, steps: int, params: Any, /) -> Any: ...


class Envs(NamedTuple):
    """The environments between iterations, along the first axis."""

    key: jax.Array
    steps_left: jax.Array
    state: Any


class Experience(NamedTuple):
    """Time along the first axis, then environments."""

    obs: Observation
    output: jax.Array  # the actor's
    action: jax.Array
    outcome: Outcome
    last_obs: Observation  # after the last step; its time axis has one entry


class Agent(NamedTuple):
    """The policy as a rollout uses it, on all environments at once."""

    perceive: Callable[[Observation], Observation]  # what it gives is stored
    remember: Callable[[Any, Observation], Any]  # the state after a step, given what was perceived before it
    noise: Callable[[jax.Array, int], jax.Array]  # for one environment's steps, from its key
    act: Callable[[Observation, jax.Array], tuple[jax.Array, jax.Array]]  # the actor's output, and the action


def reset_envs(task: Task, key: jax.Array, num_envs: int, params: Any) -> Envs:
    keys = jax.random.split(key, (3, num_envs))
    # First episodes of random length spread the resets over the iterations.
    steps_left = jax.random.randint(keys[1, 0], (num_envs,), 1, task.episode_steps + 1)
    return Envs(keys[2], steps_left, jax.vmap(task.reset, (0, None))(keys[0], params))


def roll_out(
    task: Task, agent: Agent, params: Any, envs: Envs, horizon: int
) -> tuple[Envs, Experience, dict[str, jax.Array]]:
    """Step every environment `horizon` times. The third result has each metric's mean, with 0 for an invalid step.

    Resets and interval events come only at the end. The steps stay cheap that way, a time-out is bootstrapped exactly,
    and no advantage holds a jump in value that the policy could not foresee. An environment that is done earlier waits,
    and its remaining steps are invalid. Only a rollout that is too long for the events' rates has some within it.
    """
    next_key, reset_key, event_key, noise_key = jax.vmap(lambda key: jax.random.split(key, 4), out_axes=1)(envs.key)
    noise = jax.vmap(lambda key: agent.noise(key, horizon), out_axes=1)(noise_key)
    metric_names: list[str] = []

    def with_events(state: Any, number: Any, steps: int) -> Any:
        keys = jax.vmap(jax.random.fold_in, (0, None))(event_key, number)
        return jax.vmap(lambda one, key: task.apply_events(one, key, steps, params))(state, keys)

    def perceive(state: Any) -> Observation:
        obs = jax.vmap(task.observe)(state)
        return agent.perceive(
            jax.tree.map(lambda x: jnp.nan_to_num(x).clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT), obs)
        )

    def step(carry: tuple, given: tuple[jax.Array, jax.Array]) -> tuple[tuple, tuple]:
        (state, obs, over), (number, noise) = carry, given
        output, action = agent.act(obs, noise)
        state, reward, done, diverged, metrics = jax.vmap(task.step, (0, 0, None))(state, action, params)
        state = agent.remember(state, obs)
        if horizon > task.event_steps:
            due = (number % task.event_steps == 0) & (number < horizon)
            state = jax.lax.cond(due, lambda: with_events(state, number, task.event_steps), lambda: state)
        valid = ~over & ~diverged
        reward, metrics = jax.tree.map(lambda x: jnp.where(valid, x, 0), (reward, metrics))
        metrics |= {"valid": valid, "nan_resets": diverged & ~over}
        metric_names[:] = metrics  # they travel as one array, since a GPU starts a kernel to store each
        stored = obs, output, action, Outcome(reward, done, valid)
        return (state, perceive(state), over | done), (stored, jnp.stack([*metrics.values()], dtype=float))

    first = envs.state, perceive(envs.state), jnp.zeros(len(envs.key), bool)
    (state, obs, over), (steps, metrics) = jax.lax.scan(step, first, (jnp.arange(1, horizon + 1), noise))
    experience = Experience._make([*steps, jax.tree.map(lambda x: x[None], obs)])

    going = Envs(next_key, envs.steps_left - horizon, with_events(state, 0, (horizon - 1) % task.event_steps + 1))
    started = jax.vmap(task.reset, (0, None))(reset_key, params)
    fresh = Envs(next_key, jnp.full_like(envs.steps_left, task.episode_steps), started)
    ended = over | (going.steps_left <= 0)
    envs = jax.tree.map(lambda new, old: jax.vmap(jnp.where)(ended, new, old), fresh, going)
    return envs, experience, dict(zip(metric_names, metrics.mean(axis=(0, 2)), strict=True))
