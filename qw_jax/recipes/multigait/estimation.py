"""Training the history encoder. It is ten times the actor's size, so it stays out of PPO's epochs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import optax

from qw_jax.control.mirror import Mirror
from qw_jax.control.network import MLP, Weights, prefixed, within
from qw_jax.learn.devices import ROBOT_AXIS, mean_over_devices
from qw_jax.learn.folding import Folded, Folding
from qw_jax.learn.ppo import EstimatorState
from qw_jax.learn.rollout import Experience, Observation
from qw_jax.learn.settings import PPOSettings
from qw_jax.recipes.multigait.encoder import Estimate

VELOCITY_WEIGHT, FOOTING_WEIGHT, KL_WEIGHT = 10.0, 0.3, 0.002  # beside the next reading's mean squared error
LAST_RATE_SHARE = 0.1
OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


@dataclass(frozen=True)
class Estimation:
    """The learner's `Estimator` for the networks "encoder" and "decoder", over a window of `history` frames."""

    networks: dict[str, MLP]
    history: int
    settings: PPOSettings
    footing: Mirror | None = None  # as `Encoder.footing`
    feed_back: Callable[[Any, dict[str, jax.Array]], Any] | None = None  # one environment takes in that estimate

    @property
    def _frame_size(self) -> int:
        return self.networks["encoder"].inputs.size // self.history

    @property
    def floats_per_step(self) -> int:
        """Its frames, and a few copies of each robot's window."""
        return self._frame_size * (1 + 3 * self.history // self.settings.horizon)

    @cached_property
    def foldings(self) -> dict[str, Folding]:
        return {name: Folding(network, self.settings.symmetry) for name, network in self.networks.items()}

    def _folded(self, weights: Weights) -> dict[str, Folded]:
        return {name: folding.fold(within(weights, name)) for name, folding in self.foldings.items()}

    def _unfolded(self, folded: dict[str, Folded]) -> Weights:
        return prefixed({name: folding.unfold(folded[name]) for name, folding in self.foldings.items()})

    def _call(self, name: str, folded: dict[str, Folded], x: jax.Array) -> jax.Array:
        return self.foldings[name].bind(folded[name])(self.foldings[name].fold_inputs(x))

    def start(self, key: jax.Array, trained: Weights | None) -> EstimatorState:
        keys = dict(zip(self.foldings, jax.random.split(key), strict=True))
        folded = {name: folding.init(keys[name], output_gain=0.1) for name, folding in self.foldings.items()}
        weights = self._unfolded(folded)
        return EstimatorState({name: trained[name] for name in weights} if trained else weights, OPTIMISER.init(folded))

    def perceiver(self, weights: Weights) -> Callable[[Observation], Observation]:
        """A function that adds the estimate to an observation, and keeps only the newest frame of its window."""
        folding = self.foldings["encoder"]
        network = folding.bind(self._folded(weights)["encoder"])

        def perceive(obs: Observation) -> Observation:
            estimate = Estimate.of(network(folding.fold_inputs(obs["window"])), self.networks)
            seen = jnp.concatenate([obs["actor"], estimate.features(obs["command"], self.footing).values], axis=-1)
            believed = {"believed_footing": estimate.footing} if self.footing else {}
            return obs | {"actor": seen, "window": obs["window"][..., : self._frame_size]} | believed

        return perceive

    def remember(self, state: Any, obs: Observation) -> Any:
        if self.footing and self.feed_back:
            return jax.vmap(self.feed_back)(state, {"footing": obs["believed_footing"]})
        return state

    def learn(
        self,
        state: EstimatorState,
        experience: Experience,
        first_obs: Observation,
        iteration: jax.Array,
        annealing: Any,
    ) -> tuple[EstimatorState, dict[str, jax.Array]]:
        """Each update takes one window from each of this device's robots, cut from one copy of its frames."""
        horizon, robots = experience.outcome.reward.shape
        decoder = self.networks["decoder"]
        frames = jnp.concatenate([experience.obs["window"][1:], experience.last_obs["window"]]).swapaxes(0, 1)
        tape = jnp.concatenate([frames[:, ::-1], first_obs["window"].reshape(robots, -1, frames.shape[-1])], axis=1)
        truths = {name: x for name, x in experience.obs.items() if name in ("velocity", "footing")}
        rate = self.settings.encoder_learning_rate * (LAST_RATE_SHARE + (1 - LAST_RATE_SHARE) * annealing)

        def cut(tape: jax.Array, truth: Observation, valid: jax.Array, step: jax.Array) -> tuple:
            span = jax.lax.dynamic_slice_in_dim(tape, horizon - 1 - step, self.history + 1)
            return (
                span[1:].ravel(),
                span[0, : decoder.outputs.size],
                {k: x[step] for k, x in truth.items()},
                valid[step],
            )

        def update(carry: tuple, draws: tuple[jax.Array, jax.Array]) -> tuple[tuple, jax.Array]:
            (folded, optimiser), (steps, noise) = carry, draws
            batch = jax.vmap(cut, (0, 1, 1, 0))(tape, truths, experience.outcome.valid, steps)
            grads, error = mean_over_devices(jax.grad(self._loss, has_aux=True)(folded, noise, *batch))
            direction, optimiser = OPTIMISER.update(grads, optimiser)
            return (jax.tree.map(lambda w, d: w - rate * d, folded, direction), optimiser), error

        step_key, noise_key = jax.random.split(jax.random.fold_in(jax.random.PRNGKey(0), iteration))
        shape = self.settings.encoder_updates, self.settings.robots
        latent_noise = jax.random.normal(noise_key, (*shape, decoder.inputs.size - 3))
        draws = jax.random.randint(step_key, shape, 0, horizon), latent_noise
        first = jax.lax.axis_index(ROBOT_AXIS) * robots
        own_draws = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, first, robots, axis=1), draws)
        (folded, optimiser), errors = jax.lax.scan(update, (self._folded(state.weights), state.optimiser), own_draws)
        return EstimatorState(self._unfolded(folded), optimiser), {"velocity_error": jnp.sqrt(errors.mean())}

    def _loss(
        self,
        folded: dict[str, Folded],
        noise: jax.Array,
        window: jax.Array,
        reading: jax.Array,
        truths: Observation,
        valid: jax.Array,
    ) -> tuple[jax.Array, jax.Array]:
        estimate = Estimate.of(self._call("encoder", folded, jnp.where(valid[:, None], window, 0)), self.networks)
        (velocity, mean, log_variance, footing_logits), truth = estimate, truths["velocity"]
        latent = mean + jnp.exp(log_variance / 2) * noise
        predicted = self._call("decoder", folded, estimate._replace(velocity=truth, latent=latent).code)
        # Blows and falls make large misses that no history foretells; under a squared loss they would drown the rest.
        miss = 2 * optax.huber_loss(velocity, truth, delta=0.1).sum(axis=-1)
        kl = (mean**2 + jnp.exp(log_variance) - log_variance - 1).sum(axis=-1) / 2
        loss = VELOCITY_WEIGHT * miss + ((predicted - reading) ** 2).mean(axis=-1) + KL_WEIGHT * kl
        if self.footing:
            loss += FOOTING_WEIGHT * optax.sigmoid_binary_cross_entropy(footing_logits, truths["footing"]).sum(axis=-1)
        return jnp.mean(jnp.where(valid, loss, 0)), jnp.mean(jnp.where(valid, (velocity - truth)[:, 0] ** 2, 0))
