"""`qw_jax.make_env` under Brax's own wrappers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qw_jax
from qw_jax.compiling import compiler_options
from qw_jax.errors import InputError
from qw_jax.imports import Env


def test_it_scans_under_braxs_wrappers_and_changes_its_commands():
    from brax.envs.wrappers import training

    env = qw_jax.make_env("velocity", commands={"every_s": 0.1})
    assert isinstance(env, Env) and env.action_size == 12
    wrapped = training.EvalWrapper(training.wrap(env, episode_length=20))

    def roll_out(keys):
        def step(state, _):
            state = wrapped.step(state, jnp.zeros((len(keys), env.action_size)))
            return state, state

        return jax.lax.scan(step, wrapped.reset(keys), length=30)[1]

    states = jax.jit(roll_out, compiler_options=compiler_options())(jax.random.split(jax.random.PRNGKey(0), 8))
    assert {name: x.shape[-1] for name, x in states.obs.items()} == env.observation_size
    assert set(env.observation_size) == {"state", "privileged_state"}
    np.testing.assert_array_equal(np.flatnonzero(states.done.any(axis=1)), [19])  # it stands until the time-out
    terms = sum(value for name, value in states.metrics.items() if name.startswith("reward/"))
    np.testing.assert_allclose(states.reward, np.maximum(terms, 0) * env.dt, atol=1e-6)
    changed = np.diff(states.pipeline_state.command[:19], axis=0).any(axis=(1, 2))
    assert list(np.flatnonzero(changed) + 2) == [5, 10, 15]


def test_it_scans_bare_with_a_typed_key():
    env = qw_jax.make_env("trot")
    state = jax.eval_shape(env.reset, jax.random.key(0))
    after = jax.eval_shape(lambda s: jax.lax.scan(lambda s, a: (env.step(s, a), None), s, jnp.zeros((2, 12)))[0], state)
    assert jax.tree.structure(after) == jax.tree.structure(state)


def test_a_selectors_recipe_is_refused():
    with pytest.raises(InputError, match="walk, trot, gallop"):
        qw_jax.make_env("multigait")
