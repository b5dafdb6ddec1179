"""A reward, a gait and a recipe of your own. `python my_recipe.py` trains it; with a run folder, it goes on there."""

import sys
from dataclasses import replace

import jax

import qw_jax
from qw_jax.control.settings import GaitRange
from qw_jax.recipes.catalogue import named_recipe
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.rewards import reward


@reward
def rocking(m: Moment) -> jax.Array:
    """A pace throws the trunk from side to side."""
    return m.sensors.gyro[0] ** 2


PACE = GaitRange(offsets=(0, 0.5, 0, 0.5), swing_share=0.45, frequency_hz=(1.8, 2.8), stride_m=0.7)

MULTIGAIT = named_recipe("multigait")
RECIPE = replace(
    MULTIGAIT,
    recipe="with-pace",
    controller=replace(MULTIGAIT.controller, gaits=MULTIGAIT.controller.gaits | {"pace": PACE}),
    rewards=MULTIGAIT.rewards | {"rocking": -0.05},
)

if __name__ == "__main__":
    print(qw_jax.train(resume=sys.argv[1]) if sys.argv[1:] else qw_jax.train(RECIPE))
