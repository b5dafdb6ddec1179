"""The multi-gait paper's last stages: a selector over finished gaits, and a student of finished experts."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qw_jax.control import mirror
from qw_jax.control.network import MLP, prefixed
from qw_jax.errors import InputError
from qw_jax.exporter.policy_file import stored_weights
from qw_jax.files import write_whole
from qw_jax.learn import devices
from qw_jax.learn.checkpoints import Arrays
from qw_jax.learn.exploration import Categorical
from qw_jax.learn.peers import wait_for_all_hosts
from qw_jax.learn.ppo import PPO
from qw_jax.learn.settings import PPOSettings
from qw_jax.recipes.assemble import make_controller, make_task
from qw_jax.recipes.checks import check_recipe
from qw_jax.recipes.multigait.choosing import Choosing
from qw_jax.recipes.multigait.experts import Teachers, distance_from_teacher
from qw_jax.recipes.multigait.hand_over import time_hand_overs
from qw_jax.recipes.multigait.recipes import gait_stage
from qw_jax.recipes.multigait.selector import Selector, Survey
from qw_jax.recipes.multigait.survey import take_survey
from qw_jax.recipes.multigait.variants import selector_of, single_gait
from qw_jax.recipes.stages import Train, blank_weights, stored_actor
from qw_jax.robots.robot import Robot
from qw_jax.runs.policy import StoredPolicy, finished_policy
from qw_jax.runs.run_folder import RunFolder
from qw_jax.runs.stages import Earlier, Trained
from qw_jax.runs.starting import trained_actor

CHOICES_PER_ROLLOUT = 8
# A selector with no table to start from. Its choices differ by far less than the noise in their rewards, so it takes
# short steps. A choice takes ten steps to simulate, so it is worth learning from again.
FROM_NOTHING: dict[str, Any] = {
    "epochs": 2,
    "discount": 0.9,
    "entropy": 0.04,
    "kl": 0.002,
    "learning_rate": 3e-4,
    "critic_learning_rate": 1e-3,
}
STUDENT_NOISE_SHARE = 0.3  # its experts have done the exploring

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _OverFrozenPolicies(Train):
    """Its earlier stages train side by side, and their policies stay as they are."""

    def _frozen(self, robot: Robot, run: RunFolder | None) -> dict[str, Arrays]:
        if run is None:
            return dict.fromkeys(self.needs, blank_weights(make_controller(self.recipe, robot)))
        return {name: stored_weights(finished_policy(run.stage(name)).file) for name in self.needs}

    def check(self, robot: Robot, initial: StoredPolicy | None) -> None:
        check_recipe(self.recipe, robot)


@dataclass(frozen=True)
class Distill(_OverFrozenPolicies):
    """PPO for a student that also imitates the nearest expert."""

    @property
    def needs(self) -> Mapping[str, Earlier]:
        recipe, speeds = self.recipe, self.recipe.controller.expert_speeds_m_s
        return {
            f"expert-{v:g}": Earlier(replace(recipe, commands=replace(recipe.commands, only_m_s=v))) for v in speeds
        }

    @property
    def _initial_std(self) -> float:
        return STUDENT_NOISE_SHARE * self.recipe.ppo.initial_std

    def create(self, run: RunFolder, robot: Robot, initial: StoredPolicy | None) -> None:
        run.create(self.recipe, robot, initial.file if initial else None)

    def learner(self, robot: Robot, run: RunFolder | None = None) -> PPO:
        env = make_task(self.recipe, robot)
        taught = replace(env, terms=[*env.terms, Teachers(list(self._frozen(robot, run).values()))])
        settings = replace(self.recipe.ppo, initial_std=self._initial_std, entropy=0)
        return replace(super().learner(robot), task=taught, settings=settings, imitation=distance_from_teacher)

    def first_weights(self, run: RunFolder) -> tuple[Arrays, np.ndarray] | None:
        """Without --init-from, the student starts as its middle expert, which already walks."""
        if run.initial_policy_file.exists():
            return super().first_weights(run)
        middle = [*self.needs][len(self.needs) // 2]
        weights, log_std = trained_actor(finished_policy(run.stage(middle)), self.recipe)
        return weights, np.full_like(log_std, np.log(self._initial_std))


@dataclass(frozen=True)
class Select(_OverFrozenPolicies):
    """A survey of the gaits, and then PPO for the selector's network. The table and the FSM need only the survey."""

    @property
    def title(self) -> str:
        return f"the selector of {self.recipe.recipe}"

    @property
    def needs(self) -> Mapping[str, Earlier]:
        return {name: Earlier(gait_stage(self.recipe, name)) for name in self.recipe.controller.gaits}

    @property
    def _learned(self) -> bool:
        return bool(self.recipe.controller.selector and self.recipe.controller.selector.learned)

    @property
    def _ppo(self) -> PPOSettings:
        """The gaits' settings, for steps that are several of theirs long."""
        ppo = replace(self.recipe.ppo, optimiser=self.recipe.choices.optimiser)
        discount = ppo.discount**self.recipe.controller.steps_per_choice
        ppo = replace(ppo, horizon=CHOICES_PER_ROLLOUT, discount=discount, first_discount=0, gae_lambda=0.8)
        selector = self.recipe.controller.selector
        return replace(ppo, kl=ppo.kl / 4) if selector and selector.table else replace(ppo, **FROM_NOTHING)

    @property
    def steps_per_iteration(self) -> int:
        return self._ppo.steps_per_iteration * self.recipe.controller.steps_per_choice

    @property
    def iterations(self) -> int:
        choices = round(self.recipe.choices.steps_share * self.recipe.steps / self.recipe.controller.steps_per_choice)
        return max(1, -(-choices // self._ppo.steps_per_iteration)) if self._learned else 0

    def check(self, robot: Robot, initial: StoredPolicy | None) -> None:
        super().check(robot, initial)
        if self.recipe.choices.train_gaits:
            return
        if initial is None:
            raise InputError("This run takes its gaits as they are; name a multi-gait policy with --init-from.")
        ours, theirs = self.recipe.controller, initial.recipe.controller
        same_form = replace(ours, selector=theirs.selector, gaits=theirs.gaits, trim_s=theirs.trim_s) == theirs
        same_gaits = all(
            name in theirs.gaits and replace(theirs.gaits[name], steps_share=gait.steps_share) == gait
            for name, gait in ours.gaits.items()
        )
        if not same_gaits or not same_form or initial.recipe.commands.limits != self.recipe.commands.limits:
            raise InputError(
                f"The gaits or commands of {initial.name} differ from this run's; set choices.train_gaits."
            )
        if initial.robot.name != robot.name:
            raise InputError(f"{initial.name} is for the {initial.robot.name}; give that --robot.")
        selector_of(initial)

    def create(self, run: RunFolder, robot: Robot, initial: StoredPolicy | None) -> None:
        if initial and not self.recipe.choices.train_gaits:
            for name in self.needs:
                write_whole(run.stage(name).policy_file, single_gait(initial, name))
                run.stage(name).initial_policy_file.unlink(missing_ok=True)
        run.create(self.recipe, robot, None)

    def choosing(self, robot: Robot, policies: Mapping[str, Any], survey: Survey | None) -> Choosing:
        # `choices.fall` keeps a fall from paying, and clipping would hide the peaks of a gait's power.
        task = replace(self.recipe.task, clip_reward=False)
        task = replace(task, blind_share=self.recipe.choices.blind * task.blind_share)
        legs = make_task(replace(self.recipe, task=task), robot)
        return Choosing(legs, Selector(legs.controller, survey), dict(policies), self.recipe.choices)

    def prepare(self, run: RunFolder) -> None:
        super().prepare(run)
        if not run.survey_file.exists() and devices.is_writer():
            log.info("Measuring the cost and the feasible range of each gait")
            env = self.choosing(run.robot(), prefixed(self._frozen(run.robot(), run)), None)
            survey = take_survey(env)
            survey = survey._replace(hand_over=time_hand_overs(env, survey))
            write_whole(run.survey_file, json.dumps(replace(env.selector, survey=survey).survey_data()))
        wait_for_all_hosts()

    def _survey(self, run: RunFolder | None) -> Survey:
        """The run's, or a blank one."""
        settings, gaits = self.recipe.controller.selector, len(self.needs)
        assert settings
        table = np.ones((settings.speeds, gaits * settings.frequencies * len(settings.lifts)))
        if run is None:
            return Survey(table, table, table, table, table > 0, np.zeros((gaits, gaits)))
        if not run.survey_file.exists():
            raise InputError(f"{run.path} has no survey yet; go on with `qw train --resume` and that folder.")
        try:
            survey = Survey.from_data(json.loads(run.survey_file.read_bytes()))
            np.reshape(survey.tables, (len(survey.tables), *table.shape))
            if survey.hand_over is not None:
                np.reshape(survey.hand_over, (gaits, gaits))
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{run.survey_file} is damaged or does not fit config.toml; delete it and resume."
            ) from None
        return survey

    def learner(self, robot: Robot, run: RunFolder | None = None) -> PPO:
        task = self.choosing(robot, prefixed(self._frozen(robot, run)), self._survey(run))
        critic = MLP(task.critic_mirror, self.recipe.controller.hidden, mirror.SCALAR)
        # A choice shows its worth only when it is kept: one high step frees no foot from a wall.
        choice = Categorical(task.action_size, task.selector.logits, steady=not task.selector.settings.table)
        mesh = devices.make_mesh(self._ppo)
        return PPO(task, task.selector.network, critic, self._ppo, self.iterations, mesh, choice)

    def first_weights(self, run: RunFolder) -> None:
        return None

    def trained(self, run: RunFolder, arrays: Arrays | None) -> Trained:
        selector = Selector(make_controller(self.recipe, run.robot()), self._survey(run))
        own = {"selector": stored_actor(arrays, selector.network)} if arrays else {}
        log_std = {name: finished_policy(run.stage(name)).controller.metadata["action_log_std"] for name in self.needs}
        return Trained(selector, prefixed(self._frozen(run.robot(), run) | own), log_std)

    def untrained(self, robot: Robot) -> Trained:
        selector = Selector(make_controller(self.recipe, robot), self._survey(None))
        return Trained(
            selector, prefixed(self._frozen(robot, None) | {"selector": blank_weights(selector.network)}), []
        )
