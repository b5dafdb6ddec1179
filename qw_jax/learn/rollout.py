"""Gathering one iteration's experience."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from qw_jax.imports import State
from qw_jax.learn.objective import Outcome

OBSERVATION_LIMIT = 100.0  # far beyond a standing robot's readings; a fallen one's are cut off here
Observation = dict[str, jax.Array]


class Curriculum(Protocol):
    def start(self) -> Any: ...
    def settings(self, progress: Any) -> Any: ...
    def update(self, progress: Any, stats: dict[str, jax.Array]) -> Any: ...
    def describe(self, progress: Any) -> dict[str, jax.Array]: ...


class Task(Protocol):
    """A Brax `Env` whose step takes the curriculum's settings, and whose observation has an actor and a critic part."""

    @property
    def episode_steps(self) -> int: ...
    @property
    def event_steps(self) -> int: ...
    @property
    def curriculum(self) -> Curriculum: ...
    def start(self, key: jax.Array, lesson: Any, /) -> Any: ...
    def observe(self, episode: Any) -> dict[str, jax.Array]: ...
    def surprise(self, episode: Any, key: jax.Array, steps: int, lesson: Any, /) -> Any: ...
    def step(self, state: State, action: jax.Array, lesson: Any, /) -> State: ...


class Robots(NamedTuple):
    """The environments between iterations, along the first axis."""

    key: jax.Array
    steps_left: jax.Array
    episode: Any


class Experience(NamedTuple):
    """Time along the first axis, then robots."""

    obs: Observation
    output: jax.Array  # the actor's
    action: jax.Array
    outcome: Outcome
    last_obs: Observation  # after the last step; its time axis has one entry


def start_robots(task: Task, key: jax.Array, count: int, lesson: Any) -> Robots:
    keys = jax.random.split(key, (3, count))
    # First episodes of random length spread the resets over the iterations.
    steps_left = jax.random.randint(keys[1, 0], (count,), 1, task.episode_steps + 1)
    return Robots(keys[2], steps_left, jax.vmap(task.start, (0, None))(keys[0], lesson))


class Agent(NamedTuple):
    """The policy as a rollout uses it, on all robots at once."""

    perceive: Callable[[Observation], Observation]  # what it gives is stored
    noise: Callable[[jax.Array, int], jax.Array]  # for one robot's steps, from its key
    act: Callable[[Observation, jax.Array], tuple[jax.Array, jax.Array]]  # the actor's output, and the action


def roll_out(
    task: Task, agent: Agent, lesson: Any, robots: Robots, horizon: int
) -> tuple[Robots, Experience, dict[str, jax.Array]]:
    """Step every robot `horizon` times. The third result has each metric's mean, in which a void step counts as 0.

    Resets, new commands and pushes come only at the end. The steps stay cheap that way, a time-out is bootstrapped
    exactly, and no advantage holds a jump in value that the policy could not foresee. A robot that falls earlier
    waits, and its remaining steps are void. Only a rollout too long for the events' rates has some within it.
    """
    next_key, reset_key, surprise_key, noise_key = jax.vmap(lambda key: jax.random.split(key, 4), out_axes=1)(
        robots.key
    )
    noise = jax.vmap(lambda key: agent.noise(key, horizon), out_axes=1)(noise_key)
    zero, names = jnp.zeros(len(robots.key)), list[str]()

    def surprise(episode: Any, number: Any, steps: int) -> Any:
        return jax.vmap(lambda one, key: task.surprise(one, jax.random.fold_in(key, number), steps, lesson))(
            episode, surprise_key
        )

    def interrupt(episode: Any, number: jax.Array) -> tuple[Any, Observation]:
        episode = surprise(episode, number, task.event_steps)
        return episode, jax.vmap(task.observe)(episode)

    def step(carry: tuple, given: tuple[jax.Array, jax.Array]) -> tuple[tuple, tuple]:
        (episode, obs, over), (number, noise) = carry, given
        output, action = agent.act(obs, noise)
        state = jax.vmap(task.step, (0, 0, None))(State(episode, obs, zero, zero), action, lesson)
        void = over | state.info["broken"]
        reward, metrics = jax.tree.map(lambda x: jnp.where(void, 0, x), (state.reward, state.metrics))
        metrics |= {"valid": ~void, "nan_resets": void & ~over}
        episode, seen = state.pipeline_state, state.obs
        if horizon > task.event_steps:
            due = (number % task.event_steps == 0) & (number < horizon)
            episode, seen = jax.lax.cond(due, interrupt, lambda *_: (episode, seen), episode, number)
        safe = {name: jnp.nan_to_num(x).clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT) for name, x in seen.items()}
        fell = state.done > 0
        names[:] = metrics  # they travel as one array, since a GPU starts a kernel to store each
        stored = obs, output, action, Outcome(reward, fell, ~void)
        return (episode, agent.perceive(safe), over | fell), (stored, jnp.stack([*metrics.values()], dtype=float))

    first = robots.episode, agent.perceive(jax.vmap(task.observe)(robots.episode)), zero > 0
    (episode, obs, over), (steps, metrics) = jax.lax.scan(step, first, (jnp.arange(1, horizon + 1), noise))
    experience = Experience._make([*steps, jax.tree.map(lambda x: x[None], obs)])

    surprised = surprise(episode, 0, (horizon - 1) % task.event_steps + 1)
    going = Robots(next_key, robots.steps_left - horizon, surprised)
    started = jax.vmap(task.start, (0, None))(reset_key, lesson)
    fresh = Robots(next_key, jnp.full_like(robots.steps_left, task.episode_steps), started)
    ended = over | (going.steps_left <= 0)
    robots = jax.tree.map(lambda new, old: jax.vmap(jnp.where)(ended, new, old), fresh, going)
    return robots, experience, dict(zip(names, metrics.mean(axis=(0, 2)), strict=True))
