"""Settings that are each valid, but do not go together or do not fit the robot."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from qw_jax.control.terms import OBSERVATIONS
from qw_jax.errors import InputError, registered, unknown
from qw_jax.evaluation.arena import TIMESTEP_S
from qw_jax.evaluation.standing import try_standing
from qw_jax.recipes import assemble  # noqa: F401  (it registers the recipes' terms)
from qw_jax.recipes.scaling import firmest_gains, least_substeps
from qw_jax.robots.robot import Robot
from qw_jax.robots.stability import longest_step_s
from qw_jax.runs.recipe import Recipe
from qw_jax.tasks.events import EVENTS
from qw_jax.tasks.rewards import NEED_CLOCK, REWARDS
from qw_jax.tasks.terminations import TERMINATIONS
from qw_jax.terrain.names import TERRAINS


def check_recipe(recipe: Recipe, robot: Robot) -> None:
    controller = recipe.controller
    paid = [*recipe.rewards, *recipe.curriculum.rewards, *recipe.sturdy.rewards]
    for name in [*paid, *recipe.choices.rewards]:
        if name not in REWARDS:
            raise unknown("reward", name, REWARDS)
    for name in paid:  # only a selector pays `choices.rewards`, and it always has a clock
        if name in NEED_CLOCK and not (controller.gait or controller.gaits):
            raise InputError(f"The reward '{name}' follows a gait clock; set controller.gait.frequency_hz.")
    named: list[tuple[str, Iterable[str], Mapping[str, object]]] = [
        ("observation", controller.observations, OBSERVATIONS),
        ("event", recipe.events, EVENTS),
        ("terrain", recipe.terrains, TERRAINS),
        ("termination", recipe.task.terminations, TERMINATIONS),
    ]
    for kind, names, known in named:
        for name in names:
            registered(kind, name, known)
    trunk_kg = robot.model.body_mass[robot.trunk]
    widths = [
        *controller.hidden,
        *(w for part in (controller.encoder, controller.selector) if part for w in part.hidden),
    ]
    eases, experts = controller.acceleration_m_s2 > 0, controller.expert_speeds_m_s
    shares = sum(recipe.terrains.values()) + (recipe.house.obstacle_share if recipe.house else 0)
    faults = {
        "The shares in terrains and house add up to more than 1; lower them.": shares > 1 + 1e-9,
        "A selector needs controller.gaits and controller.encoder; start from the recipe 'multigait'.": (
            controller.selector and not (controller.gaits and controller.encoder)
        ),
        "controller.trim_s goes by the encoder's estimate; set controller.encoder, or set it to 0.": (
            controller.trim_s and not controller.encoder
        ),
        "courses and house each have a curriculum of the ground; set one of them to false.": (
            recipe.courses and recipe.house
        ),
        "An alarm needs controller.dial, controller.encoder and controller.gait; start from the recipe 'home'.": (
            controller.alarm and not (controller.dial and controller.encoder and controller.gait)
        ),
        f"randomisation.payload_kg takes away all of the {trunk_kg:g} kg trunk; raise its low end.": (
            recipe.randomisation.payload_kg[0] <= -trunk_kg
        ),
        f"The left and right legs of {recipe.robot} differ; train it with --ppo.symmetry false.": (
            recipe.ppo.symmetry and not robot.is_symmetric
        ),
        "Symmetric networks pair their units; make each hidden width even, or use --ppo.symmetry false.": (
            recipe.ppo.symmetry and any(width % 2 for width in widths)
        ),
        "controller.gait and controller.gaits are two clocks; set one of them to false.": (
            controller.gait and controller.gaits
        ),
        f"The gaits {', '.join(controller.gaits)} need a selector; use the recipe 'multigait', or keep only one.": (
            len(controller.gaits) > 1 and not controller.selector
        ),
        "No gait can be called 'selector' or 'encoder'; rename it.": {"selector", "encoder"} & set(controller.gaits),
        "Gaits need commands to go forward; raise the high end of commands.vx above 0.": (
            controller.gaits and recipe.commands.vx[1] <= 0
        ),
        "Gaits, an encoder and experts follow an eased command; set controller.acceleration_m_s2 above 0.": (
            (controller.gaits or controller.encoder or experts) and not eases
        ),
        "controller.expert_speeds_m_s takes two or more rising speeds, and no selector; change it.": (
            experts and (len(experts) < 2 or np.diff(experts).min() <= 0 or controller.selector)
        ),
    }
    for message, applies in faults.items():
        if applies:
            raise InputError(message)
    # A run that has begun goes on as it began.
    if robot.origin == "imported":
        _check_standing(robot)
    if robot.origin != "stored":
        _check_gains(recipe, robot)


@lru_cache(maxsize=1)  # every stage of a recipe is checked, on the same robot
def _check_standing(robot: Robot) -> None:
    fault, remedy, _ = try_standing(robot)
    if fault:
        raise InputError(f"{robot.name} does not stand, as {fault}; {remedy} (`qw robot` names that file).")


def _check_gains(recipe: Recipe, robot: Robot) -> None:
    kp, kd = firmest_gains(recipe)
    shakes = f"At kp {kp:.3g} and kd {kd:.3g}, the legs of {robot.name} would shake"
    step_s = longest_step_s(robot, kp, kd)
    if step_s < TIMESTEP_S:
        raise InputError(f"{shakes} even at evaluation's 1 kHz; lower controller.kp and controller.kd.")
    if step_s < 1 / (recipe.controller.rate_hz * recipe.task.substeps):
        needed = least_substeps(recipe, robot)
        raise InputError(f"{shakes} in training; lower those gains, or use --task.substeps {needed}.")
