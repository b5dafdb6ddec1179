"""The parts of the recipe `home`: its stairs, the truth that its encoder learns, its alarm and its rewards."""

from functools import cache
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from stairs import Boxes

from qw_jax.control.policy import Policy
from qw_jax.recipes.assemble import make_task
from qw_jax.recipes.home import rewards
from qw_jax.recipes.home.footing import FootingTask
from qw_jax.recipes.home.house import draw_obstacle
from qw_jax.recipes.home.recipe import HOME
from qw_jax.recipes.shared.trim import Trim
from qw_jax.robots.robot import load_robot
from qw_jax.tasks.rewards import REWARDS
from qw_jax.terrain.stairs import Stairs

GO2 = load_robot("go2")
FLIGHT, SILL = Stairs(0.12, 0.3, 3.0, 1.0, 0.0), Stairs(0.05, 0.3, 1.0, 0.06, 0.0)
DT_S = 1 / HOME.controller.rate_hz


@cache
def task():
    return make_task(HOME, GO2)


@pytest.mark.parametrize("stairs", [FLIGHT, SILL])
def test_risers_and_edges_are_where_mujoco_finds_them(stairs):
    rng, boxes = np.random.default_rng(0), Boxes(stairs)
    edges = stairs.landing_m / 2 + stairs.tread_m * rng.integers(0, stairs.steps, 300)
    x, y = rng.choice([-1, 1], 300) * (edges + rng.uniform(-0.03, 0.06, 300)), rng.uniform(-1, 1, 300)
    z = np.asarray(stairs.height(x, y)) + rng.uniform(0.002, 0.15, 300)
    distance, normal = map(np.asarray, stairs.nearest(*map(jnp.asarray, (x, y, z))))
    distances, normals = zip(*map(boxes.nearest, np.column_stack([x, y, z])), strict=True)
    np.testing.assert_allclose(distance, distances, atol=1e-5)
    np.testing.assert_allclose(normal.T, normals, atol=1e-2)
    assert (normal[2] == 0).sum() > 20 and ((normal[2] > 0.1) & (normal[2] < 0.9)).sum() > 20


def test_a_foot_inside_a_stair_leaves_by_the_nearer_face():
    distance, normal = FLIGHT.nearest(jnp.array([-1.095, 1.095, 1.05]), jnp.zeros(3), jnp.array([0.06, 0.06, 0.115]))
    np.testing.assert_allclose(distance, -0.005, atol=1e-6)
    np.testing.assert_allclose(np.transpose(normal), [[-1, 0, 0], [1, 0, 0], [0, 0, 1]])


def test_episodes_start_on_level_ground_before_an_obstacle_of_the_allowed_height():
    stairs = jax.vmap(lambda key: draw_obstacle(HOME.house, key, 0.5))(jax.random.split(jax.random.key(0), 2000))
    behind, here, ahead = (stairs.height(stairs.start_m + x, 0) for x in (-0.35, 0, 0.35))
    assert (behind == here).all() and (ahead == here).all()
    edge_within_reach = jnp.array([stairs.height(stairs.start_m + x, 0) != here for x in np.arange(0, 1.5, 0.02)])
    assert edge_within_reach.any(axis=0).all() and 0.1 < (here > 0).mean() < 0.4
    assert stairs.rise_m.max() == pytest.approx(HOME.house.step_m / 2, rel=0.01)
    assert stairs.rise_m[stairs.landing_m < stairs.tread_m].max() == pytest.approx(HOME.house.sill_m / 2, rel=0.02)


STANDING_M = np.array([[-1.3, -0.14, 0], [-1.3, 0.14, 0], [-1.7, -0.14, 0], [-1.7, 0.14, 0]])


@pytest.mark.parametrize(
    ("front_right_m", "velocity_m_s", "trouble", "blocked"),
    [
        ((-1.3, 0), 0.1, False, False),
        ((-1.3, 0.1), 0.1, False, False),  # in mid-swing
        ((-1.0, 0.2), 0.1, False, False),  # over a stair that it has not touched
        ((-1.1 - 0.021, 0.03), 0.1, True, True),
        ((-1.0, 0.119), 0.1, True, False),
        ((-1.3, 0), 1.0, True, False),
    ],
)
def test_trouble_is_a_riser_uneven_footholds_or_a_shove(front_right_m, velocity_m_s, trouble, blocked):
    env, term, feet = task(), FootingTask(), STANDING_M - [0, 0, 0.001]
    feet[0, [0, 2]] = front_right_m
    feet[:, 2] += GO2.foot_radius_m
    gaps = FLIGHT.nearest(*jnp.array(feet).T).distance_m - GO2.foot_radius_m
    state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(env.reset, jax.random.PRNGKey(0)))
    body = state.body._replace(qpos=-1.5 * np.eye(19)[0], qvel=velocity_m_s * np.eye(18)[1])
    state = term.reset(env, state._replace(body=body, world=state.world._replace(terrain=FLIGHT), gap_m=gaps), None)
    moment = SimpleNamespace(robot=GO2, dt_s=DT_S, substeps=SimpleNamespace(feet_m=jnp.array([feet]), gap_m=gaps[None]))
    footing = term.observations(env, term.after_step(moment, state), None)["footing"]
    assert (footing[-1], *footing[4:8]) == (trouble, blocked, 0, 0, 0)


def test_trouble_turns_the_dial_sturdy_and_hurries_the_clock_for_a_while():
    controller, alarm = task().controller, HOME.controller.alarm

    def dial_and_pace(wanted, chances):
        def step(carry, chance):
            now = controller.observe(carry, controller.resting_sensors(), jnp.array([0.5, 0, 0]))
            strides = (now.carry["stride"] - carry["stride"]) % 1
            seen = controller.outputs(now)["quietness"][0], strides[0] / DT_S
            return controller.remember(now.carry, {"footing": jnp.full(17, chance)}), seen

        return jax.lax.scan(step, controller.receive(controller.init(), {"quiet": jnp.full(1, wanted)}), chances)[1]

    chances = jnp.full(200, alarm.threshold - 0.05).at[10].set(alarm.threshold + 0.05)
    dial, hz = dial_and_pace(-1.0, chances)
    since_s = DT_S * (np.arange(200) - 10)
    np.testing.assert_allclose(
        dial, np.where(since_s > 0, (since_s - alarm.hold_s) / alarm.fade_s, 1).clip(0, 1), atol=1e-4
    )
    usual_hz = HOME.controller.gait.frequency_hz
    assert (hz[5], hz[20], hz[-1]) == pytest.approx((usual_hz, usual_hz * (1 + alarm.hurry), usual_hz), rel=1e-4)
    assert (dial_and_pace(0.75, chances)[0] == 0.75).all()


def test_the_clock_keeps_a_fast_stride_within_its_longest():
    controller = task().controller
    carry = controller.receive(controller.init(), {"quiet": jnp.ones(1)}) | {"command": jnp.array([1.5, 0, 0])}
    strides = controller.observe(carry, controller.resting_sensors(), carry["command"]).carry["stride"][0]
    assert 1.5 * DT_S / strides == pytest.approx(HOME.controller.longest_stride_m)


def test_it_reads_only_the_joints_and_the_imu():
    inputs = Policy(task().controller).example_inputs()
    assert set(inputs) == {"joint_pos", "joint_vel", "gravity", "gyro", "command", "quiet"}


@pytest.mark.parametrize("speed_m_s", [0.05, 0.2, 1.0])
def test_a_whole_landing_costs_the_same_however_the_steps_cut_it(speed_m_s):
    def cost(first_gap_m, riser_m=0.0):
        gaps = first_gap_m - speed_m_s * DT_S / 4 * np.arange(400).reshape(100, 4, 1)
        steps = (SimpleNamespace(gap_m=gap, rise_m_s=-speed_m_s + 0 * gap, slide_m_s=0 * gap) for gap in gaps)
        still = {"robot": GO2, "dt_s": DT_S, "command": np.zeros(3), "velocity": np.zeros(3)}
        moments = (SimpleNamespace(**still, substeps=each, clearance_m=each.gap_m[-1] - riser_m) for each in steps)
        return sum(map(rewards.landing_speed, moments))

    pseudo_huber = 2 * 0.5**2 * (np.sqrt(1 + (speed_m_s / 0.5) ** 2) - 1)
    assert [cost(0.03), cost(0.0437)] == pytest.approx([pseudo_huber] * 2, rel=1e-3)
    assert cost(0.03, riser_m=0.05) == 0


@pytest.mark.parametrize("command", [(0.5, 0, 0), (-0.3, 0, 0), (0, 0.4, 0), (0, 0, 0.5), (1.5, 0.2, -1)])
def test_standing_misses_the_whole_of_every_command(command):
    still = SimpleNamespace(robot=GO2, command=np.array(command), velocity=np.zeros(3))
    still.sensors = SimpleNamespace(gyro=np.zeros(3))
    assert REWARDS["command_miss"](still) == pytest.approx(1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--controller.dial", "false"], "An alarm needs"),
        (["--controller.encoder", "false", "--controller.alarm", "false"], "trim_s goes by"),
        (["--courses.step-m", "0.1"], "courses and house"),
        (["--house.step-m", "-1"], "house.step_m"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(refused, flags, words):
    assert words in refused("train", "home", *flags)


@pytest.mark.parametrize(("gain", "made"), [(0.75, 1.0), (1.3, 1.0), (0.4, 0.6), (0.0, 0.0)])
def test_the_trim_makes_up_for_a_robot_that_lags_or_hurries_within_its_limits(gain, made):
    trim, asked = Trim(HOME.controller, GO2), jnp.array([0.5, -0.3, 0.6])

    def step(carry, command):
        state, velocity = carry
        state = trim.receive(state, {"command": command, "gyro": velocity})
        given = trim.limit_command(state, command)
        faster = velocity + DT_S / 0.3 * (gain * given - velocity)
        return (trim.remember(state, {"velocity": velocity}), faster), (velocity, given)

    commands = jnp.tile(asked, (1001, 1)).at[-1].set(0)
    _, (velocities, given) = jax.lax.scan(step, (trim.init(None), jnp.zeros(3)), commands)
    np.testing.assert_allclose(velocities[-1], made * asked, atol=1e-3)
    assert np.max(given / asked) <= 1.5 + 1e-6 and not given[-1].any()
