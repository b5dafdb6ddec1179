"""PPO from Brax's parts. A whole iteration is one pure function of the train state."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, PartitionSpec

from qw_jax.control.network import Perceptron, Weights
from qw_jax.imports import losses, networks, optimizer, ppo_networks, types
from qw_jax.learn.devices import ROBOT_AXIS
from qw_jax.learn.estimation import EncoderState, Estimation
from qw_jax.learn.exploration import Choice, Noisy
from qw_jax.learn.optimiser import whitened_muon, whiteners
from qw_jax.learn.rollout import Agent, Experience, Observation, Robots, Task, roll_out, start_robots
from qw_jax.learn.settings import PPOSettings

WHITENING_SAMPLES = 2048
LAST_KL_SHARE = 0.25
CRITIC_WARMUP_ITERATIONS = 20  # a trained actor waits this long for its new critic


class Params(NamedTuple):
    actor: Weights
    log_std: Any  # None for an actor that chooses
    critic: Weights


class TrainState(NamedTuple):
    """All that a run needs to go on."""

    iteration: jax.Array
    actor_learns_from: jax.Array  # an iteration
    params: Params
    optimiser: Any
    curriculum: Any
    robots: Robots
    encoder: EncoderState | None = None


@dataclass(frozen=True, eq=False)
class PPO:
    task: Task
    actor: Perceptron
    critic: Perceptron
    settings: PPOSettings
    iterations: int
    mesh: Mesh
    exploration: Noisy | Choice
    estimation: Estimation | None = None

    @cached_property
    def _optimisers(self) -> tuple[Any, Any, Any]:
        """One for each part of the parameters. Only the actor's rate adapts."""
        settings = self.settings

        def descent(learning_rate: float) -> optax.GradientTransformation:
            direction = whitened_muon() if settings.optimiser == "muon" else optax.scale_by_adam()
            return optax.chain(optax.clip_by_global_norm(1.0), direction, optax.scale(-learning_rate))

        adaptive = optax.inject_hyperparams(descent)(settings.learning_rate)
        return adaptive, optax.adam(settings.std_learning_rate), descent(settings.critic_learning_rate)

    def start(self, seed: jax.Array, trained: tuple[Weights, jax.Array] | None = None) -> TrainState:
        """`trained` is a policy's weights and its log standard deviation, to start from."""
        keys = jax.random.split(jax.random.PRNGKey(seed), 4)
        log_std = self.exploration.start(self.settings.initial_std)
        params = Params(self.actor.init(keys[0], output_gain=0.01), log_std, self.critic.init(keys[1], output_gain=0.1))
        if self.settings.symmetry:  # averaging with the mirror image halves the variance
            params = jax.tree.map(lambda x: x * 2**0.5, self._symmetric(params))._replace(log_std=log_std)
        if trained:
            params = params._replace(actor={name: trained[0][name] for name in params.actor}, log_std=trained[1])
        progress = self.task.curriculum.start()
        return TrainState(
            iteration=jnp.zeros((), int),
            actor_learns_from=jnp.array(CRITIC_WARMUP_ITERATIONS if trained else 0, jnp.int32),
            params=params,
            optimiser=Params._make(o.init(p) for o, p in zip(self._optimisers, params, strict=True)),
            curriculum=progress,
            robots=start_robots(self.task, keys[2], self.settings.robots, self.task.curriculum.settings(progress)),
            encoder=self.estimation.start(keys[3], trained[0] if trained else None) if self.estimation else None,
        )

    def iterate(self, state: TrainState) -> tuple[TrainState, dict[str, jax.Array]]:
        shared, split = PartitionSpec(), PartitionSpec(ROBOT_AXIS)
        gather = jax.shard_map(
            self._gather, mesh=self.mesh, in_specs=(shared, shared, split), out_specs=split, check_vma=False
        )
        curriculum = self.task.curriculum
        lesson, encoder = curriculum.settings(state.curriculum), state.encoder
        robots, experience, sums = gather((state.params, encoder and encoder.weights), lesson, state.robots)
        totals = {name: values.sum() for name, values in sums.items()}
        valid_steps, nan_resets = jnp.maximum(totals.pop("valid_steps"), 1), totals.pop("nan_resets")
        stats = {name: total / valid_steps for name, total in totals.items()}

        left, anneal_share = 1 - state.iteration / self.iterations, self.settings.anneal_share
        annealing = jnp.clip(left / anneal_share, 0, 1) if anneal_share else 1.0
        params, optimiser, learning = self._learn(state, experience, annealing)
        if self.estimation and encoder:
            window = jax.vmap(self.task.observe)(state.robots.episode)["window"]
            encoder, estimating = self.estimation.learn(encoder, experience, window, state.iteration, annealing)
            learning |= estimating
        progress = curriculum.update(state.curriculum, stats)
        stats |= learning | curriculum.describe(state.curriculum) | {"nan_resets": nan_resets}
        state = TrainState(state.iteration + 1, state.actor_learns_from, params, optimiser, progress, robots, encoder)
        return state, stats

    def _gather(self, learned: tuple[Params, Any], lesson: Any, robots: Robots) -> tuple[Robots, Experience, Any]:
        params, encoder = learned

        def act(obs: Observation, noise: jax.Array) -> tuple[jax.Array, jax.Array]:
            output = self._call(self.actor, params.actor, obs["actor"])
            return output, self.exploration.sample(self.exploration.parameters(output, params.log_std, obs), noise)

        perceive = partial(self.estimation.perceive, encoder) if self.estimation else lambda obs: obs
        return roll_out(self.task, Agent(perceive, self.exploration.noise, act), lesson, robots, self.settings.horizon)

    def _call(self, network: Perceptron, weights: Weights, x: jax.Array) -> jax.Array:
        return network.call_symmetric(weights, x) if self.settings.symmetry else network(weights, x)

    def _symmetric(self, params: Params) -> Params:
        log_std = jax.tree.map(lambda x: (x + x[self.actor.outputs.source]) / 2, params.log_std)
        return Params(self.actor.symmetric(params.actor), log_std, self.critic.symmetric(params.critic))

    def _learn(self, state: TrainState, experience: Experience, annealing: Any) -> tuple[Params, Any, dict[str, Any]]:
        settings = self.settings
        actor_learns = state.iteration >= state.actor_learns_from
        # Robots are independent, so every n-th makes a fair minibatch, and the same one on any number of devices.
        minibatches = jax.tree.map(
            lambda x: x.reshape(-1, settings.minibatches, *x.shape[1:]).swapaxes(0, 1), experience
        )
        imitation = settings.imitation * (1 - state.iteration / self.iterations)
        gradient = jax.grad(partial(self._loss, state.params.log_std, annealing, imitation), has_aux=True)

        every = max(1, settings.steps_per_iteration // WHITENING_SAMPLES)
        actor_x, critic_x = (experience.obs[part][:, ::every] for part in ("actor", "critic"))
        whitenings = (
            whiteners(self.actor.layer_inputs(state.params.actor, actor_x)),
            None,
            whiteners(self.critic.layer_inputs(state.params.critic, critic_x)),
        )

        def update(carry: tuple[Params, Any], minibatch: Experience) -> tuple[tuple[Params, Any], dict]:
            params, optimiser = carry
            grads, metrics = gradient(params, minibatch)
            grads = self._symmetric(grads) if settings.symmetry else grads
            parts = zip(self._optimisers, grads, optimiser, whitenings, strict=True)
            updates = [rule.update(grad, memory, whitening=whitening) for rule, grad, memory, whitening in parts]
            steps, optimiser = map(Params._make, zip(*updates, strict=True))
            steps = self._symmetric(steps) if settings.symmetry else steps
            steps = jax.tree.map(lambda step: step * actor_learns, steps)._replace(critic=steps.critic)
            return (optax.apply_updates(params, steps), optimiser), metrics

        (params, optimiser), metrics = jax.lax.scan(
            lambda carry, _: jax.lax.scan(update, carry, minibatches),
            (state.params, state.optimiser),
            length=settings.epochs,
        )
        kl, wanted_kl = metrics["kl_mean"].mean(), settings.kl * (LAST_KL_SHARE + (1 - LAST_KL_SHARE) * annealing)
        _, rate = optimizer.adaptive_kl_learning_rate(
            optimiser.actor, jnp.where(actor_learns, kl, wanted_kl), wanted_kl
        )
        stats = {"kl": kl, "learning_rate": rate, "value_loss": metrics["v_loss"].mean()}
        stats |= {} if params.log_std is None else {"action_std": jnp.exp(params.log_std[:12]).mean()}
        return params, optimiser, stats | {"weight_norm": optax.tree.norm(params)}

    def _loss(
        self, old_log_std: Any, annealing: Any, imitation: Any, params: Params, batch: Experience
    ) -> tuple[jax.Array, Any]:
        def apply(network: Perceptron, weights: Weights, x: jax.Array) -> jax.Array:
            """Brax puts time first; robots first is how the data lie in memory and across devices."""
            by_robot = jnp.moveaxis(x, -2, 0)
            out = self._call(network, weights, by_robot.reshape(-1, x.shape[-1]))
            return jnp.moveaxis(out.reshape(*by_robot.shape[:-1], -1), 0, -2)

        def policy(_: None, weights: tuple[Weights, jax.Array], obs: dict) -> Any:
            return self.exploration.parameters(apply(self.actor, weights[0], obs["actor"]), weights[1], obs)

        def value(_: None, weights: Weights, obs: dict) -> jax.Array:
            return apply(self.critic, weights, obs["critic"])[..., 0]

        odds: Any = self.exploration.distribution
        parts = ppo_networks.PPONetworks(
            networks.FeedForwardNetwork(self.actor.init, policy),
            networks.FeedForwardNetwork(self.critic.init, value),
            odds,
        )
        behaviour = self.exploration.parameters(batch.output, old_log_std, batch.obs)
        extras = {
            "state_extras": {"truncation": batch.void.astype(float)},
            "policy_extras": {
                "raw_action": batch.action,
                "log_prob": odds.log_prob(behaviour, batch.action),
                "distribution_params": behaviour,
            },
        }
        data = types.Transition(batch.obs, batch.action, batch.reward, 1.0 - batch.fell, batch.last_obs, extras)
        discount, scale = self.settings.discount, self.settings.reward_scale
        if first := self.settings.first_discount:
            nearer = ((1 - discount) / (1 - first)) ** (1 - annealing) ** 2
            discount, scale = 1 - (1 - first) * nearer, scale * nearer  # so that values keep their size
        loss, metrics = losses.compute_ppo_loss(
            losses.PPONetworkParams((params.actor, params.log_std), params.critic),
            normalizer_params=None,
            data=data,
            rng=jax.random.PRNGKey(0),  # unused: a normal distribution's entropy needs no sample
            ppo_network=parts,
            entropy_cost=self.settings.entropy * annealing,
            discounting=discount,
            reward_scaling=scale,
            gae_lambda=self.settings.gae_lambda,
            clipping_epsilon=self.settings.clip,
            vf_coefficient=2.0,
        )
        if "teacher" in batch.obs:
            miss = self._call(self.actor, params.actor, batch.obs["actor"]) - batch.obs["teacher"]
            loss += imitation * jnp.mean(~batch.void[..., None] * batch.obs["teacher_weight"] * miss**2)
        return loss, metrics
