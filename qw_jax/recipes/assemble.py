"""From a recipe to the objects that carry it out."""

import numpy as np

from qw_jax.control import mirror
from qw_jax.control.controller import Controller
from qw_jax.control.network import Perceptron
from qw_jax.errors import InputError, unknown
from qw_jax.learn import devices
from qw_jax.learn.ppo import PPO
from qw_jax.recipes.recipe import Recipe
from qw_jax.sim.engines import choose_engine
from qw_jax.sim.robot import Robot
from qw_jax.tasks.curriculum import TwoPhases
from qw_jax.tasks.env import Locomotion
from qw_jax.tasks.rewards import NEED_CLOCK, REWARDS


def make_controller(recipe: Recipe, robot: Robot) -> Controller:
    return Controller(recipe.controller, robot.anatomy, np.array(recipe.commands.limits, float))


def make_env(recipe: Recipe, robot: Robot) -> Locomotion:
    curriculum = TwoPhases(recipe.rewards, recipe.curriculum)
    for name in curriculum.final_weights:
        if name not in REWARDS:
            raise unknown("reward", name, REWARDS)
        if name in NEED_CLOCK and not recipe.controller.gait:
            raise InputError(f"The reward '{name}' follows a gait clock; set controller.gait.frequency_hz.")
    trunk_kg = robot.model.body_mass[robot.trunk]
    if recipe.randomisation.payload_kg[0] <= -trunk_kg:
        raise InputError(f"randomisation.payload_kg takes away all of the {trunk_kg:g} kg trunk; raise its low end.")
    return Locomotion(
        robot,
        make_controller(recipe, robot),
        recipe.task,
        recipe.commands,
        recipe.randomisation,
        recipe.hardware,
        curriculum,
        choose_engine(recipe.engine),
    )


def make_learner(recipe: Recipe, robot: Robot) -> PPO:
    env = make_env(recipe, robot)
    if recipe.ppo.symmetry and not robot.is_symmetric:
        raise InputError(f"The left and right legs of {recipe.robot} differ; train it with --ppo.symmetry false.")
    if recipe.ppo.symmetry and any(width % 2 for width in recipe.controller.hidden):
        raise InputError(
            "Symmetric networks pair their units; make controller.hidden even, or use --ppo.symmetry false."
        )
    critic = Perceptron(env.critic_mirror, recipe.controller.hidden, mirror.SCALAR)
    return PPO(env, env.controller.actor, critic, recipe.ppo, recipe.iterations, devices.make_mesh(recipe.ppo))
