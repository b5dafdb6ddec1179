"""From what a user gave (a name, a config file, single settings) to one complete recipe."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qw_jax.errors import InputError
from qw_jax.recipes import scaling
from qw_jax.recipes.catalogue import DEFAULT, named_recipe
from qw_jax.robots.robot import load_robot
from qw_jax.robots.shipped import robot_names
from qw_jax.runs import config
from qw_jax.runs.recipe import Recipe


def compose(given: str | Recipe | None, config_file: Path | None, changes: Mapping[str, Any]) -> Recipe:
    """The named recipe is fitted to the robot; the file then changes it, and `changes` come last."""
    from_file = config.read_toml(config_file) if config_file else {}
    if config_file and not from_file:
        raise InputError(f"The config {config_file} sets nothing; fill it in, or leave out --config.")
    if config_file and "robot" in from_file and from_file["robot"] not in robot_names():
        from_file["robot"] = str(config_file.parent / str(from_file["robot"]))
    name = given.recipe if isinstance(given, Recipe) else given
    if name and from_file.get("recipe", name) != name:
        raise InputError(f"{config_file} is for the recipe '{from_file['recipe']}', not '{name}'; name only one.")

    changes = config.flatten(changes)
    if "format_version" in from_file:
        recipe, from_file = config.from_data(from_file), {}
    elif isinstance(given, Recipe):
        recipe = given
    else:
        recipe = named_recipe(name or str(from_file.get("recipe", DEFAULT)))
        if wanted := (from_file | changes).get("robot"):
            recipe = scaling.version_for(recipe, load_robot(str(wanted)))
    changes = from_file | changes
    if (robot := str(changes.pop("robot", recipe.robot))) != recipe.robot:
        recipe = replace(scaling.for_robot(recipe, load_robot(recipe.robot), load_robot(robot)), robot=robot)
    return config.changed(recipe, changes)
