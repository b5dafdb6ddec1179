"""How the actor's output becomes a random action, behind the interface of Brax's distributions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.imports import distribution


class Gaussian:
    """The output is a mean, and the noise has a learned size. That of the first `reported` outputs is logged."""

    def __init__(self, size: int, reported: int | None = None) -> None:
        self.distribution, self._reported = distribution.NormalDistribution(size), reported

    def describe(self, log_std: jax.Array) -> dict[str, jax.Array]:
        return {"action_std": jnp.exp(log_std[: self._reported]).mean()}

    def start(self, std: float) -> jax.Array | None:
        return jnp.log(std * jnp.ones(self.distribution.param_size))

    def parameters(self, output: jax.Array, log_std: Any, obs: dict[str, jax.Array]) -> Any:
        """An observation may have a `noise_scale`, a factor on the noise in that state."""
        return output, jnp.exp(log_std).reshape(*[1] * (output.ndim - 1), -1) * obs.get("noise_scale", 1)

    def noise(self, key: jax.Array, steps: int) -> jax.Array:
        return jax.random.normal(key, (steps, self.distribution.param_size))

    def sample(self, parameters: Any, noise: jax.Array) -> jax.Array:
        return parameters[0] + parameters[1] * noise


class _Odds(NamedTuple):
    log_probabilities: jax.Array

    def kl_divergence(self, old: "_Odds") -> jax.Array:
        return jnp.sum(jnp.exp(old.log_probabilities) * (old.log_probabilities - self.log_probabilities), axis=-1)


class Categorical:
    """The action is one-hot. `logits` makes its odds from the actor's output and the observation.

    With `steady`, one draw of noise lasts the whole rollout, so a choice is kept for as long as the odds stay alike.
    """

    def __init__(
        self, size: int, logits: Callable[[jax.Array, dict[str, jax.Array]], jax.Array], steady: bool = False
    ) -> None:
        self.size, self._logits, self._steady, self.distribution = size, logits, steady, self

    def describe(self, log_std: None) -> dict[str, jax.Array]:
        return {}

    def start(self, std: float) -> None:
        return None

    def parameters(self, output: jax.Array, log_std: Any, obs: dict[str, jax.Array]) -> jax.Array:
        return jax.nn.log_softmax(self._logits(output, obs))

    def noise(self, key: jax.Array, steps: int) -> jax.Array:
        return jnp.broadcast_to(jax.random.gumbel(key, (1 if self._steady else steps, self.size)), (steps, self.size))

    def sample(self, parameters: jax.Array, noise: jax.Array) -> jax.Array:
        return jax.nn.one_hot(jnp.argmax(parameters + noise, axis=-1), self.size)

    def create_dist(self, parameters: jax.Array) -> _Odds:
        return _Odds(parameters)

    def log_prob(self, parameters: jax.Array, action: jax.Array) -> jax.Array:
        return jnp.sum(parameters * action, axis=-1)

    def entropy(self, parameters: jax.Array, key: jax.Array) -> jax.Array:
        return -jnp.sum(jnp.exp(parameters) * parameters, axis=-1)
