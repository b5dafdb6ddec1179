from itertools import pairwise
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

from qw_jax.physics.state import Body
from qw_jax.recipes.multigait import height_scan as height_map
from qw_jax.recipes.multigait.courses import draw_course
from qw_jax.recipes.multigait.recipes import EG, MULTIGAIT
from qw_jax.robots.robot import load_robot
from qw_jax.robots.springs import with_springs
from qw_jax.tasks.curriculum import Schedule
from qw_jax.tasks.settings import Curriculum
from qw_jax.terrain.course import Course

PLATFORMS, GAPS = Course(0.0, 0.0, 0.08, 0.0, 0.0, 0.5), Course(0.0, 0.0, 0.0, 0.1, 0.08, 0.5)
nearest = jax.jit(Course.nearest)


def top(ground, x, y):
    return np.asarray(ground.height_scan(x, y))


def as_boxes(ground):
    """The same ground as MuJoCo's boxes, then a small free sphere."""
    spec, across = mujoco.MjSpec(), np.arange(-1, 1.1, 0.5)
    along = np.unique([*across, *(across + ground.gap_m)])
    for x0, x1 in pairwise(along):
        for y in across:
            z = float(top(ground, jnp.array((x0 + x1) / 2), jnp.array(y + 0.25)))
            size, place = [(x1 - x0) / 2, 0.25, 0.5], [(x0 + x1) / 2, y + 0.25, z - 0.5]
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=size, pos=place)
    spec.worldbody.add_body(mocap=True).add_geom(size=[1e-4, 0, 0])
    return spec.compile()


@pytest.mark.parametrize("ground", [PLATFORMS, GAPS])
def test_edges_and_walls_are_where_mujoco_finds_them(ground):
    rng, model = np.random.default_rng(0), as_boxes(ground)
    x, y = (rng.integers(-1, 2, (2, 300)) * 0.5 + rng.uniform(-0.04, 0.1, (2, 300))).astype(np.float32)
    z = top(ground, x, y) + rng.uniform(0.002, 0.1, 300).astype(np.float32)
    distance, normal = map(np.asarray, nearest(ground, x, y, z))
    data, ends, walls = mujoco.MjData(model), np.zeros((model.ngeom - 1, 6)), 0
    for i in np.flatnonzero(distance < 0.035):  # a foot's radius, and more
        data.mocap_pos[0] = x[i], y[i], z[i]
        mujoco.mj_kinematics(model, data)
        gaps = [mujoco.mj_geomDistance(model, data, box, len(ends), 1, end) for box, end in enumerate(ends)]
        away = np.subtract(*ends[np.argmin(gaps)].reshape(2, 3)[::-1])
        assert distance[i] == pytest.approx(min(gaps) + 1e-4, abs=1e-5)
        np.testing.assert_allclose(normal[:, i], away / np.linalg.norm(away), atol=1e-2)
        walls += normal[2, i] < 0.5
    assert walls > 20


def test_a_foot_inside_a_wall_is_pushed_out_sideways():
    x, y, z = (np.full(300, value, np.float32) for value in (0.085, 0.25, -0.06))
    distance, normal = nearest(GAPS, x, y, z)
    np.testing.assert_allclose([distance[0], *np.array(normal)[:, 0]], [-0.005, -1, 0, 0], atol=1e-6)


def test_smooth_grounds_slopes_are_its_heights_derivatives():
    ground, (x, y) = Course(0.1, 0.3, 0.0, 0.0, 0.0, 0.5), jax.random.uniform(jax.random.key(0), (2, 500), maxval=9)
    slopes = jax.jit(jax.vmap(jax.grad(lambda x, y: ground.height(x, y), (0, 1))))(x, y)
    np.testing.assert_allclose(jax.jit(Course.surface)(ground, x, y)[1:], slopes, atol=1e-4)


def test_the_height_map_turns_with_the_trunk():
    slope, facing_left = Course(0.0, 0.2, 0.0, 0.0, 0.0, 0.5), jnp.array([1.7, 0, 0.3, 0.5**0.5, 0, 0, 0.5**0.5])
    heights = height_map.true_heights(
        SimpleNamespace(world=SimpleNamespace(terrain=slope), body=Body(facing_left, None, None))
    )
    np.testing.assert_allclose(heights - heights.mean(), -0.2 * height_map.GRID_M[:, 1], atol=1e-5)


def test_the_curriculum_rises_only_while_the_robot_copes_and_bounds_the_ground():
    schedule = Schedule({}, Curriculum(least_following=0), MULTIGAIT.courses, roughness=0.5)
    good = {"tracking": 1.9, "falls_per_s": 0.0, "asked_over_edges_m_s": 0.2, "made_over_edges_m_s": 0.19}

    @jax.jit
    def level_after(stats):
        progress = jax.lax.fori_loop(0, 999, lambda _, now: schedule.update(now, stats), schedule.init())
        return schedule.params(progress).terrain_level

    troubles = [{"tracking": 0.9}, {"falls_per_s": 0.5}, {"made_over_edges_m_s": 0.05}]
    assert [level_after(good | trouble) for trouble in [{}, *troubles]] == [0.5, 0, 0, 0]
    keys, limits = jax.random.split(jax.random.key(0), 4000), MULTIGAIT.courses
    ground = jax.jit(jax.vmap(lambda key: draw_course(limits, key, 0.5)))(keys)
    sizes = np.array([ground.rough_m, ground.slope, ground.step_m, ground.depth_m, ground.ball_n_s])
    largest = [limits.rough_m, np.tan(np.radians(limits.slope_deg)), limits.step_m, limits.depth_m, limits.ball_n_s]
    np.testing.assert_allclose(sizes.max(axis=1), np.array(largest) / 2, rtol=0.02)
    assert (sizes > 0).sum(axis=0).max() == 1
    assert (sizes.sum(axis=0) == 0).mean() == pytest.approx(limits.flat_share, abs=0.03)


def test_a_kind_of_ground_that_has_no_size_is_never_drawn():
    keys = jax.random.split(jax.random.key(0), 500)
    ground = jax.vmap(lambda key: draw_course(EG.courses, key, 1.0))(keys)
    assert (ground.rough_m > 0).all()


@pytest.mark.parametrize("name", ["a1", "lite3"])
def test_springs_carry_their_share_of_the_standing_load(name):
    robot = with_springs(load_robot(name), (0, 0, 6), 0.5)
    data = mujoco.MjData(robot.model)
    mujoco.mj_resetDataKeyframe(robot.model, data, 0)
    mujoco.mj_forward(robot.model, data)
    knees = robot.joints[2::3]
    lever = np.cross(data.geom_xpos[robot.feet] - data.xanchor[knees], [0, 0, robot.mass_kg * 9.81 / 4])
    from_ground = (lever * data.xaxis[knees]).sum(axis=1)
    np.testing.assert_allclose(data.qfrc_spring[robot.model.jnt_dofadr[knees]], -from_ground / 2, rtol=1e-3)
