"""PPO's objective. It is Brax's, but the steps after a fall count for nothing, and no loop runs over time."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.learn.devices import mean_over_devices


class Outcome(NamedTuple):
    """Time along the first axis. A robot's valid steps come first: once it is down, it stays so for the rollout."""

    reward: jax.Array
    fell: jax.Array
    valid: jax.Array


def temporal_differences(
    outcome: Outcome, values: jax.Array, discount: Any, gae_lambda: float
) -> tuple[jax.Array, jax.Array]:
    """Each step's error of value by TD(lambda), and its advantage. `values` has one more step than `outcome`.

    No episode starts within a rollout, so the usual backward recursion is one product with a matrix of decays.
    """
    errors = jnp.where(outcome.valid, outcome.reward + discount * ~outcome.fell * values[1:] - values[:-1], 0)
    steps_ahead = np.arange(len(errors)) - np.arange(len(errors) + 1)[:, None]
    decays = jnp.where(steps_ahead >= 0, (discount * gae_lambda) ** np.maximum(steps_ahead, 0.0), 0)
    summed = jnp.matmul(decays, errors, precision="highest")
    return summed[:-1], errors + discount * summed[1:]


def step_weights_and_advantages(valid: jax.Array, advantages: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Weights that turn a mean over all steps into one over valid steps, and advantages normalised over those."""
    share, mean, square = mean_over_devices(jnp.stack([valid, advantages, advantages**2]).mean(axis=(1, 2)))
    share = jnp.maximum(share, 1e-9)
    mean, square = mean / share, square / share
    return valid / share, (advantages - mean) / (jnp.sqrt(jnp.maximum(square - mean**2, 0)) + 1e-8)


def clipped_surrogate(log_ratio: jax.Array, advantages: jax.Array, clip: float) -> jax.Array:
    ratio = jnp.exp(log_ratio)
    return jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - clip, 1 + clip) * advantages)
