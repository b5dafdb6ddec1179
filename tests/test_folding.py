"""A folded network against the plain one, and PPO's objective against Brax's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qw_jax.control import mirror
from qw_jax.control.network import MLP
from qw_jax.learn import devices, objective
from qw_jax.learn.exploration import Gaussian
from qw_jax.learn.folding import Folding
from qw_jax.learn.ppo import PPO, Minibatch, Params
from qw_jax.learn.settings import PPOSettings

INPUTS = mirror.chain([mirror.FEET, mirror.VECTOR, mirror.Mirror(np.array([1, 0]), -np.ones(2, np.float32))])
ACTOR = MLP(INPUTS, (8, 6), mirror.chain([mirror.ROTATION, mirror.FEET]))
CRITIC = MLP(INPUTS, (8,), mirror.SCALAR)
STEPS, ROBOTS = 6, 5
RNG = np.random.default_rng(0)


def random_layers(folding):
    layers = jax.eval_shape(lambda: folding.init(jax.random.key(0), 1))
    return folding.fold(folding.unfold([RNG.normal(0, 0.3, x.shape).astype(np.float32) for x in layers]))


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("network", [ACTOR, CRITIC], ids=["actor", "critic"])
def test_a_folded_network_is_the_plain_one(network, symmetric):
    folding, x = Folding(network, symmetric), RNG.normal(size=(3, 5, 9)).astype(np.float32)
    layers = random_layers(folding)
    weights = folding.unfold(layers)
    np.testing.assert_allclose(folding.bind(layers)(folding.fold_inputs(x)), network.forward(weights, x), atol=1e-5)
    quick = jax.grad(lambda layers: folding.bind(layers)(folding.fold_inputs(x)).var())(layers)
    plain = folding.fold(jax.grad(lambda weights: network.forward(weights, x).var())(weights))
    for ours, theirs in zip([*quick, *folding.fold(weights)], [*plain, *layers], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.fixture(scope="module")
def problem():
    settings = PPOSettings(robots=ROBOTS, minibatches=1, entropy=0.1)
    ppo = PPO(None, ACTOR, CRITIC, settings, 1, devices.make_mesh(settings), Gaussian(7))
    params = Params(random_layers(ppo.foldings[0]), np.zeros(7, np.float32), random_layers(ppo.foldings[1]))

    def loss(params, seen, action, output, outcome):
        inputs = ppo.foldings[0].fold_inputs(seen[:-1]), ppo.foldings[1].fold_inputs(seen)
        return ppo._loss(np.full(7, -0.1), 1.0, 0.0, params, Minibatch(*inputs, {}, action, output, outcome))

    on_one_device = jax.vmap(jax.grad(loss, has_aux=True), None, None, devices.ROBOT_AXIS, axis_size=1)
    seen = RNG.normal(size=(STEPS + 1, ROBOTS, 9)).astype(np.float32)
    output = ACTOR.forward(ppo.foldings[0].unfold(params.actor), seen[:-1]) + RNG.normal(0, 0.1, (STEPS, ROBOTS, 7))
    action, reward = output + RNG.normal(size=output.shape), RNG.normal(size=(STEPS, ROBOTS))
    return ppo, params, jax.jit(on_one_device), seen, action, output, reward


def test_the_gradient_is_that_of_braxs_loss(problem):
    from brax.training import networks, types
    from brax.training.agents.ppo import losses
    from brax.training.agents.ppo.networks import PPONetworks

    ppo, params, gradient, seen, action, output, reward = problem
    fell = np.zeros((STEPS, ROBOTS), bool)
    fell[-1, 1] = True
    ours, stats = gradient(params, seen, action, output, objective.Outcome(reward, fell, np.ones_like(fell)))

    odds, old = ppo.exploration.distribution, (output, np.full(output.shape, np.exp(-0.1)))
    policy = networks.FeedForwardNetwork(None, lambda _, w, x: (ACTOR.forward(w[0], x), jnp.exp(w[1])))
    value = networks.FeedForwardNetwork(None, lambda _, w, x: CRITIC.forward(w, x)[..., 0])
    extras = {"raw_action": action, "log_prob": odds.log_prob(old, action), "distribution_params": old}
    extras = {"policy_extras": extras, "state_extras": {"truncation": 0.0 * fell}}
    data = types.Transition(seen[:-1], action, reward, 1.0 - fell, seen[1:], extras)
    whole, settings = ppo._unfolded(params), ppo.settings
    theirs, metrics = jax.grad(losses.compute_ppo_loss, has_aux=True)(
        losses.PPONetworkParams((whole.actor, whole.log_std), whole.critic),
        None,
        jax.tree.map(lambda x: x.swapaxes(0, 1), data),
        jax.random.key(0),
        PPONetworks(policy, value, odds),
        *(settings.entropy, settings.discount, settings.reward_scale, settings.gae_lambda, settings.clip),
        vf_coefficient=2.0,
    )
    theirs = ppo._folded(Params(*theirs.policy, theirs.value))
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4)
    np.testing.assert_allclose([stats["kl"], stats["value_loss"]], [metrics["kl_mean"], metrics["v_loss"]], rtol=1e-4)


def test_steps_after_a_fall_change_neither_gradient_nor_statistics(problem):
    _, params, gradient, seen, action, output, reward = problem
    fell, valid = np.zeros((STEPS, ROBOTS), bool), np.ones((STEPS, ROBOTS), bool)
    fell[2, 1], valid[3:, 1] = True, False
    outcome, wild_seen, wild_action = objective.Outcome(reward, fell, valid), seen.copy(), np.array(action)
    wild_seen[3:, 1], wild_action[3:, 1] = 100 * seen[3:, 1], 50
    calm, wild = (gradient(params, *given, output, outcome) for given in ((seen, action), (wild_seen, wild_action)))
    for a, b in zip(jax.tree.leaves(calm), jax.tree.leaves(wild), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-6)
