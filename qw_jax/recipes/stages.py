"""The usual stage: PPO on the recipe's task, after any stages that its table `stages` lists."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.network import MLP, prefixed
from qw_jax.control.policy import Policy
from qw_jax.errors import InputError
from qw_jax.learn import devices
from qw_jax.learn.checkpoints import Arrays, arranged
from qw_jax.learn.exploration import Gaussian
from qw_jax.learn.ppo import PPO
from qw_jax.recipes.assemble import make_controller, make_task
from qw_jax.recipes.checks import check_recipe
from qw_jax.recipes.multigait.encoder import Encoder
from qw_jax.recipes.multigait.estimation import Estimation
from qw_jax.robots.robot import Robot
from qw_jax.runs import config
from qw_jax.runs.policy import StoredPolicy, finished_policy, open_file
from qw_jax.runs.recipe import Recipe
from qw_jax.runs.run_folder import RunFolder
from qw_jax.runs.stages import Earlier, Trained
from qw_jax.runs.starting import check_same_form, trained_actor


def blank_weights(network: Any) -> Arrays:
    """Zeros in the shape of a network's or a controller's weights."""
    shapes = jax.eval_shape(network.random_weights, jax.random.key(0))
    return {name: np.zeros(x.shape, x.dtype) for name, x in shapes.items()}


def stored_actor(arrays: Arrays, actor: MLP) -> Arrays:
    """The actor's weights among a checkpoint's arrays."""
    return arranged(arrays, {"params-actor": blank_weights(actor)})["params-actor"]


@dataclass(frozen=True)
class Train:
    """A `Stage`, which documents the methods."""

    recipe: Recipe

    @property
    def title(self) -> str:
        return self.recipe.recipe

    @property
    def needs(self) -> Mapping[str, Earlier]:
        alone, before = replace(self.recipe, stages={}), [None, *self.recipe.stages]
        stages = zip(self.recipe.stages.items(), before, strict=False)
        return {name: Earlier(config.changed(alone, changes), last) for (name, changes), last in stages}

    @property
    def iterations(self) -> int:
        return -(-self.recipe.steps // self.steps_per_iteration)

    @property
    def steps_per_iteration(self) -> int:
        return self.recipe.ppo.steps_per_iteration

    def check(self, robot: Robot, initial: StoredPolicy | None) -> None:
        check_recipe(self.recipe, robot)
        for name, earlier in self.needs.items():
            if earlier.recipe.robot != self.recipe.robot:
                raise InputError(f"The stage '{name}' has another robot; all stages train the same one.")
            check_same_form(f"The stage '{name}'", earlier.recipe, self.recipe)
        if initial and not self.needs:
            trained_actor(initial, self.recipe)

    def create(self, run: RunFolder, robot: Robot, initial: StoredPolicy | None) -> None:
        run.create(self.recipe, robot, initial.file if initial and not self.needs else None)

    def prepare(self, run: RunFolder) -> None:
        check_recipe(self.recipe, run.robot())

    def learner(self, robot: Robot, run: RunFolder | None = None) -> PPO:
        recipe, env = self.recipe, make_task(self.recipe, robot)
        controller, encoder, estimation = env.controller, recipe.controller.encoder, None
        if encoder:
            footing = next(term.footing for term in controller.terms if isinstance(term, Encoder))
            estimation = Estimation(controller.term_networks, encoder.history, recipe.ppo, footing, env.remember)
        return PPO(
            task=env,
            actor=controller.actor,
            critic=MLP(env.critic_mirror, recipe.controller.hidden, mirror.SCALAR),
            settings=recipe.ppo,
            iterations=self.iterations,
            mesh=devices.make_mesh(recipe.ppo),
            exploration=Gaussian(controller.action_mirror.size, reported=len(robot.anatomy.joint_names)),
            estimator=estimation,
        )

    def first_weights(self, run: RunFolder) -> tuple[Arrays, np.ndarray] | None:
        if run.initial_policy_file.exists():
            return trained_actor(open_file(run.initial_policy_file), self.recipe)
        return trained_actor(finished_policy(run.stage([*self.needs][-1])), self.recipe) if self.needs else None

    def trained(self, run: RunFolder, arrays: Arrays | None) -> Trained:
        assert arrays
        controller = make_controller(self.recipe, run.robot())
        of_terms = prefixed({name: blank_weights(network) for name, network in controller.term_networks.items()})
        weights = arranged(arrays, {"encoder-weights": of_terms})["encoder-weights"]
        return Trained(Policy(controller), stored_actor(arrays, controller.actor) | weights, arrays["params-log_std"])

    def untrained(self, robot: Robot) -> Trained:
        controller = make_controller(self.recipe, robot)
        return Trained(Policy(controller), blank_weights(controller), [])
