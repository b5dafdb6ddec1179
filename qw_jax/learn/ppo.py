"""PPO. A whole iteration is one pure function of the train state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, PartitionSpec

from qw_jax.control.network import MLP, Weights
from qw_jax.imports import optimizer
from qw_jax.learn import objective
from qw_jax.learn.devices import ROBOT_AXIS, mean_over_devices
from qw_jax.learn.exploration import Categorical, Gaussian
from qw_jax.learn.folding import Folding
from qw_jax.learn.optimiser import whitened_muon, whiteners
from qw_jax.learn.rollout import Agent, Envs, Experience, Observation, Task, reset_envs, roll_out
from qw_jax.learn.settings import PPOSettings

WHITENING_SAMPLES = 2048
LAST_KL_SHARE = 0.25
CRITIC_WARMUP_ITERATIONS = 20  # a trained actor waits this long for its new critic
Stats = dict[str, jax.Array]


class Params(NamedTuple):
    """The networks are `Weights` between iterations, and `Folded` within one."""

    actor: Any
    log_std: Any  # None for an actor that chooses
    critic: Any


class EstimatorState(NamedTuple):
    weights: Weights
    optimiser: Any


class Estimator(Protocol):
    """Networks that add to the actor's inputs, and learn from each rollout by a loss of their own."""

    @property
    def foldings(self) -> dict[str, Folding]: ...
    @property
    def floats_per_step(self) -> int: ...
    def start(self, key: jax.Array, trained: Weights | None) -> EstimatorState: ...
    def perceiver(self, weights: Weights) -> Callable[[Observation], Observation]: ...
    def remember(self, state: Any, obs: Observation) -> Any: ...

    def learn(
        self, state: EstimatorState, experience: Experience, first_obs: Observation, iteration: Any, annealing: Any
    ) -> tuple[EstimatorState, Stats]: ...


class TrainState(NamedTuple):
    """All that a run needs to go on."""

    iteration: jax.Array
    actor_learns_from: jax.Array  # an iteration
    params: Params
    optimiser: Any
    curriculum: Any
    envs: Envs
    encoder: EstimatorState | None = None


class Minibatch(NamedTuple):
    """Arrays are (time, robot, ...), after the blocks of a network's folded inputs."""

    actor_inputs: jax.Array
    critic_inputs: jax.Array  # with one more step, to bootstrap from
    obs: Observation
    action: jax.Array
    output: jax.Array  # the actor's, when it acted
    outcome: objective.Outcome


@dataclass(frozen=True, eq=False)
class PPO:
    task: Task
    actor: MLP
    critic: MLP
    settings: PPOSettings
    iterations: int
    mesh: Mesh
    exploration: Gaussian | Categorical
    estimator: Estimator | None = None
    # Each step's loss for the actor's output and the observation. Its weight is `settings.imitation`, and fades.
    imitation: Callable[[jax.Array, Observation], jax.Array] | None = None

    @cached_property
    def foldings(self) -> tuple[Folding, Folding]:
        """The actor's and the critic's."""
        return Folding(self.actor, self.settings.symmetry), Folding(self.critic, self.settings.symmetry)

    @cached_property
    def _optimisers(self) -> tuple[Any, Any, Any]:
        """One for each part of the parameters. Only the actor's rate adapts."""
        settings = self.settings

        def descent(learning_rate: float) -> optax.GradientTransformation:
            direction = whitened_muon() if settings.optimiser == "muon" else optax.scale_by_adam()
            return optax.chain(optax.clip_by_global_norm(1.0), direction, optax.scale(-learning_rate))

        adaptive = optax.inject_hyperparams(descent)(settings.learning_rate)
        return adaptive, optax.adam(settings.std_learning_rate), descent(settings.critic_learning_rate)

    def _folded(self, params: Params) -> Params:
        actor, critic = self.foldings
        return Params(actor.fold(params.actor), params.log_std, critic.fold(params.critic))

    def _unfolded(self, params: Params) -> Params:
        actor, critic = self.foldings
        return Params(actor.unfold(params.actor), params.log_std, critic.unfold(params.critic))

    def start(self, seed: jax.Array, trained: tuple[Weights, jax.Array] | None = None) -> TrainState:
        """`trained` is a policy's weights and its log standard deviation, to start from."""
        keys = jax.random.split(jax.random.PRNGKey(seed), 4)
        actor, critic = self.foldings
        log_std = self.exploration.start(self.settings.initial_std)
        folded = Params(actor.init(keys[0], output_gain=0.01), log_std, critic.init(keys[1], output_gain=0.1))
        params = self._unfolded(folded)
        if trained:
            params = params._replace(actor={name: trained[0][name] for name in params.actor}, log_std=trained[1])
        progress = self.task.curriculum.init()
        return TrainState(
            iteration=jnp.zeros((), int),
            actor_learns_from=jnp.array(CRITIC_WARMUP_ITERATIONS if trained else 0, jnp.int32),
            params=params,
            optimiser=Params._make(o.init(p) for o, p in zip(self._optimisers, folded, strict=True)),
            curriculum=progress,
            envs=reset_envs(self.task, keys[2], self.settings.robots, self.task.curriculum.params(progress)),
            encoder=self.estimator.start(keys[3], trained[0] if trained else None) if self.estimator else None,
        )

    def iterate(self, state: TrainState) -> tuple[TrainState, Stats]:
        """Each device rolls out its own robots and finds their gradient. All then take the same step."""
        shared = PartitionSpec()
        layout = TrainState._make(PartitionSpec(ROBOT_AXIS) if name == "envs" else shared for name in state._fields)
        on_each = jax.shard_map(
            self._iterate_on_device, mesh=self.mesh, in_specs=(layout,), out_specs=(layout, shared), check_vma=False
        )
        return on_each(state)

    def _iterate_on_device(self, state: TrainState) -> tuple[TrainState, Stats]:
        curriculum, params, encoder = self.task.curriculum, self._folded(state.params), state.encoder
        asked = curriculum.params(state.curriculum)
        agent = self._agent(params, encoder)
        envs, experience, means = roll_out(self.task, agent, asked, state.envs, self.settings.horizon)
        means = mean_over_devices(means)
        steps = self.settings.steps_per_iteration
        valid_share, nan_share = jnp.maximum(means.pop("valid"), 1 / steps), means.pop("nan_resets")
        stats = {name: mean / valid_share for name, mean in means.items()}

        left, anneal_share = 1 - state.iteration / self.iterations, self.settings.anneal_share
        annealing = jnp.clip(left / anneal_share, 0, 1) if anneal_share else 1.0
        params, optimiser, learning = self._learn(state._replace(params=params), experience, annealing)
        if self.estimator and encoder:
            first_obs = jax.vmap(self.task.observe)(state.envs.state)
            encoder, estimating = self.estimator.learn(encoder, experience, first_obs, state.iteration, annealing)
            learning |= estimating
        progress = curriculum.update(state.curriculum, stats)
        stats |= learning | curriculum.describe(state.curriculum) | {"nan_resets": jnp.round(nan_share * steps)}
        params = self._unfolded(params)
        state = TrainState(state.iteration + 1, state.actor_learns_from, params, optimiser, progress, envs, encoder)
        return state, stats

    def _agent(self, params: Params, encoder: EstimatorState | None) -> Agent:
        folding = self.foldings[0]
        actor = folding.bind(params.actor)

        def act(obs: Observation, noise: jax.Array) -> tuple[jax.Array, jax.Array]:
            output = actor(folding.fold_inputs(obs["actor"]))
            return output, self.exploration.sample(self.exploration.parameters(output, params.log_std, obs), noise)

        if self.estimator and encoder:
            return Agent(
                self.estimator.perceiver(encoder.weights), self.estimator.remember, self.exploration.noise, act
            )
        return Agent(lambda obs: obs, lambda state, obs: state, self.exploration.noise, act)

    def _minibatches(self, experience: Experience) -> Minibatch:
        """Robots are independent, so every n-th makes a fair minibatch, and the same one on any number of devices."""

        def dealt(x: jax.Array) -> jax.Array:
            return jnp.moveaxis(x.reshape(len(x), -1, self.settings.minibatches, *x.shape[2:]), 2, 0)

        (actor, critic), (obs, output, action, outcome, last_obs) = self.foldings, jax.tree.map(dealt, experience)
        actor_inputs = jax.vmap(actor.fold_inputs)(obs["actor"])
        critic_inputs = jax.vmap(critic.fold_inputs)(jnp.concatenate([obs["critic"], last_obs["critic"]], axis=1))
        return Minibatch(actor_inputs, critic_inputs, obs, action, output, outcome)

    def _whitening(self, params: Params, experience: Experience) -> Params:
        every = max(1, self.settings.steps_per_iteration // WHITENING_SAMPLES)
        moments = [
            folding.bind(getattr(params, part)).input_moments(folding.fold_inputs(experience.obs[part][::every]))
            for part, folding in zip(("actor", "critic"), self.foldings, strict=True)
        ]
        actor, critic = whiteners(mean_over_devices(moments))
        return Params(actor, None, critic)

    def _learn(self, state: TrainState, experience: Experience, annealing: Any) -> tuple[Params, Any, Stats]:
        settings = self.settings
        actor_learns = state.iteration >= state.actor_learns_from
        minibatches, whitening = self._minibatches(experience), self._whitening(state.params, experience)
        imitation = settings.imitation * (1 - state.iteration / self.iterations)
        gradient = jax.grad(partial(self._loss, state.params.log_std, annealing, imitation), has_aux=True)

        def update(carry: tuple[Params, Any], number: jax.Array) -> tuple[tuple[Params, Any], Stats]:
            params, optimiser = carry
            minibatch = jax.tree.map(lambda x: x[number % settings.minibatches], minibatches)
            grads, metrics = mean_over_devices(gradient(params, minibatch))
            if settings.symmetry and grads.log_std is not None:
                grads = grads._replace(log_std=(grads.log_std + grads.log_std[self.actor.outputs.source]) / 2)
            parts = zip(self._optimisers, grads, optimiser, whitening, strict=True)
            updates = [rule.update(grad, memory, whitening=whiten) for rule, grad, memory, whiten in parts]
            steps, optimiser = map(Params._make, zip(*updates, strict=True))
            steps = jax.tree.map(lambda step: step * actor_learns, steps)._replace(critic=steps.critic)
            return (optax.apply_updates(params, steps), optimiser), metrics

        numbers = jnp.arange(settings.epochs * settings.minibatches)
        (params, optimiser), metrics = jax.lax.scan(update, (state.params, state.optimiser), numbers)
        stats = {name: values.mean() for name, values in metrics.items()}
        wanted_kl = settings.kl * (LAST_KL_SHARE + (1 - LAST_KL_SHARE) * annealing)
        kl = jnp.where(actor_learns, stats["kl"], wanted_kl)
        adapted, rate = optimizer.adaptive_kl_learning_rate(optimiser.actor, kl, wanted_kl)
        stats |= self.exploration.describe(params.log_std)
        stats |= {"learning_rate": rate, "weight_norm": optax.tree.norm(params)}
        return params, optimiser._replace(actor=adapted), stats

    def _discount_and_reward_scale(self, annealing: Any) -> tuple[Any, Any]:
        discount, scale, first = self.settings.discount, self.settings.reward_scale, self.settings.first_discount
        if not first:
            return discount, scale
        nearer = ((1 - discount) / (1 - first)) ** (1 - annealing) ** 2
        return 1 - (1 - first) * nearer, scale * nearer  # so that values keep their size

    def _loss(
        self, old_log_std: Any, annealing: Any, imitation: Any, params: Params, batch: Minibatch
    ) -> tuple[jax.Array, Stats]:
        (actor, critic), settings, odds = self.foldings, self.settings, self.exploration.distribution
        output = actor.bind(params.actor)(batch.actor_inputs)
        values = critic.bind(params.critic)(batch.critic_inputs)[..., 0]
        discount, scale = self._discount_and_reward_scale(annealing)
        outcome, estimates = batch.outcome._replace(reward=scale * batch.outcome.reward), jax.lax.stop_gradient(values)
        errors, advantages = objective.temporal_differences(outcome, estimates, discount, settings.gae_lambda)
        weights, advantages = objective.step_weights_and_advantages(outcome.valid, advantages)

        new = self.exploration.parameters(output, params.log_std, batch.obs)
        old = self.exploration.parameters(batch.output, old_log_std, batch.obs)
        # A fallen robot's readings can move the policy so far that the ratio overflows, and 0 times that is NaN.
        log_ratio = jnp.where(outcome.valid, odds.log_prob(new, batch.action) - odds.log_prob(old, batch.action), 0)
        entropy = odds.entropy(new, jax.random.PRNGKey(0))  # a closed form, which draws nothing
        gain = objective.clipped_surrogate(log_ratio, advantages, settings.clip)
        gain += settings.entropy * annealing * entropy
        if self.imitation:
            gain -= imitation * self.imitation(output, batch.obs)
        value_loss = jnp.mean(weights * (estimates[:-1] + errors - values[:-1]) ** 2)
        kl = jnp.mean(weights * odds.create_dist(new).kl_divergence(odds.create_dist(old)))
        return value_loss - jnp.mean(weights * gain), {"kl": kl, "value_loss": value_loss}
