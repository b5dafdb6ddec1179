from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from qw_jax.control.signals import Sensors
from qw_jax.learn.exploration import Noisy
from qw_jax.learn.rollout import Agent, roll_out, start_robots
from qw_jax.recipes import config
from qw_jax.recipes.assemble import make_controller, make_env
from qw_jax.recipes.catalogue import named_recipe
from qw_jax.sim.engines import compiler_options
from qw_jax.sim.physics import Body
from qw_jax.sim.robot import load_robot
from qw_jax.tasks import randomisation, sensing
from qw_jax.tasks.curriculum import Schedule
from qw_jax.tasks.settings import Hardware

QUIET, AIBO = named_recipe("quiet"), load_robot("aibo")
KEYS = jax.random.split(jax.random.PRNGKey(0), 2000)


def test_the_policy_sees_the_papers_55_numbers_and_the_command():
    env = make_env(QUIET, AIBO)
    assert (env.observation_size["actor"], env.action_size) == (55 + 3 + 2, 24)
    assert (env.dt_s, env.dt_s / QUIET.task.substeps) == (1 / 100, 1 / 400)


def test_gains_follow_the_papers_sigmoid_law():
    controller, x = make_controller(QUIET, AIBO), np.linspace(-4, 4, 12)
    _, drive = controller.actuate(controller.start(), jnp.concatenate([jnp.zeros(12), x]))
    np.testing.assert_allclose(drive.kp, 3 + 4 / (1 + np.exp(-x)), rtol=1e-6)
    np.testing.assert_allclose(drive.kd, 0.03 + 0.02 / (1 + np.exp(-x)), rtol=1e-6)


def test_the_second_phase_starts_at_the_threshold_and_never_ends():
    curriculum = Schedule(QUIET.rewards, QUIET.curriculum)
    progress, weights = curriculum.start(), []
    for tracking in [1.45] * 200 + [1.6] * 50 + [0.5] * 50:
        progress = curriculum.update(progress, {"tracking": tracking})
        weights.append(curriculum.settings(progress).weights)
    assert len(weights[0]) == 14
    ratios = {name: round(float(weights[-1][name] / weights[199][name]), 3) for name in weights[0]}
    assert sorted(ratios.values()) == [1] * 11 + [2, 2, 5]


def test_randomisation_spans_the_papers_ranges():
    worlds = jax.vmap(lambda key: randomisation.draw_world(key, QUIET.randomisation, QUIET.hardware))(KEYS)
    drawn = [worlds.payload_kg, worlds.friction, worlds.terrain.bumps_m]
    drawn += [np.linalg.norm(worlds.force_n, axis=1), np.linalg.norm(worlds.torque_nm, axis=1)]
    for values, (low, high) in zip(drawn, [(-0.4, 0.4), (0.4, 0.7), (0.002, 0.01), (0, 0.4), (0, 0.1)], strict=True):
        np.testing.assert_allclose([min(values), max(values)], [low, high], atol=(high - low) / 100)


def test_noise_and_chatter_have_their_widths():
    clean, hardware = make_controller(QUIET, AIBO).at_rest(), Hardware(chatter=0.2)
    noisy = jax.vmap(lambda key: sensing.corrupted(key, clean, hardware, 1.0))(KEYS)
    widths = [np.abs(a - b).max() for a, b in zip(noisy[:3], clean, strict=False)]
    np.testing.assert_allclose(widths, [0.01, 1.5, 0.05], rtol=0.01)
    assert noisy.contact.mean() == pytest.approx(0.8, abs=0.02)


def test_latency_reads_a_ramp_that_much_earlier():
    kept = sensing.readings_to_keep(Hardware(latency_ms=(0, 25)), 0.01)
    recent = Sensors(*[jnp.zeros((kept, 1))] * 5)
    for now in range(10):
        recent = sensing.remember(recent, Sensors(*[jnp.array([float(now)])] * 4, jnp.array([float(now > 6)])))
    assert sensing.delayed(recent, 2.25).joint_pos == pytest.approx(6.75)
    assert [float(sensing.delayed(recent, steps).contact[0]) for steps in (2.25, 2.75)] == [1, 0]


def test_gravity_is_scipys():
    turn = Rotation.random(rng=0)
    body = Body(jnp.zeros(19).at[3:7].set(turn.as_quat(scalar_first=True)), jnp.zeros(18), jnp.zeros(18))
    np.testing.assert_allclose(
        sensing.true_sensors(body, jnp.zeros(4)).gravity, turn.inv().apply([0, 0, -1]), atol=1e-6
    )


@pytest.fixture(scope="module")
def gather():
    env = make_env(replace(QUIET, task=replace(QUIET.task, episode_s=0.4)), AIBO)

    def rollout(robots):
        twitch = Agent(lambda obs: obs, Noisy(24).noise, lambda obs, noise: (0 * noise, 0.1 * noise))
        return roll_out(env, twitch, None, robots, 24)

    return jax.jit(lambda: start_robots(env, KEYS[0], 16, None))(), jax.jit(
        rollout, compiler_options=compiler_options()
    )


def test_a_nan_robot_is_masked_counted_and_reset(gather):
    robots, rollout = gather
    body = robots.episode.body
    poisoned = robots._replace(episode=robots.episode._replace(body=body._replace(qvel=body.qvel.at[3, 8].set(np.nan))))
    (after, experience, sums), (_, healthy, _) = rollout(poisoned), rollout(robots)
    assert list(sums["nan_resets"]) == [0, 0, 0, 1] + [0] * 12
    assert experience.void[3].all() and not experience.void[4:].any()
    assert all(np.isfinite(x).all() for x in jax.tree.leaves((after, experience, sums)))
    np.testing.assert_array_equal(experience.reward[4:], healthy.reward[4:])


def test_a_reset_draws_a_new_world_and_a_time_out_is_no_fall(gather):
    robots, rollout = gather
    after, experience, _ = rollout(robots)
    ended = robots.steps_left <= 24
    assert 0 < ended.sum() < 16 and not experience.fell.any()
    np.testing.assert_array_equal(after.episode.world.friction != robots.episode.world.friction, ended)


@pytest.mark.parametrize("name", ["quiet", "whisper", "velocity"])
def test_a_symmetric_policy_answers_a_mirrored_robot_with_mirrored_targets(name):
    recipe = config.changed(
        named_recipe(name), {"controller.gait": False, "controller.impatience": False, "controller.history": 1}
    )
    controller = make_controller(recipe, robot := load_robot(recipe.robot))
    weights = controller.actor.symmetric(controller.actor.init(KEYS[1]))  # its free bias starts at zero
    rng, across = np.random.default_rng(0), np.arange(12).reshape(4, 3)[[1, 0, 3, 2]].ravel()
    carries, signs = [controller.start()] * 2, robot.anatomy.mirror_signs
    for _ in range(3):
        q, speed, down, gyro, contact = (np.asarray(x) + rng.normal(0, 0.1, len(x)) for x in controller.at_rest())
        mirrored = Sensors(
            signs * q[across], signs * speed[across], down * [1, -1, 1], gyro * [-1, 1, -1], contact[[1, 0, 3, 2]]
        )
        carries[0], one = controller.step(
            weights, carries[0], Sensors(q, speed, down, gyro, contact), np.array([0.1, 0.02, 0.3])
        )
        carries[1], other = controller.step(weights, carries[1], mirrored, np.array([0.1, -0.02, -0.3]))
        np.testing.assert_allclose(other.target, signs * one.target[across], atol=1e-5)
        np.testing.assert_allclose(other.kp, one.kp[across], atol=1e-5)
        assert np.abs(one.target - robot.anatomy.default_pose).max() > 1e-3


def test_the_quick_call_of_a_symmetric_network_is_the_plain_one():
    actor = make_controller(QUIET, AIBO).actor
    weights = actor.symmetric(
        jax.tree.map(lambda x: x + 0.05 * jax.random.normal(KEYS[2], x.shape), actor.init(KEYS[1]))
    )
    x = jax.random.normal(KEYS[3], (5, 60))
    np.testing.assert_allclose(actor.call_symmetric(weights, x), actor(weights, x), atol=1e-5)
    quick, plain = (
        actor.symmetric(jax.grad(lambda w, f=f: f(w, x).var())(weights)) for f in (actor.call_symmetric, actor)
    )
    for name in weights:
        np.testing.assert_allclose(quick[name], plain[name], atol=1e-5)
