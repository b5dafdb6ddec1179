"""Which kind of stage ends a recipe."""

from qw_jax.recipes.multigait.stages import Distill, Select
from qw_jax.recipes.stages import Train
from qw_jax.runs.recipe import Recipe


def plan(recipe: Recipe) -> Train:
    if recipe.controller.selector:
        return Select(recipe)
    is_student = recipe.controller.expert_speeds_m_s and not recipe.commands.only_m_s
    return Distill(recipe) if is_student else Train(recipe)
