"""The selector's environment: each step is one choice, which the frozen policies then carry out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp

from qw_jax.control import height_map, mirror
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.network import Weights
from qw_jax.control.selector import Selection, Selector
from qw_jax.imports import Env, State
from qw_jax.tasks import steering
from qw_jax.tasks.curriculum import Lesson, Schedule
from qw_jax.tasks.env import Locomotion
from qw_jax.tasks.episode import Episode, privileged
from qw_jax.tasks.settings import Choices


class Outing(NamedTuple):
    episode: Episode
    selection: Selection


@dataclass(frozen=True, eq=False)
class Choosing(Env):
    """`legs` pays the selector's rewards that count at every step; this adds those for falling and for changing."""

    legs: Locomotion
    selector: Selector
    policies: Weights  # each gait's, under its name
    settings: Choices

    @cached_property
    def curriculum(self) -> Schedule:
        """The policies have been through the courses' levels already."""
        return replace(self.legs.curriculum, courses=None)

    @property
    def episode_steps(self) -> int:
        return max(1, self.legs.episode_steps // self.selector.steps_per_choice)

    @property
    def event_steps(self) -> int:
        return max(1, self.legs.event_steps // self.selector.steps_per_choice)

    @property
    def choice_s(self) -> float:
        return self.selector.steps_per_choice * self.legs.dt_s

    @property
    def backend(self) -> str:
        return self.legs.backend

    @property
    def action_size(self) -> int:
        return len(self.selector.choices)

    @property
    def observation_size(self) -> dict[str, int]:
        return {"actor": len(self.selector.network.inputs.sign), "critic": len(self.critic_mirror.sign)}

    @cached_property
    def critic_mirror(self) -> Mirror:
        return mirror.of(lambda: self._privileged(self.start(jax.random.PRNGKey(0))))

    def reset(self, rng: jax.Array) -> State:
        outing = self.start(rng)
        return State(outing, self.observe(outing), reward=jnp.zeros(()), done=jnp.zeros(()))

    def start(self, key: jax.Array, lesson: Lesson | None = None) -> Outing:
        return Outing(self.legs.start(key, lesson), self.selector.start())

    def surprise(self, outing: Outing, key: jax.Array, steps: int, lesson: Lesson | None = None) -> Outing:
        episode = self.legs.surprise(outing.episode, key, steps * self.selector.steps_per_choice, lesson)
        return outing._replace(episode=episode)

    def observe(self, outing: Outing) -> dict[str, jax.Array]:
        (episode, selection), selector = outing, self.selector
        return {
            "actor": selector.observe(episode.carry, selection, episode.command, self.legs.heights(episode)).values,
            "critic": self._privileged(outing).values,
            "prior": selector.prior(episode.carry, selection, episode.command),
            "sway": selector.sway(episode.carry),
        }

    def step(self, state: State, choice: jax.Array, lesson: Lesson | None = None) -> State:
        """`choice` is one-hot."""
        before: Outing = state.pipeline_state
        (episode, selection), steps = self.carry_out(before, choice, lesson)
        broken = steps.info["broken"].any()
        up = jnp.cumsum(steps.done) == steps.done
        metrics = {name: jnp.where(up, values, 0).mean() for name, values in steps.metrics.items()}
        change = before.selection.choice.sum() * (choice - before.selection.choice) @ self.selector.patterns
        own = {
            "reward/fall": -self.settings.fall * metrics["falls_per_s"],
            "reward/change": -self.settings.change * jnp.linalg.norm(change) / self.choice_s,
        }
        metrics |= own | {"reward": metrics["reward"] + sum(own.values())}
        outing = Outing(episode, selection)
        reward, done = metrics["reward"] * self.choice_s, steps.done.max()
        return State(outing, self.observe(outing), reward, done, metrics, info={"broken": broken})

    def carry_out(self, outing: Outing, choice: jax.Array, lesson: Lesson | None = None) -> tuple[Outing, State]:
        """Run the policies until the next choice is due. The second result has each step's outcome."""

        def advance(outing: Outing, _: None) -> tuple[Outing, State]:
            carry, selection = self.selector.follow(outing.episode.carry, outing.selection, outing.episode.command)
            episode = outing.episode._replace(carry=carry)
            carry, seen = self.legs.controller.observe(episode.carry, episode.sensed, episode.command)
            action = self.selector.action(self.policies, selection.mix, carry, seen.values)
            state = self.legs.step(State(episode, {}, jnp.zeros(()), jnp.zeros(())), action, lesson)
            return Outing(state.pipeline_state, selection), state.replace(pipeline_state=None, obs={})

        chosen = outing._replace(selection=outing.selection._replace(choice=choice))
        return jax.lax.scan(advance, chosen, length=self.selector.steps_per_choice)

    def _privileged(self, outing: Outing) -> Features:
        episode, controller = outing.episode, self.legs.controller
        return mirror.join(
            privileged(self.legs.robot, controller, episode),
            Features(episode.command * (2 / controller.command_scale), mirror.COMMAND),
            height_map.features(steering.ground_heights(episode.world.terrain, episode.body)),
            Features(2 * outing.selection.choice, mirror.flips(*[1] * self.action_size)),
        )
