"""Random draws of the gaits' terrain and projectiles, as hard as the curriculum allows."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.sim.course import Course
from qw_jax.sim.physics import Body
from qw_jax.sim.robot import Robot
from qw_jax.sim.terrain import Terrain, surface
from qw_jax.tasks.randomisation import uniform
from qw_jax.tasks.sensing import rotated
from qw_jax.tasks.settings import Courses

SHARES = {"fractal": 0.14, "slope": 0.12, "platforms": 0.3, "gaps": 0.3, "projectiles": 0.14}  # edges are the hardest
AHEAD_M = 0.07
BALL_EVERY_S = 1.6  # on average
HIT_OFFSET_M = (0.2, 0.04, 0.04)  # how far from the trunk's centre a ball may hit
LIMP_SHARE = 0.5  # of the legs' inertia, which a sudden blow to the trunk does not meet


def draw_course(key: jax.Array, courses: Courses, level: jax.Array) -> tuple[Course, jax.Array]:
    """One of the kinds of ground that have a size, and the momentum of the balls that are thrown there, if any."""
    flat, kind, luck, gap_m, tile_m = uniform(key, (0, 1), (0, 1), (0, 1), courses.gap_m, courses.tile_m)
    hardness = jnp.where(flat < courses.flat_share, 0, level * jnp.sqrt(luck))
    sizes = courses.rough_m, courses.slope_deg, courses.step_m, courses.depth_m, courses.ball_n_s
    ends = np.cumsum([share * (size > 0) for share, size in zip(SHARES.values(), sizes, strict=True)])
    fractal, slope, platforms, gaps, balls = hardness * (
        jnp.arange(len(SHARES)) == jnp.sum(kind * ends[-1] >= ends[:-1])
    )
    rise = slope * np.tan(np.radians(courses.slope_deg))
    ground = fractal * courses.rough_m, rise, platforms * courses.step_m, gaps * courses.depth_m, (gaps > 0) * gap_m
    return Course(*ground, tile_m), balls * courses.ball_n_s


def hit(key: jax.Array, robot: Robot, body: Body, ball_n_s: jax.Array, elapsed_s: float) -> Body:
    """The ball that may have come in the last `elapsed_s`, as an impulse on the trunk from any side."""
    draw = uniform(key, (0, 1), (-np.pi, np.pi), *[(-reach, reach) for reach in HIT_OFFSET_M])
    impulse = (draw[0] < elapsed_s / BALL_EVERY_S) * ball_n_s * jnp.array([jnp.cos(draw[1]), jnp.sin(draw[1]), 0])
    hips, trunk_kg = robot.model.body_pos[robot.links[:, 0]], robot.model.body_mass[robot.trunk]
    spread = np.mean(hips**2, axis=0) * (robot.mass_kg - trunk_kg) * (1 - LIMP_SHARE)
    inertia = robot.model.body_inertia[robot.trunk].max() + spread.sum() - spread
    change = jnp.concatenate([impulse / robot.mass_kg, jnp.cross(draw[2:], impulse) / inertia])
    return body._replace(qvel=body.qvel.at[:6].add(change))


def clearance_m(robot: Robot, terrain: Terrain | Course, body: Body, command: jax.Array, feet: jax.Array) -> jax.Array:
    """Unlike a foot's distance from the ground, this keeps growing as it rises beside a wall."""
    way = jnp.append(command[:2], 0) / jnp.maximum(jnp.linalg.norm(command[:2]), 0.1)
    ahead = feet + AHEAD_M * rotated(body.qpos[3:7], way)
    under, before = (surface(terrain, place[:, 0], place[:, 1])[0] for place in (feet, ahead))
    return feet[:, 2] - robot.foot_radius_m - jnp.maximum(under, before)
