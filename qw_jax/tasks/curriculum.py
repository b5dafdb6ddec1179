"""Walk first, then land softly. Pure functions of a state that lives in the train state."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.tasks.settings import Curriculum

SMOOTHING = 0.05  # a new iteration's share of the running mean


class Progress(NamedTuple):
    tracking: jax.Array  # running mean of the two tracking rewards' sum
    blend: jax.Array  # 0 until the robot can walk, then rising to 1


@dataclass(frozen=True)
class TwoPhases:
    rewards: dict[str, float]
    second: Curriculum

    @property
    def final_weights(self) -> dict[str, float]:
        return self.rewards | self.second.rewards

    def start(self) -> Progress:
        return Progress(jnp.zeros(()), jnp.zeros(()))

    def settings(self, progress: Progress) -> dict[str, jax.Array]:
        """The weight of each reward term."""
        pairs = {name: (self.rewards.get(name, 0.0), final) for name, final in self.final_weights.items()}
        return {name: a + progress.blend * (b - a) for name, (a, b) in pairs.items() if a or b}

    def update(self, progress: Progress, stats: dict[str, jax.Array]) -> Progress:
        tracking = progress.tracking + SMOOTHING * (stats["tracking"] - progress.tracking)
        begun = (progress.blend > 0) | (tracking > self.second.threshold)
        return Progress(tracking, jnp.minimum(progress.blend + begun / self.second.ramp_iterations, 1))

    def describe(self, progress: Progress) -> dict[str, jax.Array]:
        return {"phase": jnp.where((progress.blend > 0) & bool(self.second.rewards), 2, 1), "blend": progress.blend}
