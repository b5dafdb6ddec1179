"""Several gaits' policies under one clock, and the selector that picks a gait, its frequency and its lift."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.network import MLP, Weights, within
from qw_jax.control.policy import Policy, Tensors, sensors_in
from qw_jax.control.settings import SelectorSettings
from qw_jax.control.terms import Carry, Percept
from qw_jax.recipes.multigait.clock import GaitClock
from qw_jax.recipes.multigait.encoder import Encoder
from qw_jax.recipes.multigait.height_scan import GRID_M, Relief, map_features
from qw_jax.recipes.multigait.rewards import ease
from qw_jax.recipes.shared.clock import Pattern, wrap
from qw_jax.recipes.shared.dial import Dial
from qw_jax.robots.signals import Sensors

SELECTION = "selection"  # its name in the carry
FRAMES_APART = 5  # the selector reads every fifth frame of the history
TURN_RADIUS_M = 0.2  # turning moves the feet as this times the yaw rate would
LEAST_LOGIT = 90.0  # how far below the others a masked choice lies
MOST_LOGIT = 8.0  # of the network, so that none outweighs the mask
MISS_HANDICAP = 10.0  # per m/s. Where no choice is feasible, those within 0.05 m/s of the best are left.
COPING_SHARE = 0.15  # a gait that would miss the speed by more than this is not kept waiting
# These are for the table and the state machine.
INFEASIBLE = 10.0  # a handicap that no logit of the network outweighs
ROUGH_TRUST = 0.2  # rewards among obstacles differ far more, and are less certain
# Slow strides fare worse at edges than training shows, so each hertz up to this adds 1 to the rough reward.
BRISK_HZ = 2.1
TEMPERATURE = 0.01  # a choice with this much more handicap starts out e times less likely
LEVEL_LOGIT_SCALE, DIAL_LOGIT_SCALE = 0.05, 0.6  # the survey knows only the middle of a dial
LIFT_HANDICAP = 2.0  # on level ground all lifts cost the same; this decides, and outweighs `LOYALTY`
LOYALTY = 0.7  # added to the last choice's logit, so that a tie does not chatter


class Choice(NamedTuple):
    gait: str
    frequency_hz: float
    lift: float  # the share of the map's relief that the gait is told


class Survey(NamedTuple):
    """What each choice did: (speed, choice). All but `rough_reward` are from level ground."""

    cost: np.ndarray  # of transport, in absolute work
    reward: np.ndarray  # the selector's, per second
    rough_reward: np.ndarray  # on the hardest courses
    miss_m_s: np.ndarray  # of the mean speed
    feasible: np.ndarray
    hand_over: np.ndarray | None = None  # (gait, gait) the beat at which the first best gives way to the second

    @property
    def tables(self) -> tuple[np.ndarray, ...]:
        return self.cost, self.reward, self.rough_reward, self.miss_m_s, self.feasible

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Survey":
        """From `survey.json`, or from a policy file's metadata."""
        return Survey(**{name: np.array(values) for name, values in dict(data["survey"]).items()})


class Selection(NamedTuple):
    """The selector's memory. Zeros start it."""

    choice: jax.Array  # one-hot
    mix: jax.Array  # the weight of each gait's action
    ticks: jax.Array  # (1,) steps of the policies until the next choice


def _lookup(shares: jax.Array, table: Any) -> jax.Array:
    """A blend of a table's rows. An accelerator's usual precision would round them."""
    return jnp.matmul(shares, table, precision="highest")


@dataclass(frozen=True, eq=False)
class Selector(Policy):
    """Every gait's policy has the form of `controller`. Without a survey it knows its sizes, but cannot act."""

    survey: Survey | None = None

    @property
    def settings(self) -> SelectorSettings:
        assert self.controller.settings.selector
        return self.controller.settings.selector

    @property
    def steps_per_choice(self) -> int:
        return self.controller.settings.steps_per_choice

    @cached_property
    def choices(self) -> list[Choice]:
        """Each gait at each of its frequencies, with each lift."""
        return [
            Choice(name, float(hz), lift)
            for name, gait in self.controller.settings.gaits.items()
            for hz in np.linspace(*gait.frequency_hz, self.settings.frequencies).round(4)
            for lift in self.settings.lifts
        ]

    @cached_property
    def traits(self) -> np.ndarray:
        """(choice, trait) its gait and frequency as a one-hot, then its lift as one without the first entry.

        The network has a logit for each trait, so what it learns of a lift holds at every frequency.
        """
        lifts = len(self.settings.lifts)
        pattern, lift = np.divmod(np.arange(len(self.choices)), lifts)
        return np.hstack([np.eye(pattern[-1] + 1)[pattern], np.eye(lifts)[lift, 1:]], dtype=np.float32)

    @cached_property
    def speeds_m_s(self) -> np.ndarray:
        """Those of the survey."""
        count = self.settings.speeds
        return (np.arange(1, count + 1) * self.controller.command_limits[0, 1] / count).astype(np.float32)

    @cached_property
    def patterns(self) -> np.ndarray:
        """(choice, 12) the offsets, swing shares and frequencies."""
        with jax.ensure_compile_time_eval():
            rows = [Pattern.of(self.controller.settings.gaits[name], hz) for name, hz, _ in self.choices]
        return np.array(rows, np.float32).reshape(-1, 12)

    @cached_property
    def _gait_of_choice(self) -> np.ndarray:
        gaits = len(self.controller.settings.gaits)
        return np.repeat(np.eye(gaits, dtype=np.float32), len(self.choices) // gaits, axis=0)

    @cached_property
    def network(self) -> MLP:
        def seen() -> Features:
            return self.observation(
                self.init(), self.controller.resting_sensors(), jnp.zeros(3), jnp.zeros(len(GRID_M))
            )

        return MLP(mirror.of(seen), self.settings.hidden, mirror.flips(*[1] * self.traits.shape[1]))

    def init(self) -> Carry:
        selection = Selection(
            jnp.zeros(len(self.choices)), jnp.zeros(len(self.controller.settings.gaits)), jnp.zeros(1)
        )
        return self.controller.init() | {SELECTION: selection}

    def survey_data(self) -> dict[str, Any]:
        """The `survey` and `feasible` entries of `survey.json` and of the file's metadata."""
        assert self.survey
        speeds, lifts = self.speeds_m_s.astype(float).round(4), len(self.settings.lifts)
        return {
            "survey": {name: x.tolist() for name, x in self.survey._asdict().items() if x is not None},
            "feasible": [
                {"gait": gait, "frequency_hz": hz, "speeds_m_s": [speeds[fits].min(), speeds[fits].max()]}
                for (gait, hz, _), fits in [*zip(self.choices, self.survey.feasible.T, strict=True)][::lifts]
                if fits.any()
            ],
        }

    def metadata(self) -> dict[str, Any]:
        return super().metadata() | self.survey_data()

    def observation(self, carry: Carry, sensors: Sensors, command: jax.Array, heights: jax.Array) -> Features:
        """The network's inputs: the command, the gaits' context, the map, some of the history and the last choice."""
        controller, window = self.controller, carry[Encoder.name]
        now = controller.percept(carry, sensors, command)
        frame = mirror.chain([now.reading.mirror, controller.action_mirror])
        return mirror.join(
            Features(controller.clipped(command) * (2 / controller.command_scale), mirror.COMMAND),
            controller.context(now),
            map_features(heights),
            *(Features(window[i : i + frame.size], frame) for i in range(0, len(window), FRAMES_APART * frame.size)),
            self.last_choice(carry),
        )

    def last_choice(self, carry: Carry) -> Features:
        return mirror.unchanged(2 * _lookup(carry[SELECTION].choice, self.traits))

    def logits(self, output: jax.Array, given: dict[str, jax.Array]) -> jax.Array:
        """The network's output, on top of the selector's `prior` and times its `logit_scale`."""
        bounded = MOST_LOGIT * jnp.tanh(output / MOST_LOGIT)
        return given["prior"] + given["logit_scale"] * _lookup(bounded, self.traits.T)

    def logit_terms(self, carry: Carry, command: jax.Array) -> dict[str, jax.Array]:
        """What `logits` takes. The paper's selector gets only a mask. A table leaves it little say."""
        if self.settings.learned and not self.settings.table:
            return {"prior": self._mask(carry, command), "logit_scale": jnp.ones(1)}
        on_level = DIAL_LOGIT_SCALE if Dial.name in carry else LEVEL_LOGIT_SCALE
        return {"prior": self._prior(carry, command), "logit_scale": 1 - (1 - on_level) * self._ease(carry)}

    def _mask(self, carry: Carry, command: jax.Array) -> jax.Array:
        """0 for each choice that is feasible at the commanded speed, and far below that for the rest."""
        assert self.survey
        barred = np.where(self.survey.feasible, 0, 1 + MISS_HANDICAP * self.survey.miss_m_s).astype(np.float32)
        handicaps = _lookup(self._between_speeds(carry, command), barred)
        return jnp.where(handicaps > jnp.min(handicaps) + 0.5, -LEAST_LOGIT, 0.0)

    def _prior(self, carry: Carry, command: jax.Array) -> jax.Array:
        """Logits from the survey alone, which are all that the table and the state machine have.

        They rule out what is infeasible. A state machine goes by the cost on level ground, wherever it is,
        and takes the lift that did best among obstacles.
        """
        assert self.survey
        measured = -self.survey.reward if self.settings.table else self.survey.cost
        rough = self.survey.rough_reward + np.minimum([each.frequency_hz for each in self.choices], BRISK_HZ)
        barred = INFEASIBLE * (2 + self.survey.miss_m_s)
        tables = (np.where(self.survey.feasible, x, barred) for x in (measured, -ROUGH_TRUST * rough))
        on_level, among_obstacles = (
            (x - x.min(axis=1, keepdims=True)).astype(np.float32) / TEMPERATURE for x in tables
        )
        if not self.settings.table:
            on_level += LIFT_HANDICAP * self._lesser_lifts(self.survey.rough_reward)
        level = self._ease(carry) if self.settings.table else 1.0
        between = self._between_speeds(carry, command)
        handicaps = level * _lookup(between, on_level) + (1 - level) * _lookup(between, among_obstacles)
        return LOYALTY * carry[SELECTION].choice + jnp.maximum(jnp.min(handicaps) - handicaps, -LEAST_LOGIT)

    def _lesser_lifts(self, rough_reward: np.ndarray) -> np.ndarray:
        """(speed, choice) true where another lift earns that gait and frequency more."""
        by_lift = rough_reward.reshape(len(rough_reward), -1, len(self.settings.lifts))
        return (by_lift < by_lift.max(axis=2, keepdims=True)).reshape(rough_reward.shape)

    def _between_speeds(self, carry: Carry, command: jax.Array) -> jax.Array:
        """Weights on the survey's speeds. A choice must last until the next one, by when the robot may go faster."""

        def pace(after_s: float) -> jax.Array:
            wanted = self.controller.filtered_command(carry, command, after_s)
            return jnp.maximum(jnp.sqrt(jnp.sum(wanted[:2] * wanted[:2])), TURN_RADIUS_M * jnp.abs(wanted[2]))

        speeds = self.speeds_m_s
        speed = jnp.clip(jnp.maximum(pace(0), pace(1 / self.settings.rate_hz)), speeds[0], speeds[-1])
        return jnp.maximum(1 - jnp.abs(speeds - speed) / speeds[0], 0)

    def _ease(self, carry: Carry) -> jax.Array:
        return ease(2 * carry[Relief.name])

    def follow(self, carry: Carry, command: jax.Array) -> Carry:
        """One step towards the choice. The clock takes its pattern, and the mix its gait: at once or over `blend_s`."""
        clock, selection = carry[GaitClock.name], carry[SELECTION]
        wanted = _lookup(selection.choice, self._gait_of_choice)
        most = 1 / max(1, self.settings.blend_s * self.controller.settings.rate_hz)
        others = jnp.maximum(selection.mix - most, 0) * (1 - wanted)
        row, mix = _lookup(selection.choice, self.patterns), others + wanted * (1 - jnp.sum(others))
        if self.survey and self.survey.hand_over is not None:
            waits = self._waits(carry, wanted, command)
            row, mix = jnp.where(waits, jnp.concatenate(clock.pattern), row), jnp.where(waits, selection.mix, mix)
        changed = clock._replace(pattern=Pattern(row[:4], row[4:8], row[8:]))
        return carry | {GaitClock.name: changed, SELECTION: selection._replace(mix=mix)}

    def _waits(self, carry: Carry, wanted: jax.Array, command: jax.Array) -> jax.Array:
        """A new gait waits for the beat at which it jolts the joints least, as long as the old one keeps up."""
        assert self.survey
        clock, mix = carry[GaitClock.name], carry[SELECTION].mix
        since = wrap(clock.beat[0] - jnp.sum(_lookup(mix, self.survey.hand_over) * wanted))
        at_beat = since < 1.5 * clock.pattern.frequency_hz[0] / self.controller.settings.rate_hz
        running = jnp.where(jnp.abs(self.patterns - jnp.concatenate(clock.pattern)).sum(axis=1) < 1e-3, 1.0, 0.0)
        copes = (self.survey.miss_m_s < COPING_SHARE * self.speeds_m_s[:, None]).astype(np.float32)
        coping = jnp.sum(_lookup(self._between_speeds(carry, command), copes) * running)  # once for each lift
        keeps_up = coping > 0.5 * len(self.settings.lifts)
        return (jnp.sum(mix * wanted) <= 0) & (jnp.max(clock.stepping) > 0) & keeps_up & ~at_beat

    def carry_out(
        self, weights: Weights, carry: Carry, sensors: Sensors, command: jax.Array
    ) -> tuple[Carry, Percept, jax.Array]:
        """One step under the present choice, in training as in the file: the carry to observe from, and the action.

        Each policy reads its own gait off the clock's beat. The phases in between two gaits would topple it.
        """
        carry = self.follow(carry, command)
        now, action = self.controller.observe(carry, sensors, command), jnp.zeros(())
        told = now.carry | {Relief.name: self._lift(carry) * now.carry[Relief.name]}
        for i, (name, gait) in enumerate(self.controller.settings.gaits.items()):
            seated = told | {GaitClock.name: now.carry[GaitClock.name].seated(gait)}
            action += carry[SELECTION].mix[i] * self.controller.action(
                within(weights, name), now._replace(carry=seated)
            )
        return carry, now, action

    def _lift(self, carry: Carry) -> jax.Array:
        """(1,) that of the present choice."""
        return _lookup(carry[SELECTION].choice, np.array([[each.lift] for each in self.choices], np.float32))

    def act(self, weights: Weights, carry: Carry, inputs: Tensors) -> tuple[Percept, jax.Array, Tensors]:
        carry = self._choose(weights, carry, inputs)
        carry, now, action = self.carry_out(weights, carry, sensors_in(inputs), inputs["command"])
        mix = carry[SELECTION].mix
        beliefs = [
            self.controller.learned_outputs(within(weights, name), now) for name in self.controller.settings.gaits
        ]
        outputs: dict[str, Any] = {
            name: sum(mix[i] * each[name] for i, each in enumerate(beliefs)) for name in beliefs[0]
        }
        if self.settings.lifts != (1.0,):
            outputs["lift"] = self._lift(carry)
        return now, action, outputs | {"gait": mix}

    def _choose(self, weights: Weights, carry: Carry, inputs: Tensors) -> Carry:
        """The likeliest choice, whenever one is due."""
        selection, given = carry[SELECTION], self.logit_terms(carry, inputs["command"])
        logits = given["prior"]
        if self.settings.learned:
            seen = self.observation(carry, sensors_in(inputs), inputs["command"], inputs["heights"]).values
            logits = self.logits(self.network.forward(within(weights, "selector"), seen), given)
        rank = jnp.where(logits >= jnp.max(logits), np.arange(len(self.choices), dtype=np.float32), -1)
        best, due = jnp.where(rank >= jnp.max(rank), 1.0, 0.0), selection.ticks < 0.5
        ticks = jnp.where(due, float(self.steps_per_choice), selection.ticks) - 1
        return carry | {SELECTION: Selection(jnp.where(due, best, selection.choice), selection.mix, ticks)}
