"""Training the history encoder. It is ten times the actor's size, so it stays out of PPO's epochs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from qw_jax.control.encoder import Encoder
from qw_jax.control.network import Weights
from qw_jax.learn.rollout import Experience
from qw_jax.learn.settings import PPOSettings

VELOCITY_WEIGHT, KL_WEIGHT = 10.0, 0.002  # beside the next reading's mean squared error
LAST_RATE_SHARE = 0.1
OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


class EncoderState(NamedTuple):
    weights: Weights
    optimiser: Any


@dataclass(frozen=True)
class Estimation:
    encoder: Encoder
    settings: PPOSettings

    def start(self, key: jax.Array, trained: Weights | None) -> EncoderState:
        weights = self._symmetric(self.encoder.init(key))
        weights = {name: trained[name] for name in weights} if trained else weights
        return EncoderState(weights, OPTIMISER.init(weights))

    def perceive(self, weights: Weights, obs: dict[str, jax.Array]) -> dict[str, jax.Array]:
        """The observation with the estimate added, and only the newest frame of its window."""
        features = self.encoder.features(self.encoder.estimate(weights, obs["window"]), obs["aim"]).values
        seen = {"actor": jnp.concatenate([obs["actor"], features], axis=-1)}
        return obs | seen | {"window": obs["window"][..., : self.encoder.frame_size]}

    def learn(
        self, state: EncoderState, experience: Experience, first_window: jax.Array, iteration: jax.Array, annealing: Any
    ) -> tuple[EncoderState, dict[str, jax.Array]]:
        """Each update takes one window from each robot, cut from one copy of its frames."""
        robots, horizon = experience.reward.shape
        frames = jnp.concatenate([experience.obs["window"][:, 1:], experience.last_obs["window"]], axis=1)
        tape = jnp.concatenate([frames[:, ::-1], first_window.reshape(robots, -1, frames.shape[-1])], axis=1)
        rate = self.settings.encoder_learning_rate * (LAST_RATE_SHARE + (1 - LAST_RATE_SHARE) * annealing)

        def cut(tape: jax.Array, velocity: jax.Array, void: jax.Array, step: jax.Array) -> tuple:
            span = jax.lax.dynamic_slice_in_dim(tape, horizon - 1 - step, self.encoder.settings.history + 1)
            return span[1:].ravel(), span[0, : len(self.encoder.reading.sign)], velocity[step], ~void[step]

        def update(state: EncoderState, key: jax.Array) -> tuple[EncoderState, jax.Array]:
            step_key, noise_key = jax.random.split(key)
            steps = jax.random.randint(step_key, (robots,), 0, horizon)
            batch = jax.vmap(cut)(tape, experience.obs["velocity"], experience.void, steps)
            grads, error = jax.grad(self._loss, has_aux=True)(state.weights, noise_key, *batch)
            direction, optimiser = OPTIMISER.update(self._symmetric(grads), state.optimiser)
            return EncoderState(jax.tree.map(lambda w, d: w - rate * d, state.weights, direction), optimiser), error

        keys = jax.random.split(jax.random.fold_in(jax.random.PRNGKey(0), iteration), self.settings.encoder_updates)
        state, errors = jax.lax.scan(update, state, keys)
        return state, {"velocity_error": jnp.sqrt(errors.mean())}

    def _symmetric(self, weights: Weights) -> Weights:
        return self.encoder.symmetric(weights) if self.settings.symmetry else weights

    def _loss(
        self,
        weights: Weights,
        key: jax.Array,
        window: jax.Array,
        reading: jax.Array,
        truth: jax.Array,
        valid: jax.Array,
    ) -> tuple[jax.Array, jax.Array]:
        estimate = self.encoder.estimate(weights, jnp.where(valid[:, None], window, 0))
        velocity, mean, log_variance = estimate
        latent = mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape)
        predicted = self.encoder.next_reading(weights, estimate._replace(velocity=truth, latent=latent))
        # Blows and falls make large misses that no history foretells; under a squared loss they would drown the rest.
        miss = 2 * optax.huber_loss(velocity, truth, delta=0.1).sum(axis=-1)
        kl = (mean**2 + jnp.exp(log_variance) - log_variance - 1).sum(axis=-1) / 2
        loss = VELOCITY_WEIGHT * miss + ((predicted - reading) ** 2).mean(axis=-1) + KL_WEIGHT * kl
        return jnp.mean(valid * loss), jnp.mean(valid * (velocity - truth)[:, 0] ** 2)
