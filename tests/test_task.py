from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from qw_jax.compiling import compiler_options
from qw_jax.control.policy import Policy
from qw_jax.learn.exploration import Gaussian
from qw_jax.learn.folding import Folding
from qw_jax.learn.rollout import Agent, reset_envs, roll_out
from qw_jax.physics.state import Body, Substeps
from qw_jax.recipes.assemble import make_controller, make_task
from qw_jax.recipes.catalogue import named_recipe
from qw_jax.recipes.multigait.height_scan import relief_m, sensed_heights
from qw_jax.robots.robot import load_robot
from qw_jax.robots.signals import Sensors
from qw_jax.runs import config
from qw_jax.tasks import following, sensing
from qw_jax.tasks.curriculum import Schedule
from qw_jax.tasks.settings import Curriculum, Hardware
from qw_jax.transition import Transition

QUIET, AIBO = named_recipe("quiet"), load_robot("aibo")
KEYS = jax.random.split(jax.random.PRNGKey(0), 2000)


def ideal_servos(body, drive, world):
    """A physics step, quick to compile, in which the joints reach their targets and nothing else moves."""
    shapes = [(4, 12)] * 2 + [(4, 4)] * 4 + [(4, 4, 3)] * 2
    return body._replace(qpos=body.qpos.at[7:].set(drive.target)), Substeps._make(map(jnp.zeros, shapes))


def test_the_policy_sees_the_papers_55_numbers_and_the_command():
    env = make_task(QUIET, AIBO)
    assert (env.controller.actor.inputs.size, env.controller.actor.outputs.size) == (55 + 3 + 2, 24)
    assert (env.dt_s, env.dt_s / QUIET.task.substeps) == (1 / 100, 1 / 400)


def test_gains_follow_the_papers_sigmoid_law():
    controller, x = make_controller(QUIET, AIBO), np.linspace(-4, 4, 12)
    _, drive = controller.actuate(controller.init(), jnp.concatenate([jnp.zeros(12), x]))
    np.testing.assert_allclose(drive.kp, 3 + 4 / (1 + np.exp(-x)), rtol=1e-6)
    np.testing.assert_allclose(drive.kd, 0.03 + 0.02 / (1 + np.exp(-x)), rtol=1e-6)


def test_the_second_phase_starts_at_the_threshold_and_never_ends():
    curriculum = Schedule(QUIET.rewards, replace(QUIET.curriculum, least_following=0))
    progress, weights = curriculum.init(), []
    for tracking in [1.45] * 200 + [1.6] * 50 + [0.5] * 50:
        progress = curriculum.update(progress, {"tracking": tracking})
        weights.append(curriculum.params(progress).weights)
    assert len(weights[0]) == 15  # the paper's fourteen, and our nudge, which ends
    ratios = {name: round(float(weights[-1][name] / weights[199][name]), 3) for name in weights[0]}
    assert sorted(ratios.values()) == [0] + [1] * 11 + [2, 2, 5]


def test_quietness_waits_for_every_kind_of_command_and_gives_way_when_one_is_lost():
    schedule = Schedule({}, Curriculum(rewards={"tilt": -1}, threshold=1, ramp_iterations=100, least_following=0.7))
    commands = np.array([[0.5, 0, 0], [-0.5, 0, 0], [0, -0.3, 0], [0, 0, 1]])

    def after(progress, velocities):
        steps = jax.vmap(following.asked_and_made)(commands, velocities)
        stats = jax.tree.map(jnp.mean, steps) | {"tracking": 1.4}
        return jax.lax.fori_loop(0, 300, lambda _, now: schedule.update(now, stats), progress)

    assert after(schedule.init(), 0 * commands).blend == 0  # standing passes the threshold on tracking
    quiet = after(schedule.init(), 0.8 * commands)
    assert quiet.blend == 1 and after(quiet, np.maximum(commands, [0, -1, -1])).blend == 0


def test_an_encoders_offset_shows_in_the_reading_and_misleads_the_servo():
    exact = Hardware(latency_ms=(0, 0), encoder_offset_rad=0.05, joint_pos_noise=0)
    env = make_task(replace(QUIET, hardware=exact, randomisation=replace(QUIET.randomisation, calm_share=0)), AIBO)
    env.__dict__["_physics"] = ideal_servos
    after = jax.jit(lambda: env.step(env.reset(KEYS[0]), jnp.zeros(24)).state)()
    np.testing.assert_allclose(after.sensed.joint_pos, AIBO.anatomy.default_pose, atol=1e-6)
    assert 0.03 < np.abs(after.body.qpos[7:] - AIBO.anatomy.default_pose).max() <= 0.05


def test_the_height_map_is_read_at_every_step():
    recipe = named_recipe("trot")
    env = make_task(replace(recipe, task=replace(recipe.task, blind_share=0)), load_robot("a1"))
    env.__dict__["_physics"] = lambda body, *rest: ideal_servos(body._replace(qpos=body.qpos.at[0].add(1)), *rest)

    def reliefs(key):
        state = env.reset(key)
        after = env.step(state, jnp.zeros(12)).state
        return state.carry["relief_m"], after.carry["relief_m"], relief_m(sensed_heights(after))

    before, after, true = jax.jit(jax.vmap(reliefs))(KEYS[:40])
    assert (before != after).any()
    np.testing.assert_allclose(after, true, atol=1e-6)


def test_randomisation_spans_the_papers_ranges():
    env = make_task(replace(QUIET, randomisation=replace(QUIET.randomisation, calm_share=0)), AIBO)
    worlds = jax.jit(jax.vmap(env.reset))(KEYS).world
    drawn = [worlds.payload_kg, worlds.friction, worlds.terrain.bumps_m]
    drawn += [np.linalg.norm(worlds.force_n, axis=1), np.linalg.norm(worlds.torque_nm, axis=1)]
    for values, (low, high) in zip(drawn, [(-0.4, 0.4), (0.4, 0.7), (0.002, 0.01), (0, 0.4), (0, 0.1)], strict=True):
        np.testing.assert_allclose([min(values), max(values)], [low, high], atol=(high - low) / 100)


def test_noise_and_chatter_have_their_widths():
    clean, hardware = make_controller(QUIET, AIBO).resting_sensors(), Hardware(chatter=0.2)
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
    env = make_task(replace(QUIET, task=replace(QUIET.task, episode_s=0.4)), AIBO)

    def rollout(robots):
        twitch = Agent(
            lambda obs: obs, lambda state, obs: state, Gaussian(24).noise, lambda obs, noise: (0 * noise, 0.1 * noise)
        )
        return roll_out(env, twitch, None, robots, 24)

    return jax.jit(lambda: reset_envs(env, KEYS[0], 16, None))(), jax.jit(rollout, compiler_options=compiler_options())


def test_a_nan_robot_is_masked_counted_and_reset(gather):
    robots, rollout = gather
    body = robots.state.body
    poisoned = robots._replace(state=robots.state._replace(body=body._replace(qvel=body.qvel.at[3, 8].set(np.nan))))
    (after, experience, means), (_, healthy, _) = rollout(poisoned), rollout(robots)
    assert means["nan_resets"] == pytest.approx(1 / (16 * 24))
    assert not experience.outcome.valid[:, 3].any() and experience.outcome.valid[:, 4:].all()
    assert all(np.isfinite(x).all() for x in jax.tree.leaves((after, experience, means)))
    np.testing.assert_array_equal(experience.outcome.reward[:, 4:], healthy.outcome.reward[:, 4:])


def test_a_reset_draws_a_new_world_and_a_time_out_is_no_fall(gather):
    robots, rollout = gather
    after, experience, _ = rollout(robots)
    ended = robots.steps_left <= 24
    assert 0 < ended.sum() < 16 and not experience.outcome.fell.any()
    np.testing.assert_array_equal(after.state.world.friction != robots.state.world.friction, ended)


@pytest.mark.parametrize("horizon", [8, 200])
def test_balls_come_as_often_with_any_horizon(horizon):
    recipe = named_recipe("trot")
    only_balls = replace(recipe.courses, flat_share=0, rough_m=0, slope_deg=0, step_m=0, depth_m=0)
    still = replace(recipe.randomisation, push_m_s=0)
    env = make_task(replace(recipe, courses=only_balls, randomisation=still), load_robot("a1"))

    class Counting:
        """A task whose reward is the number of balls that have hit."""

        episode_steps, event_steps, observe = 10**6, env.event_steps, staticmethod(lambda episode: {})

        def reset(self, key, params):
            return env.reset(key), 0.0

        def apply_events(self, episode, key, steps, params):
            return episode[0], episode[1] + env.apply_events(episode[0], key, steps).body.qvel.any()

        def step(self, state, action, params):
            return Transition(state, 0.0, jnp.array(False), jnp.array(False), {})

    idle, task = (
        Agent(lambda obs: obs, lambda state, obs: state, Gaussian(1).noise, lambda obs, noise: (noise, noise)),
        Counting(),
    )
    robots = jax.jit(lambda: reset_envs(task, KEYS[0], 2000, None))()
    robots = robots._replace(steps_left=robots.steps_left * 0 + 10**6)
    hits = jax.jit(lambda: roll_out(task, idle, None, robots, horizon)[0].state[1])()
    assert hits.mean() / (horizon * env.dt_s) == pytest.approx(1 / 1.6, rel=0.15)


@pytest.mark.parametrize("name", ["quiet", "whisper", "velocity"])
def test_a_symmetric_policy_answers_a_mirrored_robot_with_mirrored_targets(name):
    recipe = config.changed(
        named_recipe(name), {"controller.gait": False, "controller.impatience": False, "controller.history": 1}
    )
    controller = make_controller(recipe, robot := load_robot(recipe.robot))
    policy = Policy(controller)
    folding = Folding(controller.actor, symmetric=True)
    weights = folding.unfold(folding.init(KEYS[1], output_gain=1))  # its free bias starts at zero
    rng, across = np.random.default_rng(0), np.arange(12).reshape(4, 3)[[1, 0, 3, 2]].ravel()
    carries, signs = [controller.init()] * 2, robot.anatomy.mirror_signs
    for _ in range(3):
        q, speed, down, gyro, contact = (
            np.asarray(x) + rng.normal(0, 0.1, len(x)) for x in controller.resting_sensors()
        )
        mirrored = Sensors(
            signs * q[across], signs * speed[across], down * [1, -1, 1], gyro * [-1, 1, -1], contact[[1, 0, 3, 2]]
        )
        sensors = Sensors(q, speed, down, gyro, contact)
        carries[0], one = policy.step(weights, carries[0], sensors._asdict() | {"command": np.array([0.1, 0.02, 0.3])})
        inputs = mirrored._asdict() | {"command": np.array([0.1, -0.02, -0.3])}
        carries[1], other = policy.step(weights, carries[1], inputs)
        np.testing.assert_allclose(other["target"], signs * one["target"][across], atol=1e-5)
        np.testing.assert_allclose(other["kp"], one["kp"][across], atol=1e-5)
        assert np.abs(one["target"] - robot.anatomy.default_pose).max() > 1e-3
