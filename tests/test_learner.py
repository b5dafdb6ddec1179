"""The learner's parts for choices, teachers and encoders, on toy tasks whose best answers are known."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.network import MLP, within
from qw_jax.control.settings import EncoderSettings
from qw_jax.learn import devices
from qw_jax.learn.exploration import Categorical, Gaussian
from qw_jax.learn.ppo import PPO
from qw_jax.learn.settings import PPOSettings
from qw_jax.recipes.multigait.encoder import Estimate, encoder_networks
from qw_jax.recipes.multigait.estimation import Estimation
from qw_jax.tasks.curriculum import Schedule
from qw_jax.tasks.settings import Curriculum
from qw_jax.transition import Transition

SETTINGS = PPOSettings(
    robots=64, horizon=8, epochs=2, minibatches=1, discount=0, symmetry=False, encoder_learning_rate=0.02
)
NETWORKS = encoder_networks(EncoderSettings(history=3, hidden=(16,), latent=2), mirror.flips(1), mirror.flips(1))


@dataclass
class Toy:
    """A stream of random numbers, the newest first."""

    extras: object
    pay: object
    episode_steps = event_steps = 10**6
    curriculum = Schedule({}, Curriculum(least_following=0))

    def reset(self, key, params):
        return key, jnp.zeros(3)

    def apply_events(self, state, key, steps, params):
        return state

    def observe(self, state):
        return {"actor": state[1], "critic": state[1]} | self.extras(state[1])

    def step(self, state, action, params):
        (key, draw), past = jax.random.split(state[0]), state[1]
        after, zero = (key, jnp.append(jax.random.normal(draw), past[:2])), jnp.zeros(())
        return Transition(after, self.pay(past, action), zero > 0, zero > 0, {"tracking": zero})


def trained(task, inputs, exploration, estimation=None, imitation=None):
    actor = MLP(mirror.flips(*[1] * inputs), (16,), mirror.flips(1, 1, 1))
    critic = MLP(mirror.flips(1, 1, 1), (8,), mirror.SCALAR)
    ppo = PPO(task, actor, critic, SETTINGS, 300, devices.make_mesh(SETTINGS), exploration, estimation, imitation)
    state, stats = jax.jit(lambda: jax.lax.scan(lambda now, _: ppo.iterate(now), ppo.start(0), length=100))()
    return lambda x: np.asarray(actor.forward(state.params.actor, x)), state, stats


def test_a_chooser_learns_the_best_of_what_its_prior_allows():
    prior, seen = np.array([0, 0, -90.0]), np.random.default_rng(0).normal(size=(500, 3))
    task = Toy(lambda past: {"prior": prior}, lambda past, choice: choice @ jnp.array([past[0], -past[0], 9]))
    actor, *_ = trained(task, 3, Categorical(3, lambda output, obs: obs["prior"] + 8 * jnp.tanh(output / 8)))
    assert ((actor(seen) + prior).argmax(axis=1) == (seen[:, 0] < 0)).mean() > 0.95


def test_a_student_copies_its_teacher_and_an_encoder_finds_the_velocity_in_its_window():
    def extras(past):
        window = jnp.stack([past, jnp.zeros(3)], axis=1).ravel()
        return {
            "teacher": past[::-1],
            "window": window,
            "command": jnp.zeros(3),
            "velocity": (past - past[1]) / 4,
        }

    def distance(action, obs):
        return ((action - obs["teacher"]) ** 2).mean(axis=-1)

    task = Toy(extras, lambda past, action: jnp.zeros(()))
    actor, state, _ = trained(task, 3 + 7, Gaussian(3), Estimation(NETWORKS, 3, SETTINGS), distance)
    past = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)
    obs = jax.vmap(task.observe)((None, past))
    output = NETWORKS["encoder"].forward(within(state.encoder.weights, "encoder"), obs["window"])
    estimate = Estimate.of(output, NETWORKS)
    assert np.abs(estimate.velocity - obs["velocity"]).mean() < 0.03
    seen = Estimation(NETWORKS, 3, SETTINGS).perceiver(state.encoder.weights)(obs)["actor"]
    assert np.abs(actor(seen) - past[:, ::-1]).mean() < 0.25
