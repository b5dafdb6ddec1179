"""The environment as a Brax `Env`, for other learners."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from qw_jax.imports import Env, State
from qw_jax.tasks.env import Locomotion
from qw_jax.tasks.state import EnvState

BRAX_NAMES = {"actor": "state", "critic": "privileged_state"}


@dataclass(frozen=True, eq=False)
class BraxEnv(Env):
    """It pays the curriculum's final rewards. A step that diverges is done, earns nothing and observes zeros."""

    locomotion: Locomotion

    @property
    def backend(self) -> str:
        return self.locomotion.engine

    @property
    def dt(self) -> float:
        return self.locomotion.dt_s

    @property
    def episode_length(self) -> int:
        return self.locomotion.episode_steps

    @property
    def action_size(self) -> int:
        return self.locomotion.controller.action_mirror.size

    @property
    def observation_size(self) -> dict[str, int]:
        shapes = jax.eval_shape(lambda key: self._observe(self.locomotion.reset(key)), jax.random.PRNGKey(0))
        return {name: x.size for name, x in shapes.items()}

    def reset(self, rng: jax.Array) -> State:
        key, event_key = jax.random.split(jax.random.key_data(rng))
        state, zero = self.locomotion.reset(key), jnp.zeros(())
        metrics = jax.eval_shape(self.locomotion.step, state, jnp.zeros(self.action_size)).metrics
        return State(state, self._observe(state), zero, zero, dict.fromkeys(metrics, zero), {"rng": event_key})

    def step(self, state: State, action: jax.Array) -> State:
        rng, event_key = jax.random.split(state.info["rng"])
        after, reward, done, diverged, metrics = self.locomotion.step(state.pipeline_state, action)
        after = self.locomotion.apply_events(after, event_key, 1)
        obs, reward, metrics = jax.tree.map(
            lambda x: jnp.where(diverged, 0, x).astype(float), (self._observe(after), reward, metrics)
        )
        # Brax's wrappers keep entries of their own in `metrics` and `info`.
        return State(after, obs, reward, done.astype(float), state.metrics | metrics, state.info | {"rng": rng})

    def _observe(self, state: EnvState) -> dict[str, jax.Array]:
        return {BRAX_NAMES.get(name, name): x for name, x in self.locomotion.observe(state).items()}
