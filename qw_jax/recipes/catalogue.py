"""The recipes, by name."""

from qw_jax.errors import unknown
from qw_jax.recipes import velocity
from qw_jax.recipes.home import recipe as home
from qw_jax.recipes.multigait import dial_recipe as quiet_gaits
from qw_jax.recipes.multigait import recipes as multigait
from qw_jax.recipes.quiet import dial_recipe as dial
from qw_jax.recipes.quiet import recipes as quiet
from qw_jax.runs.recipe import Recipe

DEFAULT = "quiet"
RECIPES: dict[str, tuple[Recipe, str]] = (
    quiet.RECIPES | velocity.RECIPES | multigait.RECIPES | dial.RECIPES | quiet_gaits.RECIPES | home.RECIPES
)


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    return RECIPES[name][0]
