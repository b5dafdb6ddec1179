"""Fitting a recipe to a GPU or TPU."""

from dataclasses import replace

from qw_jax.recipes.recipe import Recipe


def for_accelerator(recipe: Recipe) -> Recipe:
    """legged_gym's batch, for as many iterations as on a CPU, and with the noise shrinking at the same pace."""
    small = recipe.ppo
    large = replace(small, robots=4096, epochs=5)
    rate = float(f"{small.std_learning_rate * small.epochs / large.epochs:.3g}")
    return replace(
        recipe, steps=recipe.steps * large.robots // small.robots, ppo=replace(large, std_learning_rate=rate)
    )
