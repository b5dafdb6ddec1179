"""The quietness dial, and its automatic mode: silent on a level floor, firm on a slope."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.settings import ControllerSettings
from qw_jax.control.terms import Carry, ObservationTerm, Percept
from qw_jax.robots.robot import Robot
from qw_jax.robots.stance import feet_slopes
from qw_jax.tasks.curriculum import CurriculumParams
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.randomisation import favouring_ends
from qw_jax.tasks.settings import Sturdy
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene, TaskTerm

SMOOTHING_S = 0.6  # about a stride, over which the feet's own lifting averages out


class DialState(NamedTuple):
    wanted: jax.Array  # (1,) from 0 to 1, or negative for automatic
    incline: jax.Array  # (2,) the ground's rise over run, forward and to the left


class Dial(ObservationTerm):
    name, doing = "dial", "has a dial"

    def __init__(self, settings: ControllerSettings, robot: Robot) -> None:
        super().__init__(settings, robot)
        self._feet_slopes = feet_slopes(robot)  # (12, 2) how each joint tilts the plane through the feet

    def init(self, now: Percept) -> Any:
        return DialState(jnp.zeros(1), jnp.zeros(2))

    def example_inputs(self) -> dict[str, np.ndarray]:
        return {"quiet": np.full(1, 0.5)}

    def receive(self, state: DialState, inputs: Mapping[str, jax.Array]) -> DialState:
        return state._replace(wanted=inputs["quiet"])

    def update(self, state: Any, now: Percept) -> Any:
        """In the trunk's frame, a level plane through the feet has gravity's slope."""
        feet_slope = (now.sensors.joint_pos - self.anatomy.default_pose.astype(np.float32)) @ self._feet_slopes
        incline = feet_slope - now.sensors.gravity[:2]
        return state._replace(incline=state.incline + self.dt_s / SMOOTHING_S * (incline - state.incline))

    def quietness(self, state: Any) -> jax.Array:
        """(1,) the dial in effect."""
        assert self.settings.dial
        level, steep = (float(np.tan(np.radians(degrees))) for degrees in self.settings.dial.automatic_deg)
        automatic = (steep - jnp.sqrt(jnp.sum(state.incline * state.incline))) / max(steep - level, 1e-6)
        return jnp.clip(jnp.where(state.wanted < 0, automatic, state.wanted), 0, 1)

    def features(self, state: DialState, now: Percept) -> Features:
        return mirror.unchanged(3 * self.quietness(state) - 1.5)

    def outputs(self, state: DialState, now: Percept) -> dict[str, jax.Array]:
        return {"quietness": self.quietness(state)}


class DialTask(TaskTerm):
    """Turns the dial with each command, and makes the task as sturdy as the dial asks."""

    def __init__(self, dial: Dial, sturdy: Sturdy) -> None:
        self.dial, self.sturdy = dial, sturdy

    def _loudness(self, carry: Carry) -> jax.Array:
        return 1 - self.dial.quietness(carry[Dial.name])[0]

    def with_command(
        self, env: Scene, key: jax.Array, carry: Carry, command: jax.Array, curriculum: CurriculumParams
    ) -> tuple[Carry, jax.Array]:
        turned = self.dial.receive(carry[Dial.name], {"quiet": favouring_ends(key)[None]})
        return carry | {Dial.name: turned}, command

    def terrain_scale(self, carry: Carry) -> Any:
        return self.sturdy.ground ** self._loudness(carry)

    def describe(self, moment: Moment, now: Percept) -> Moment:
        loudness = self._loudness(now.carry)
        swing_height_m = moment.swing_height_m * self.sturdy.swing_height**loudness
        return moment._replace(loudness=loudness, swing_height_m=swing_height_m)

    def observations(self, env: Scene, state: EnvState, now: Percept) -> dict[str, jax.Array]:
        """Noise that finds a way up a stair would drown a soft landing."""
        return {"noise_scale": self.sturdy.noise ** self._loudness(now.carry)[None]}

    def reward_scale(self, name: str, moment: Moment) -> Any:
        return self.sturdy.rewards[name] ** moment.loudness if name in self.sturdy.rewards else 1.0
