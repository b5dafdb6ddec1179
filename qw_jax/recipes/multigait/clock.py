"""The clock of `controller.gaits`, whose gait and frequency may change at any moment."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.settings import GaitRange
from qw_jax.control.terms import Carry, Percept
from qw_jax.recipes.shared.clock import ClockTask, ClockTerm, Pattern, wrap
from qw_jax.tasks.curriculum import CurriculumParams
from qw_jax.tasks.events import Event
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.randomisation import favouring_ends
from qw_jax.tasks.rewards import REWARDS
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene

CATCH_UP = 4.0  # a leg that lags by a tenth of a stride would run 40% faster,
MOST_HURRY = 0.35  # but for this limit
SCRAMBLED_SHARE, SCRAMBLED_S = 0.04, 0.48  # of the time, and how long at once, the legs have other offsets


class Clock(NamedTuple):
    """No phase ever jumps: after a change of pattern, legs hurry or wait until they fit."""

    pattern: Pattern
    phases: jax.Array
    beat: jax.Array  # where each leg would be, in strides, with no offset
    stepping: jax.Array  # 0 for a leg that stays down because the robot should stand

    @staticmethod
    def start() -> "Clock":
        return Clock(Pattern(*jnp.zeros((3, 4))), *jnp.zeros((3, 4)))

    def seated(self, gait: GaitRange) -> "Clock":
        """With the legs where a steady `gait` has them at this beat, and a frequency in its range."""
        own = Pattern.of(gait, jnp.clip(self.pattern.frequency_hz[0] * gait.periods[0], *gait.frequency_hz))
        return self._replace(pattern=own, phases=own.phases(self.beat + own.offsets))

    def after(self, dt_s: float, moving: jax.Array) -> "Clock":
        offsets, _, frequency_hz = self.pattern
        strides = self.pattern.strides(self.phases)
        strides = jnp.where(jnp.max(self.stepping) > 0, strides, self.beat + offsets)  # at rest, nothing can jump
        lag = wrap(self.beat + offsets - strides + 0.5) - 0.5
        shared = jnp.sum(lag) / 4  # the beat gives way by this much, so that the legs change least
        hurry = jnp.clip(CATCH_UP * (lag - shared), -MOST_HURRY, MOST_HURRY)
        phases = self.pattern.phases(strides + frequency_hz * dt_s * (1 + hurry))
        stepping = jnp.where(phases < np.pi, self.stepping, moving)  # a swing is finished, and never joined midway
        return Clock(self.pattern, phases, wrap(self.beat - shared + frequency_hz * dt_s), stepping)


class GaitClock(ClockTerm):
    """Under a selector, which sets the pattern."""

    name = "clock"

    def init(self, now: Percept) -> Clock:
        return Clock.start()

    def update(self, state: Clock, now: Percept) -> Clock:
        return state.after(self.dt_s, now.moving)

    def legs(self, state: Clock, now: Percept) -> tuple[jax.Array, jax.Array]:
        return state.phases, state.stepping

    def features(self, state: Clock, now: Percept) -> Features:
        return mirror.join(super().features(state, now), mirror.unchanged(state.pattern.frequency_hz[:1] - 2))

    def outputs(self, state: Clock, now: Percept) -> dict[str, jax.Array]:
        return super().outputs(state, now) | {"gait": jnp.ones(1), "stride_hz": state.pattern.frequency_hz[:1]}

    def metadata(self) -> dict[str, Any]:
        return {"gait_names": list(self.settings.gaits)}


class SingleGaitClock(GaitClock):
    """Of one gait, at the frequency that the user gives."""

    @property
    def gait(self) -> GaitRange:
        (gait,) = self.settings.gaits.values()
        return gait

    def example_inputs(self) -> dict[str, np.ndarray]:
        return {"frequency": np.full(1, 2.0)}

    def receive(self, state: Clock, inputs: Mapping[str, jax.Array]) -> Clock:
        low, high = self.gait.frequency_hz
        frequency_hz = jnp.where(inputs["frequency"] > 0, jnp.clip(inputs["frequency"], low, high), high)
        return state._replace(pattern=Pattern.of(self.gait, frequency_hz))

    def top_speed_m_s(self, state: Clock) -> jax.Array:
        frequency_hz = state.pattern.frequency_hz[0] * self.gait.periods[0]
        return jnp.minimum(self.gait.top_m_s, self.gait.stride_m * frequency_hz)

    def limit_command(self, state: Clock, command: jax.Array) -> jax.Array:
        top = self.top_speed_m_s(state)
        return jnp.concatenate([jnp.clip(command[:2], -top, top), command[2:]])


class GaitTask(ClockTask):
    """Draws a single gait's frequency, and shrinks each command to what that and the curriculum allow."""

    def with_command(
        self, env: Scene, key: jax.Array, carry: Carry, command: jax.Array, curriculum: CurriculumParams
    ) -> tuple[Carry, jax.Array]:
        fastest = float(env.controller.command_scale[0])
        top, forward = curriculum.speed_level * fastest, command[0]
        if isinstance(self.clock, SingleGaitClock):
            low, high = self.clock.gait.frequency_hz
            clock = self.clock.receive(carry[GaitClock.name], {"frequency": low + favouring_ends(key) * (high - low)})
            carry, top = carry | {GaitClock.name: clock}, jnp.minimum(top, self.clock.top_speed_m_s(clock))
            if self.clock.gait.flies:  # it is for going fast
                forward = jnp.where(forward > 0, jnp.sqrt(fastest * forward), forward)
        forward = jnp.where(forward > 0, forward * top / fastest, jnp.maximum(forward, -top))
        return carry, jnp.array([forward, jnp.clip(command[1], -top / 2, top / 2), command[2]])

    def metrics(self, moment: Moment, state: EnvState) -> dict[str, jax.Array]:
        rewards = {"power_w": "absolute_power", "agreement": "contact_match", "fastest_joint_rad_s": "fastest_joint"}
        return {name: REWARDS[reward](moment) for name, reward in rewards.items()} | {"speed_m_s": moment.velocity[0]}


def scrambling(gait: GaitRange) -> Event:
    """Now and then the phases jump out of step and back, as they do when the policy takes over from another gait."""

    def change(env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        clock, draw = state.carry[GaitClock.name], jax.random.uniform(key, (5,))
        offsets = jnp.array(gait.offsets) + jnp.where(draw[4] < SCRAMBLED_SHARE, (draw[:4] - 0.5) / 2, 0)
        pattern = clock.pattern._replace(offsets=offsets)
        scrambled = clock._replace(pattern=pattern, phases=pattern.phases(clock.beat + offsets))
        return state._replace(carry=state.carry | {GaitClock.name: scrambled})

    return Event(change, SCRAMBLED_S, periodic=True)
