"""Multi-gait ONNX files with untrained networks and a made-up survey, so that the right choice is known."""

import jax
import numpy as np
import pytest
import scipy.special
import scipy.stats

from qw_jax import runtime
from qw_jax.control.network import prefixed
from qw_jax.errors import InputError
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.learn.exploration import Categorical
from qw_jax.recipes.assemble import make_controller
from qw_jax.recipes.multigait import variants
from qw_jax.recipes.multigait.experts import Teachers
from qw_jax.recipes.multigait.recipes import EG, MULTIGAIT, gait_stage
from qw_jax.recipes.multigait.selector import Selector, Survey
from qw_jax.recipes.plans import plan
from qw_jax.recipes.policies import open_policy
from qw_jax.robots.robot import load_robot
from qw_jax.runs import config
from qw_jax.runs.exporting import policy_bytes
from qw_jax.runs.stages import Trained
from qw_jax.runs.starting import trained_actor

SMALL = {"hidden": [8], "encoder": {"history": 6, "hidden": [8], "latent": 2}}
RECIPE = config.changed(
    MULTIGAIT,
    {
        "commands.vx": [0, 3],
        "controller.trim_s": 0,  # an untrained estimate of the speed would move the command
        "controller": SMALL | {"selector": {"hidden": [8], "frequencies": 3, "speeds": 6, "table": True}},
        "controller.selector.lifts": [1.0],
    },
)
GAP = np.where(np.arange(63) // 3 == 15, -0.1, 0)
# By speed, from 0.5 to 3 m/s. The slow gallop is always cheapest, but is feasible only from 2 m/s.
CHEAPEST = [("walk", 0.8), ("trot", 1.8), ("trot", 2.4), ("gallop", 2.0), ("gallop", 2.0), ("gallop", 2.0)]


def random_like(shapes, rng):
    return jax.tree.map(lambda x: rng.normal(0, 0.1, x.shape).astype(np.float32), shapes)


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    robot, rng, key = load_robot("a1"), np.random.default_rng(0), jax.random.PRNGKey(0)
    controller = make_controller(RECIPE, robot)
    selector = Selector(controller)
    cost, feasible = np.ones((6, 9)), np.ones((6, 9), bool)
    cost[0, 0], cost[1, 4], cost[1:3, 5], cost[:, 6], feasible[:3, 6] = 0.4, 0.4, 0.6, 0.1, False
    rough = np.tile(np.eye(9)[5], (6, 1))  # the fast trot is best among obstacles
    gait = jax.eval_shape(lambda: controller.random_weights(key))
    shapes = dict.fromkeys(RECIPE.controller.gaits, gait) | {
        "selector": jax.eval_shape(selector.network.random_weights, key)
    }
    weights, file = random_like(prefixed(shapes), rng), tmp_path_factory.mktemp("selector") / "policy.onnx"
    weights["selector/bias_1"][[2, 6]] = 20, 1e4  # a network that longs for a dear choice and an infeasible one
    log_std = {name: [float(i)] * 12 for i, name in enumerate(RECIPE.controller.gaits)}
    survey = Survey(cost, -3 * cost, rough, np.zeros((6, 9)), feasible)
    file.write_bytes(policy_bytes(RECIPE, robot, Trained(Selector(controller, survey), weights, log_std), 0))
    return open_policy(file)


def opened(content, tmp_path):
    (file := tmp_path / "variant.onnx").write_bytes(content)
    return runtime.Controller(file)


def drive(controller, speeds, **inputs):
    controller.reset()
    rest = {"joint_pos": controller.default_pose, "joint_vel": np.zeros(12), "gravity": [0, 0, -1], "gyro": np.zeros(3)}
    steps = [controller.step(**rest, command=[speed, 0, 0], **inputs) for speed in speeds]
    assert controller.fault is None
    return {name: np.array([step[name] for step in steps]) for name in steps[0]}


def last_choice(controller, speed, **inputs):
    seen = drive(controller, [speed] * 80, **inputs)
    return controller.metadata["gait_names"][seen["gait"][-1].argmax()], pytest.approx(seen["stride_hz"][-1, 0])


def test_over_a_table_the_selector_takes_the_best_feasible_choice_five_times_a_second(policy):
    assert [last_choice(policy.controller, speed) for speed in np.arange(1, 7) / 2] == CHEAPEST
    seen = drive(policy.controller, np.linspace(0, 3, 300))
    changes = np.flatnonzero(np.diff(seen["stride_hz"][:, 0])) + 1
    assert len(changes) >= 3 and not (changes % 10).any() and set(seen["gait"].ravel()) == {0, 1}
    assert {"gait": "gallop", "frequency_hz": 2.0, "speeds_m_s": [2, 3]} in policy.controller.metadata["feasible"]


def test_without_a_table_the_network_takes_what_it_likes_of_what_is_feasible(policy, tmp_path):
    (file := tmp_path / "alone.onnx").write_bytes(variants.variant(policy, table=False))
    alone = open_policy(file)
    assert [last_choice(alone.controller, speed) for speed in (0.5, 1.5, 2)] == [("walk", 1.6)] * 2 + [("gallop", 2.0)]
    assert last_choice(opened(variants.zeroed(alone), tmp_path), 0.5) == ("gallop", 3.2)  # all tie


def test_the_state_machine_has_only_the_six_single_gaits(policy, tmp_path):
    machine = opened(variants.state_machine(policy), tmp_path)
    assert [last_choice(machine, speed) for speed in (0.5, 1, 2)] == [("walk", 0.8), ("trot", 2.4), ("gallop", 2.0)]
    with pytest.raises(InputError, match="surveyed at 3"):
        variants.state_machine(policy, 4)


def test_the_table_changes_gait_for_an_obstacle_and_the_state_machine_does_not(policy, tmp_path):
    table = opened(variants.table(policy), tmp_path)
    assert [last_choice(table, 0.5), last_choice(table, 0.5, heights=GAP)] == [("walk", 0.8), ("trot", 2.4)]
    assert last_choice(opened(variants.state_machine(policy), tmp_path), 0.5, heights=GAP) == ("walk", 0.8)


@pytest.fixture(scope="module")
def lifting(policy, tmp_path_factory):
    """Its network likes the fast walk and the middle lift. Among obstacles, the lowest lift earned most."""
    survey = Survey.from_data(policy.controller.metadata)
    survey = Survey._make([*(np.repeat(table, 3, axis=1) for table in survey.tables), None])
    survey.rough_reward[:, ::3] += 0.1
    weights, rng = stored_weights(policy.file), np.random.default_rng(1)
    kernel = weights["selector/kernel_0"]
    weights["selector/kernel_0"] = rng.normal(0, 0.1, (len(kernel) + 2, 8)).astype(np.float32)
    weights["selector/kernel_1"], weights["selector/bias_1"] = np.zeros((8, 11), np.float32), np.zeros(11, np.float32)
    weights["selector/bias_1"][[2, 9]] = 5
    file = tmp_path_factory.mktemp("lifting") / "policy.onnx"
    file.write_bytes(variants.variant(policy, None, survey, weights, table=False, lifts=(0.0, 0.4, 1.0)))
    return open_policy(file)


def test_the_gait_is_told_the_chosen_share_of_the_relief(lifting, tmp_path):
    walk, speeds = opened(variants.single_gait(lifting, "walk"), tmp_path), [0.4] * 60
    seen = drive(lifting.controller, speeds, heights=GAP)
    np.testing.assert_allclose(seen["lift"], 0.4)
    told, whole = (drive(walk, speeds, frequency=[1.6], heights=share * GAP)["target"] for share in (0.4, 1))
    np.testing.assert_allclose(seen["target"], told, atol=1e-5)
    assert np.abs(seen["target"] - whole).max() > 1e-4
    assert len(lifting.controller.metadata["feasible"]) == 9


@pytest.mark.parametrize(("make", "choice"), [(variants.table, ("trot", 2.4)), (variants.state_machine, ("walk", 0.8))])
def test_the_baselines_take_the_lift_that_earned_most(lifting, tmp_path, make, choice):
    baseline = opened(make(lifting), tmp_path)
    assert last_choice(baseline, 0.5, heights=GAP) == choice
    assert drive(baseline, [0.5] * 80, heights=GAP)["lift"][-1] == 0


def test_blending_fades_from_gait_to_gait(policy, tmp_path):
    mix = drive(opened(variants.blended(policy, 0.4), tmp_path), [0.5] * 50 + [1.5] * 70)["gait"]
    np.testing.assert_allclose(mix.sum(axis=1), 1, atol=1e-6)
    assert np.abs(np.diff(mix, axis=0)).max() == pytest.approx(1 / 20, abs=1e-5) and list(mix[-1]) == [0, 1, 0]


def timed(policy, tmp_path, beat, miss_m_s=0.0):
    survey = Survey.from_data(policy.controller.metadata)
    survey = survey._replace(miss_m_s=survey.miss_m_s + miss_m_s, hand_over=np.full((3, 3), beat))
    return opened(variants.variant(policy, survey=survey), tmp_path)


def test_a_new_gait_waits_for_its_beat_unless_the_old_one_cannot_keep_up(policy, tmp_path):
    def steps_of_walk(controller):
        return drive(controller, [0.5] * 70 + [1.0] * 80)["gait"][:, 0].sum()

    at_once, beat = steps_of_walk(policy.controller), 0.7
    assert at_once < 90 and steps_of_walk(timed(policy, tmp_path, beat, miss_m_s=0.3)) == at_once
    assert steps_of_walk(timed(policy, tmp_path, beat)) == pytest.approx((1 + beat) / 0.8 * 50, abs=1.5)  # at 0.8 Hz
    machine = opened(variants.state_machine(open_policy(tmp_path / "variant.onnx"), 3), tmp_path)
    assert steps_of_walk(machine) == pytest.approx((1 + beat) / 0.8 * 50, abs=1.5)


def test_a_single_gait_acts_as_it_does_under_the_selector(policy, tmp_path):
    walk, speeds = opened(variants.single_gait(policy, "walk"), tmp_path), [0.4] * 60
    step = np.where(np.array(walk.metadata["height_grid"])[:, 0] > 0.5, 0.004, 0)  # too low to change the choice
    alone, together = drive(walk, speeds, frequency=[0.8], heights=step), drive(policy.controller, speeds, heights=step)
    for name in alone.keys() - {"gait"}:
        np.testing.assert_allclose(alone[name], together[name], atol=1e-5)
    assert np.abs(alone["target"] - drive(walk, speeds, frequency=[0.8])["target"]).max() > 2e-5
    np.testing.assert_allclose(
        alone["target"], drive(walk, speeds, frequency=[0.8], heights=step - 2)["target"], atol=1e-5
    )
    assert [drive(walk, [0.1], frequency=[hz])["stride_hz"][0, 0] for hz in (0, 0.1, 9)] == pytest.approx(
        [1.6, 0.8, 1.6]
    )


def test_a_new_gait_starts_from_the_most_alike(policy):
    bound = config.changed(RECIPE, {"controller.gaits.bound": {"offsets": [0, 0, 0.5, 0.5], "swing_share": 0.7}})
    weights, log_std = trained_actor(policy, gait_stage(bound, "bound"))
    np.testing.assert_array_equal(weights["encoder/kernel_0"], stored_weights(policy.file)["gallop/encoder/kernel_0"])
    assert log_std[0] == 2


def test_choices_are_drawn_and_scored_as_scipy_would():
    choice, logits = (
        Categorical(4, lambda output, obs: output + obs["prior"]),
        np.array([[0.3, -1, 2, 0.5], [1, 0, 0, -2]]),
    )
    new, old = choice.parameters(logits, None, {"prior": np.array([0, 0, -90, 1.0])})
    odds = scipy.special.softmax(logits + np.array([0, 0, -90, 1]), axis=1)
    np.testing.assert_allclose(choice.sample(new, choice.noise(jax.random.key(0), 20000)).mean(0), odds[0], atol=0.01)
    assert choice.entropy(new, None) == pytest.approx(scipy.stats.entropy(odds[0]), rel=1e-5)
    divergence = choice.create_dist(new).kl_divergence(choice.create_dist(old))
    assert divergence == pytest.approx(scipy.stats.entropy(odds[1], odds[0]), rel=1e-5)


def test_steady_noise_keeps_a_choice_through_a_rollout_at_the_same_odds():
    choice, logits = Categorical(3, lambda output, obs: output, steady=True), np.log([0.2, 0.3, 0.5])
    drawn = choice.sample(logits, jax.vmap(lambda key: choice.noise(key, 4))(jax.random.split(jax.random.key(0), 9000)))
    assert (drawn == drawn[:, :1]).all()
    np.testing.assert_allclose(drawn.mean(axis=(0, 1)), [0.2, 0.3, 0.5], atol=0.02)


def test_a_student_is_advised_by_the_expert_whose_speed_it_is_asked_for():
    recipe, key = config.changed(EG, {"controller.hidden": [8], "ppo.robots": 8}), jax.random.PRNGKey(0)
    controller = make_controller(recipe, robot := load_robot("a1"))
    blank = jax.tree.map(np.zeros_like, controller.random_weights(key))
    experts = [blank | {"bias_1": np.full(12, i, np.float32)} for i in range(3)]
    env = plan(recipe).learner(robot).task
    assert isinstance(env.terms[-1], Teachers)
    env.terms[-1].experts = experts
    state, observe = jax.jit(env.reset)(key), jax.jit(env.observe)

    def advice(speed):
        command = np.array([speed, 0, 0], np.float32)
        given = observe(state._replace(command=command, carry=state.carry | {"command": command}))
        return float(given["teacher"][0]), float(given["teacher_weight"][0])

    assert [advice(speed) for speed in (0.375, 0.9, 1.5)] == [(0, 1), (1, 1), (2, 1)] and advice(0.6)[1] < 0.01
