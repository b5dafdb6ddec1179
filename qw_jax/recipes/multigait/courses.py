"""Training on `courses`: random draws of obstacles and projectiles, as hard as the curriculum allows."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import Percept
from qw_jax.physics.state import Body
from qw_jax.recipes.multigait.encoder import speed_miss
from qw_jax.robots.robot import Robot
from qw_jax.tasks.curriculum import headway
from qw_jax.tasks.events import Event
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.randomisation import uniform
from qw_jax.tasks.sensing import in_trunk_frame
from qw_jax.tasks.settings import Courses
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene, TaskTerm
from qw_jax.terrain.course import Course
from qw_jax.terrain.mix import usual_part

SHARES = {"fractal": 0.14, "slope": 0.12, "platforms": 0.3, "gaps": 0.3, "projectiles": 0.14}  # edges are the hardest
BALL_EVERY_S = 1.6  # on average
HIT_OFFSET_M = (0.2, 0.04, 0.04)  # how far from the trunk's centre a ball may hit
LIMP_SHARE = 0.5  # of the legs' inertia, which a sudden blow to the trunk does not meet


def draw_course(courses: Courses, key: jax.Array, difficulty: jax.Array) -> Course:
    """One of the kinds of course that the settings give a size."""
    flat, kind, luck, gap_m, tile_m = uniform(key, (0, 1), (0, 1), (0, 1), courses.gap_m, courses.tile_m)
    hardness = jnp.where(flat < courses.flat_share, 0, difficulty * jnp.sqrt(luck))
    steepest = np.tan(np.radians(courses.slope_deg))
    sizes = np.array([courses.rough_m, steepest, courses.step_m, courses.depth_m, courses.ball_n_s])
    ends = np.cumsum(np.array(list(SHARES.values())) * (sizes > 0))
    chosen = jnp.arange(len(SHARES)) == jnp.sum(kind * ends[-1] >= ends[:-1])
    rough_m, slope, step_m, depth_m, ball_n_s = hardness * chosen * sizes
    return Course(rough_m, slope, step_m, depth_m, (depth_m > 0) * gap_m, tile_m, ball_n_s)


def _course(state: EnvState) -> Course:
    course = usual_part(state.world.terrain)
    assert isinstance(course, Course)
    return course


def hit(key: jax.Array, robot: Robot, body: Body, ball_n_s: Any) -> Body:
    """A ball, as an impulse on the trunk from any side."""
    draw = uniform(key, (-np.pi, np.pi), *[(-reach, reach) for reach in HIT_OFFSET_M])
    impulse = ball_n_s * jnp.array([jnp.cos(draw[0]), jnp.sin(draw[0]), 0])
    hips, trunk_kg = robot.model.body_pos[robot.links[:, 0]], robot.model.body_mass[robot.trunk]
    spread = np.mean(hips**2, axis=0) * (robot.mass_kg - trunk_kg) * (1 - LIMP_SHARE)
    inertia = robot.model.body_inertia[robot.trunk].max() + spread.sum() - spread
    change = jnp.concatenate([impulse / robot.mass_kg, jnp.cross(draw[1:], impulse) / inertia])
    return body._replace(qvel=body.qvel.at[:6].add(change))


def _throw_ball(env: Scene, state: EnvState, key: jax.Array) -> EnvState:
    return state._replace(body=hit(key, env.robot, state.body, _course(state).ball_n_s))


BALLS = Event(_throw_ball, BALL_EVERY_S)


class CourseTask(TaskTerm):
    """Tells the critic of the obstacles, and the curriculum of the headway over them."""

    def critic_features(self, env: Scene, state: EnvState, now: Percept) -> list[Features]:
        course, body, standing_m = _course(state), state.body, env.robot.standing_height_m
        height_m = body.qpos[2] - state.world.terrain.height(body.qpos[0], body.qpos[1])
        assert course.ball_n_s is not None
        return [
            mirror.unchanged(jnp.array([course.step_m, course.depth_m, height_m - standing_m]) * (5 / standing_m)),
            mirror.unchanged(jnp.array([course.ball_n_s / env.robot.mass_kg, state.latency_steps])),
            speed_miss(now.command, in_trunk_frame(body, body.qvel[:3])),
        ]

    def metrics(self, moment: Moment, state: EnvState) -> dict[str, jax.Array]:
        course = _course(state)
        return headway(course.step_m + course.depth_m > 0, moment)
