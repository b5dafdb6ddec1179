"""No recipe's second phase opens for a robot that stands, or that has lost a kind of command."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from qw_jax.recipes.catalogue import RECIPES
from qw_jax.recipes.quiet.recipes import QUIET_LARGE
from qw_jax.tasks import following
from qw_jax.tasks.curriculum import Schedule

CATALOGUE = {name: recipe for name, (recipe, _) in RECIPES.items()} | {"quiet, large": QUIET_LARGE}
COMMANDS = np.array([[0.5, 0, 0], [-0.5, 0, 0], [0, -0.3, 0], [0, 0.3, 0], [0, 0, 1], [0, 0, -1]])
ROBOTS = {
    "walks": 0.9 * COMMANDS,
    "stands": 0 * COMMANDS,
    "leans": 0.08 * COMMANDS,
    "never backs up": np.maximum(COMMANDS, [0, -1, -1]),
    "never sidesteps": COMMANDS * [1, 0, 1],
    "never turns": COMMANDS * [1, 1, 0],
    "spins one way": COMMANDS * [1, 1, 0] + [0, 0, 1],
}


UNGATED = ("unaided", "no-switches", "eg")  # the papers' own methods, to which the gate does not belong


@pytest.mark.parametrize(
    "name", [name for name, recipe in CATALOGUE.items() if recipe.curriculum.rewards and name not in UNGATED]
)
def test_only_a_robot_that_walks_reaches_the_second_phase(name):
    """Each gets full marks for tracking, so that only the gate on following can hold it back."""
    schedule = Schedule(CATALOGUE[name].rewards, CATALOGUE[name].curriculum)

    def most_blend(velocities):
        stats = jax.tree.map(jnp.mean, jax.vmap(following.asked_and_made)(COMMANDS, velocities)) | {"tracking": 2.0}
        _, blends = jax.lax.scan(lambda now, _: (schedule.update(now, stats), now.blend), schedule.init(), length=3000)
        return blends.max()

    blends = dict(zip(ROBOTS, jax.jit(jax.vmap(most_blend))(np.array(list(ROBOTS.values()))).tolist(), strict=True))
    assert blends == dict.fromkeys(ROBOTS, 0) | {"walks": 1}
