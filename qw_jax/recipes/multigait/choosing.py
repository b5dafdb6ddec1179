"""The selector's environment: each step is one choice, which the frozen policies then carry out."""

from dataclasses import dataclass, replace
from functools import cached_property

import jax
import jax.numpy as jnp

from qw_jax.control import mirror
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.network import Weights
from qw_jax.recipes.multigait.height_scan import map_features, sensed_heights, true_heights
from qw_jax.recipes.multigait.selector import SELECTION, Selector
from qw_jax.tasks.curriculum import CurriculumParams, Schedule
from qw_jax.tasks.env import Locomotion
from qw_jax.tasks.settings import Choices
from qw_jax.tasks.state import EnvState
from qw_jax.transition import Transition


@dataclass(frozen=True, eq=False)
class Choosing:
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
    def working_bytes(self) -> int:
        return self.legs.working_bytes

    @property
    def choice_s(self) -> float:
        return self.selector.steps_per_choice * self.legs.dt_s

    @property
    def action_size(self) -> int:
        return len(self.selector.choices)

    @cached_property
    def critic_mirror(self) -> Mirror:
        return mirror.of(lambda: self._critic_features(self.reset(jax.random.PRNGKey(0))))

    def reset(self, key: jax.Array, params: CurriculumParams | None = None) -> EnvState:
        state = self.legs.reset(key, params)
        return state._replace(carry=self.selector.init() | state.carry)

    def apply_events(
        self, state: EnvState, key: jax.Array, steps: int, params: CurriculumParams | None = None
    ) -> EnvState:
        return self.legs.apply_events(state, key, steps * self.selector.steps_per_choice, params)

    def observe(self, state: EnvState) -> dict[str, jax.Array]:
        seen = self.selector.observation(state.carry, state.sensed, state.command, sensed_heights(state))
        obs = {"actor": seen.values, "critic": self._critic_features(state).values}
        return obs | self.selector.logit_terms(state.carry, state.command)

    def step(self, before: EnvState, choice: jax.Array, params: CurriculumParams | None = None) -> Transition:
        """`choice` is one-hot."""
        state, steps = self.carry_out(before, choice, params)
        up = jnp.cumsum(steps.done) == steps.done
        metrics = {name: jnp.where(up, values, 0).mean() for name, values in steps.metrics.items()}
        last_choice = before.carry[SELECTION].choice
        change = last_choice.sum() * (choice - last_choice) @ self.selector.patterns
        own = {
            "reward/fall": -self.settings.fall * metrics["falls_per_s"],
            "reward/change": -self.settings.change * jnp.linalg.norm(change) / self.choice_s,
        }
        metrics |= own | {"reward": metrics["reward"] + sum(own.values())}
        return Transition(state, metrics["reward"] * self.choice_s, steps.done.any(), steps.diverged.any(), metrics)

    def carry_out(
        self, state: EnvState, choice: jax.Array, params: CurriculumParams | None = None
    ) -> tuple[EnvState, Transition]:
        """Run the policies until the next choice is due. The second result has each step's outcome."""

        def advance(state: EnvState, _: None) -> tuple[EnvState, Transition]:
            carry, _now, action = self.selector.carry_out(self.policies, state.carry, state.sensed, state.command)
            step = self.legs.step(state._replace(carry=carry), action, params)
            return step.state, step._replace(state=None)

        chosen = state.carry | {SELECTION: state.carry[SELECTION]._replace(choice=choice)}
        return jax.lax.scan(advance, state._replace(carry=chosen), length=self.selector.steps_per_choice)

    def _critic_features(self, state: EnvState) -> Features:
        return mirror.join(
            self.legs.critic_features(state),
            Features(state.command * (2 / self.legs.controller.command_scale), mirror.COMMAND),
            map_features(true_heights(state)),
            self.selector.last_choice(state.carry),
        )
