"""Training a dial that has an alarm: mostly in automatic mode, with the alarm in the loop as it is on the robot."""

import jax
import jax.numpy as jnp

from qw_jax.control.terms import Carry
from qw_jax.recipes.shared.dial import Dial, DialTask
from qw_jax.tasks.curriculum import CurriculumParams
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.randomisation import favouring_ends
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene

BY_HAND_SHARE = 0.25  # of the episodes that cross no obstacle


class AlarmTask(DialTask):
    """The rewards follow the dial in effect. The encoder learns from the truth, so a false alarm soon stops paying."""

    def with_command(
        self, env: Scene, key: jax.Array, carry: Carry, command: jax.Array, curriculum: CurriculumParams
    ) -> tuple[Carry, jax.Array]:
        return carry, command

    def reset(self, env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        luck_key, dial_key = jax.random.split(key)
        by_hand = (jax.random.uniform(luck_key) < BY_HAND_SHARE) & (state.extras.get("crossing_m_s", 0) == 0)
        wanted = jnp.where(by_hand, favouring_ends(dial_key), -1)
        turned = self.dial.receive(state.carry[Dial.name], {"quiet": wanted[None]})
        return state._replace(carry=state.carry | {Dial.name: turned})

    def terrain_scale(self, carry: Carry) -> float:
        return 1.0

    def metrics(self, moment: Moment, state: EnvState) -> dict[str, jax.Array]:
        return {"quietness": 1 - jnp.asarray(moment.loudness)}
