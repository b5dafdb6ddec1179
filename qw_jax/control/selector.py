"""Several gaits' policies under one clock, and the selector that picks a gait and its frequency."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import clock, height_map, mirror
from qw_jax.control.controller import Carry, Controller
from qw_jax.control.mirror import Features
from qw_jax.control.network import Perceptron, Weights, within
from qw_jax.control.settings import SelectorSettings

FRAMES_APART = 5  # the selector reads every fifth frame of the history
TURN_RADIUS_M = 0.2  # turning moves the feet as this times the yaw rate would
INFEASIBLE = 10.0  # a handicap that no logit of the network outweighs
ROUGH_TRUST = 0.2  # rewards among obstacles differ far more, and are less certain
# Slow strides fare worse at edges than training shows, so each hertz up to this adds 1 to the rough reward.
BRISK_HZ = 2.1
TEMPERATURE = 0.01  # a choice with this much more handicap starts out e times less likely
LEAST_LOGIT = 90.0
MOST_LOGIT = 8.0  # of the network, whose outputs otherwise grow until they drown the survey
LEVEL_SWAY, DIAL_SWAY = 0.05, 0.6  # the survey knows only the middle of a dial
LOYALTY = 0.7  # added to the last choice's logit, so that a tie does not chatter
COPING_SHARE = 0.15  # a gait that would miss the speed by more than this is not kept waiting


class Survey(NamedTuple):
    """What each choice did: (speed, choice). All but `rough_reward` are from level ground."""

    cost: np.ndarray  # of transport
    reward: np.ndarray  # the selector's, per second
    rough_reward: np.ndarray  # on the hardest courses
    miss_m_s: np.ndarray  # of the mean speed
    feasible: np.ndarray
    hand_over: np.ndarray | None = None  # (gait, gait) the beat at which the first best gives way to the second

    @property
    def tables(self) -> tuple[np.ndarray, ...]:
        return self.cost, self.reward, self.rough_reward, self.miss_m_s, self.feasible


class Selection(NamedTuple):
    """The selector's memory. Zeros start it."""

    choice: jax.Array  # one-hot
    mix: jax.Array  # the weight of each gait's action
    ticks: jax.Array  # (1,) steps of the policies until the next choice


def joined_logits(output: jax.Array, given: dict[str, jax.Array]) -> jax.Array:
    """The network's output, on top of the selector's `prior` and times its `sway`."""
    return given["prior"] + given["sway"] * MOST_LOGIT * jnp.tanh(output / MOST_LOGIT)


@dataclass(frozen=True, eq=False)
class Selector:
    legs: Controller  # every gait's policy has this form
    survey: Survey | None = None

    @property
    def settings(self) -> SelectorSettings:
        assert self.legs.settings.selector
        return self.legs.settings.selector

    @property
    def steps_per_choice(self) -> int:
        return self.legs.settings.steps_per_choice

    @cached_property
    def choices(self) -> list[tuple[str, float]]:
        """Each gait at each of its frequencies."""
        gaits, count = self.legs.settings.gaits, self.settings.frequencies
        return [(name, float(hz)) for name, g in gaits.items() for hz in np.linspace(*g.frequency_hz, count).round(4)]

    @cached_property
    def speeds_m_s(self) -> np.ndarray:
        """Those of the survey."""
        count = self.settings.speeds
        return (np.arange(1, count + 1) * self.legs.command_limits[0, 1] / count).astype(np.float32)

    @cached_property
    def patterns(self) -> np.ndarray:
        """(choice, 12) the offsets, swing shares and frequencies."""
        with jax.ensure_compile_time_eval():
            rows = [clock.pattern(self.legs.settings.gaits[name], hz) for name, hz in self.choices]
        return np.array(rows, np.float32).reshape(-1, 12)

    @cached_property
    def _gait_of_choice(self) -> np.ndarray:
        return np.repeat(np.eye(len(self.legs.settings.gaits), dtype=np.float32), self.settings.frequencies, axis=0)

    @cached_property
    def network(self) -> Perceptron:
        def seen() -> Features:
            return self.observe(self.legs.start(), self.start(), jnp.zeros(3), jnp.zeros(len(height_map.GRID_M)))

        return Perceptron(mirror.of(seen), self.settings.hidden, mirror.flips(*[1] * len(self.choices)))

    def start(self) -> Selection:
        return Selection(jnp.zeros(len(self.choices)), jnp.zeros(len(self.legs.settings.gaits)), jnp.zeros(1))

    def observe(self, carry: Carry, selection: Selection, command: jax.Array, heights: jax.Array) -> Features:
        encoder = self.legs.encoder
        assert encoder and carry.window is not None
        size, frame = encoder.frame_size, mirror.chain([encoder.reading, encoder.action])
        return mirror.join(
            Features(self.legs.clipped(command) * (2 / self.legs.command_scale), mirror.COMMAND),
            self.legs.context(carry, command),
            height_map.features(heights),
            *(Features(carry.window[i : i + size], frame) for i in range(0, len(carry.window), FRAMES_APART * size)),
            Features(2 * selection.choice, mirror.flips(*[1] * len(self.choices))),
        )

    def prior(self, carry: Carry, selection: Selection, command: jax.Array) -> jax.Array:
        """Logits from the survey alone, which are all that a state machine has.

        They rule out what is infeasible. A state machine goes by the cost on level ground, wherever it is.
        """
        assert self.survey
        measured = -self.survey.reward if self.settings.learned else self.survey.cost
        rough = self.survey.rough_reward + np.minimum([hz for _, hz in self.choices], BRISK_HZ)
        barred = INFEASIBLE * (2 + self.survey.miss_m_s)
        tables = (np.where(self.survey.feasible, x, barred) for x in (measured, -ROUGH_TRUST * rough))
        on_level, among_obstacles = (
            (x - x.min(axis=1, keepdims=True)).astype(np.float32) / TEMPERATURE for x in tables
        )
        level = self._ease(carry) if self.settings.learned else 1.0
        between = self._between_speeds(carry, command)
        handicaps = level * (between @ on_level) + (1 - level) * (between @ among_obstacles)
        return LOYALTY * selection.choice + jnp.maximum(-jnp.max(-handicaps) - handicaps, -LEAST_LOGIT)

    def _between_speeds(self, carry: Carry, command: jax.Array) -> jax.Array:
        """Weights on the survey's speeds. A choice must last until the next one, by when the robot may go faster."""

        def pace(aim: jax.Array) -> jax.Array:
            return jnp.maximum(jnp.sqrt(jnp.sum(aim[:2] * aim[:2])), TURN_RADIUS_M * jnp.abs(aim[2]))

        now, soon = self.legs.aim(carry, command), self.legs.eased(carry, command, 1 / self.settings.rate_hz)
        speeds = self.speeds_m_s
        speed = jnp.clip(jnp.maximum(pace(now), pace(soon)), speeds[0], speeds[-1])
        return jnp.maximum(1 - jnp.abs(speeds - speed) / speeds[0], 0)

    def sway(self, carry: Carry) -> jax.Array:
        """(1,) the factor on the network's logits. On level ground, where the survey is exact, it only breaks ties."""
        return 1 - (1 - (DIAL_SWAY if carry.dial else LEVEL_SWAY)) * self._ease(carry)

    def _ease(self, carry: Carry) -> jax.Array:
        assert carry.relief_m is not None
        return height_map.ease(2 * carry.relief_m)

    def follow(self, carry: Carry, selection: Selection, command: jax.Array) -> tuple[Carry, Selection]:
        """One step towards the choice. The clock takes its pattern, and the mix its gait: at once or over `blend_s`."""
        assert carry.clock
        wanted = selection.choice @ self._gait_of_choice
        most = 1 / max(1, self.settings.blend_s * self.legs.settings.rate_hz)
        others = jnp.maximum(selection.mix - most, 0) * (1 - wanted)
        row, mix = selection.choice @ self.patterns, others + wanted * (1 - jnp.sum(others))
        if self.survey and self.survey.hand_over is not None:
            waits = self._waits(carry, selection.mix, wanted, command)
            row, mix = jnp.where(waits, jnp.concatenate(carry.clock.pattern), row), jnp.where(waits, selection.mix, mix)
        changed = carry.clock._replace(pattern=clock.Pattern(row[:4], row[4:8], row[8:]))
        return carry._replace(clock=changed), selection._replace(mix=mix)

    def _waits(self, carry: Carry, mix: jax.Array, wanted: jax.Array, command: jax.Array) -> jax.Array:
        """A new gait waits for the beat at which it jolts the joints least, as long as the old one keeps up."""
        assert carry.clock and self.survey and self.survey.hand_over is not None
        since = clock.wrap(carry.clock.beat[0] - jnp.sum(mix @ self.survey.hand_over * wanted))
        at_beat = since < 1.5 * carry.clock.pattern.frequency_hz[0] / self.legs.settings.rate_hz
        running = jnp.where(jnp.abs(self.patterns - jnp.concatenate(carry.clock.pattern)).sum(axis=1) < 1e-3, 1.0, 0.0)
        copes = (self.survey.miss_m_s < COPING_SHARE * self.speeds_m_s[:, None]).astype(np.float32)
        keeps_up = jnp.sum(self._between_speeds(carry, command) @ copes * running) > 0.5
        return (jnp.sum(mix * wanted) <= 0) & (jnp.max(carry.clock.stepping) > 0) & keeps_up & ~at_beat

    def action(self, weights: Weights, mix: jax.Array, carry: Carry, observation: jax.Array) -> jax.Array:
        """Each policy reads its own gait off the clock's beat. The phases in between two gaits would topple it."""
        assert carry.clock
        action = jnp.zeros(())
        for i, (name, gait) in enumerate(self.legs.settings.gaits.items()):
            seen = self.legs.reobserved(observation, carry._replace(clock=carry.clock.seated(gait)))
            action += mix[i] * self.legs.network(within(weights, name), seen, carry)
        return action

    def decide(
        self, weights: Weights, carry: Carry, selection: Selection, command: jax.Array, heights: jax.Array
    ) -> tuple[Carry, Selection]:
        """One step of the deployed selector, which takes its likeliest choice whenever one is due."""
        logits = self.prior(carry, selection, command)
        if self.settings.learned:
            seen = self.observe(carry, selection, command, heights).values
            output = self.network(within(weights, "selector"), seen)
            logits = joined_logits(output, {"prior": logits, "sway": self.sway(carry)})
        rank = jnp.where(logits >= jnp.max(logits), np.arange(len(self.choices), dtype=np.float32), -1)
        best, due = jnp.where(rank >= jnp.max(rank), 1.0, 0.0), selection.ticks < 0.5
        ticks = jnp.where(due, float(self.steps_per_choice), selection.ticks) - 1
        return self.follow(carry, Selection(jnp.where(due, best, selection.choice), selection.mix, ticks), command)
