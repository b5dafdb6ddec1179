"""What gets harder as the robot learns. Pure functions of a state that lives in the train state."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.tasks import following
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.settings import Courses, Curriculum, House

SMOOTHING = 0.05  # a new iteration's share of the running mean
FIRST_SPEED_LEVEL = 0.3
FOLLOWING_MARGIN = 0.05  # this far from `least_following`, the weights move at their full pace
LEAST_HEADWAY = 0.65  # over edges, as a share of the commanded speed


def headway(among_edges: jax.Array, moment: Moment) -> dict[str, jax.Array]:
    """The metrics by which the ground gets harder: the speed asked and made in the commanded direction."""
    command = moment.command[:2]
    way = among_edges * command / jnp.maximum(jnp.linalg.norm(command), 0.1)
    return {"asked_over_edges_m_s": jnp.sum(way * command), "made_over_edges_m_s": jnp.sum(way * moment.velocity[:2])}


class Progress(NamedTuple):
    tracking: jax.Array  # running mean of the two tracking rewards' sum
    blend: jax.Array  # 0 until the robot can walk, then rising to 1
    level: jax.Array | None = None  # of the courses, from 0 to 1
    following: jax.Array | None = None  # running mean of the share of each kind of command that is made


class CurriculumParams(NamedTuple):
    """What the curriculum asks of the task at present."""

    weights: dict[str, Any]  # of each reward term
    terrain_level: Any = 1.0  # as a share of the hardest course
    speed_level: Any = 1.0  # as a share of the fastest command


@dataclass(frozen=True)
class Schedule:
    """Walk first, then land softly; and among obstacles, meet taller ones for as long as that goes well."""

    rewards: dict[str, float]
    second: Curriculum
    courses: Courses | None = None
    roughness: float = 1.0
    house: House | None = None

    @property
    def _obstacles(self) -> Courses | House | None:
        return self.courses or self.house

    @property
    def final(self) -> CurriculumParams:
        return CurriculumParams(self.rewards | self.second.rewards, self.roughness)

    def init(self) -> Progress:
        shares = jnp.zeros(len(following.KINDS)) if self.second.least_following else None
        return Progress(jnp.zeros(()), jnp.zeros(()), jnp.zeros(()) if self._obstacles else None, shares)

    def params(self, progress: Progress) -> CurriculumParams:
        pairs = {name: (self.rewards.get(name, 0.0), final) for name, final in self.final.weights.items()}
        weights = {name: a + progress.blend * (b - a) for name, (a, b) in pairs.items() if a or b}
        if progress.level is None:
            return CurriculumParams(weights)
        return CurriculumParams(
            weights, self.roughness * progress.level, jnp.minimum(FIRST_SPEED_LEVEL + 2 * progress.level, 1)
        )

    def update(self, progress: Progress, stats: dict[str, jax.Array]) -> Progress:
        tracking = progress.tracking + SMOOTHING * (stats["tracking"] - progress.tracking)
        begun, level = (progress.blend > 0) | (tracking > self.second.threshold), progress.level
        if self._obstacles and level is not None:
            coping = (tracking > self._obstacles.least_tracking) & (
                stats["falls_per_s"] < self._obstacles.most_falls_per_s
            )
            coping &= stats["made_over_edges_m_s"] >= LEAST_HEADWAY * stats["asked_over_edges_m_s"]
            level = jnp.minimum(level + coping / self._obstacles.ramp_iterations, 1)
        direction, shares = begun * 1.0, progress.following
        if shares is not None:  # quietness is then a constraint's weight, which gives way when walking suffers
            shares = shares + SMOOTHING * (following.shares(stats) - shares)
            direction *= jnp.clip((shares.min() - self.second.least_following) / FOLLOWING_MARGIN, -1, 1)
        blend = jnp.clip(progress.blend + direction / self.second.ramp_iterations, 0, 1)
        return Progress(tracking, blend, level, shares)

    def describe(self, progress: Progress) -> dict[str, jax.Array]:
        params, phase = self.params(progress), jnp.where((progress.blend > 0) & bool(self.second.rewards), 2, 1)
        levels = {"terrain_level": params.terrain_level, "speed_level": params.speed_level} if self._obstacles else {}
        if progress.following is not None:
            levels["following"] = progress.following.min()
        return {"phase": phase, "blend": progress.blend} | levels
