"""The recipes, by name."""

from qw_jax.errors import unknown
from qw_jax.recipes import dial, multigait, quiet, quiet_gaits, velocity
from qw_jax.recipes.recipe import Recipe

DEFAULT = "quiet"
RECIPES: dict[str, tuple[Recipe, str]] = (
    quiet.RECIPES | velocity.RECIPES | multigait.RECIPES | dial.RECIPES | quiet_gaits.RECIPES
)


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    return RECIPES[name][0]
