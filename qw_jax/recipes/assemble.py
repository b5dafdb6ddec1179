"""From a recipe to the objects that carry it out."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.controller import Carry, Controller
from qw_jax.control.network import Perceptron, Weights, within
from qw_jax.control.selector import Selector, Survey, joined_logits
from qw_jax.learn import devices
from qw_jax.learn.estimation import Estimation
from qw_jax.learn.exploration import Categorical, Gaussian
from qw_jax.learn.ppo import PPO
from qw_jax.recipes import stages
from qw_jax.recipes.recipe import Recipe
from qw_jax.sim.engines import choose_engine
from qw_jax.sim.robot import Robot
from qw_jax.sim.stance import feet_slopes
from qw_jax.sim.training_model import with_firm_feet
from qw_jax.tasks.choosing import Choosing
from qw_jax.tasks.curriculum import Schedule
from qw_jax.tasks.env import Locomotion
from qw_jax.tasks.settings import Curriculum

STUDENT_NOISE_SHARE = 0.3  # its experts have done the exploring
EXPERT_REACH_SHARE = 0.12  # of its speed


class Frozen(NamedTuple):
    """What the earlier stages hand to the last."""

    policies: dict[str, Any]  # weights under each stage's name
    survey: Survey | None = None


def make_controller(recipe: Recipe, robot: Robot) -> Controller:
    slopes = feet_slopes(robot) if recipe.controller.dial else None
    return Controller(recipe.controller, robot.anatomy, np.array(recipe.commands.limits, float), slopes)


def make_env(recipe: Recipe, robot: Robot) -> Locomotion:
    gaits = recipe.controller.gaits.values()
    if recipe.controller.selector:
        curriculum = Schedule(recipe.choices.rewards, Curriculum(), recipe.courses)
    else:
        roughness = min((gait.roughness for gait in gaits), default=1.0)
        curriculum = Schedule(recipe.rewards, recipe.curriculum, recipe.courses, roughness)
    return Locomotion(
        robot if recipe.controller.gait or gaits else with_firm_feet(robot),
        make_controller(recipe, robot),
        recipe.task,
        recipe.commands,
        recipe.randomisation,
        recipe.hardware,
        curriculum,
        choose_engine(recipe.engine),
        recipe.sturdy,
    )


def make_choosing(recipe: Recipe, robot: Robot, frozen: Frozen) -> Choosing:
    legs = make_env(recipe, robot)
    return Choosing(legs, Selector(legs.controller, frozen.survey), frozen.policies, recipe.choices)


def _advice(controller: Controller, experts: list[Weights], carry: Carry, seen: jax.Array) -> dict[str, jax.Array]:
    """The nearest expert's action, since the mean of two gaits is no gait. It counts only near that expert's speed."""
    assert carry.aim is not None
    actions, speeds = [], jnp.array(controller.settings.expert_speeds_m_s)
    for weights, speed in zip(experts, speeds, strict=True):
        own = carry._replace(aim=carry.aim.at[0].set(speed))
        actions.append(controller.network(weights, controller.reobserved(seen, own), own))
    apart = jnp.abs(carry.aim[0] - speeds) / (EXPERT_REACH_SHARE * speeds)
    return {"teacher": jnp.stack(actions)[apart.argmin()], "teacher_weight": jnp.exp(-(apart.min(keepdims=True) ** 2))}


def _distance_from_advice(action: jax.Array, obs: dict[str, jax.Array]) -> jax.Array:
    return jnp.mean(obs["teacher_weight"] * (action - obs["teacher"]) ** 2, axis=-1)


def make_learner(recipe: Recipe, robot: Robot, frozen: Frozen | None = None) -> PPO:
    """That of the recipe's last stage."""
    iterations, mesh = stages.last_iterations(recipe), devices.make_mesh(recipe.ppo)
    if recipe.controller.selector:
        task = make_choosing(recipe, robot, frozen or Frozen({}))
        critic = Perceptron(task.critic_mirror, recipe.controller.hidden, mirror.SCALAR)
        settings, choice = stages.selector_ppo(recipe), Categorical(task.action_size, joined_logits)
        return PPO(task, task.selector.network, critic, settings, iterations, mesh, choice)
    env = make_env(recipe, robot)
    controller, settings = env.controller, recipe.ppo
    if frozen and frozen.policies:
        experts = [within(frozen.policies, name) for name in stages.earlier_stages(recipe)]
        env = replace(env, teacher=partial(_advice, controller, experts))
        settings = replace(settings, initial_std=STUDENT_NOISE_SHARE * settings.initial_std, entropy=0)
    critic = Perceptron(env.critic_mirror, recipe.controller.hidden, mirror.SCALAR)
    estimation = Estimation(controller.encoder, recipe.ppo) if controller.encoder else None
    noise = Gaussian(env.action_size, reported=len(robot.anatomy.joint_names))
    imitation = _distance_from_advice if env.teacher else None
    return PPO(env, controller.actor, critic, settings, iterations, mesh, noise, estimation, imitation)
