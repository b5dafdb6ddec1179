"""A recipe as a list of stages. Each earlier one is a recipe of its own, whose policy the last stage freezes."""

from dataclasses import replace

from qw_jax.learn.settings import PPOSettings
from qw_jax.recipes.recipe import Recipe

CHOICES_PER_ROLLOUT = 8


def gait_stage(recipe: Recipe, name: str) -> Recipe:
    controller = replace(recipe.controller, gaits={name: recipe.controller.gaits[name]}, selector=None)
    return replace(recipe, recipe=name, controller=controller)


def earlier_stages(recipe: Recipe) -> dict[str, Recipe]:
    if recipe.controller.selector:
        return {name: gait_stage(recipe, name) for name in recipe.controller.gaits}
    if recipe.commands.only_m_s:  # an expert
        return {}
    return {
        f"expert-{speed:g}": replace(recipe, commands=replace(recipe.commands, only_m_s=speed))
        for speed in recipe.controller.expert_speeds_m_s
    }


def selector_ppo(recipe: Recipe) -> PPOSettings:
    """The gaits' settings, for steps that are several of theirs long."""
    ppo = recipe.ppo
    return replace(
        ppo,
        horizon=CHOICES_PER_ROLLOUT,
        discount=ppo.discount**recipe.controller.steps_per_choice,
        first_discount=0,
        gae_lambda=0.8,
        kl=ppo.kl / 4,
    )


def last_iterations(recipe: Recipe) -> int:
    """Of the last stage."""
    selector = recipe.controller.selector
    if selector is None:
        return -(-recipe.steps // recipe.ppo.steps_per_iteration)
    choices = round(recipe.choices.steps_share * recipe.steps / recipe.controller.steps_per_choice)
    return max(1, -(-choices // selector_ppo(recipe).steps_per_iteration)) if selector.learned else 0
