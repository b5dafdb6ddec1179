"""Training in a `house`: sills, steps and stairs as tall as the curriculum allows, and shoves on the floor."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import Carry, Percept
from qw_jax.recipes.multigait.encoder import speed_miss
from qw_jax.tasks.curriculum import CurriculumParams, headway
from qw_jax.tasks.events import Event
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.randomisation import uniform
from qw_jax.tasks.sensing import in_trunk_frame, rotated
from qw_jax.tasks.settings import House
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene, TaskTerm
from qw_jax.terrain.mix import Mixed
from qw_jax.terrain.stairs import Stairs

SHARES = {"sill": 0.15, "step": 0.2, "stairs": 0.65}
FLIGHT_STEPS = (3, 7)
LOWEST_SHARE = 0.3  # of the tallest obstacle that the curriculum allows
DOWN_FIRST_SHARE = 0.25  # of the episodes on a step or stairs start on the landing
# In treads:
SILL_WIDTH, LANDING, RUN_UP = (0.12, 0.7), (3.0, 5.0), (1.5, 4.0)

CROSSING_SHARE = 0.85  # of the episodes at an obstacle are steered over it. The rest wander under the usual commands.
MOST_HEADING_RAD, STEERING_PER_S, STEERING_RAD_S = 0.4, 1.5, 0.5
STROLLING_SHARE = 0.6  # of the forward commands are halved, since a home is mostly walked slowly
GENTLE_SHOVE_SHARE = 0.25  # of a shove's size, at an obstacle


def draw_obstacle(house: House, key: jax.Array, difficulty: jax.Array) -> Stairs:
    spans = (0, 1), (LOWEST_SHARE**2, 1), (0, 1), (FLIGHT_STEPS[0], FLIGHT_STEPS[1] + 1), house.tread_m
    kind, luck, side, flight, tread_m, width, landing, run_up = uniform(key, *spans, SILL_WIDTH, LANDING, RUN_UP)
    is_sill, is_step = kind < SHARES["sill"], kind < SHARES["sill"] + SHARES["step"]
    rise_m = difficulty * jnp.sqrt(luck) * jnp.where(is_sill, house.sill_m, house.step_m)
    steps, down_first = jnp.where(is_step, 1, jnp.floor(flight)), ~is_sill & (side < DOWN_FIRST_SHARE)
    landing = jnp.where(is_sill, width, jnp.where(down_first, 2 * RUN_UP[1], landing))
    first_edge = jnp.where(down_first, landing / 2, -landing / 2 - (steps - 1))
    return Stairs(rise_m, tread_m, steps, landing * tread_m, (first_edge - run_up) * tread_m)


def at_obstacle(state: EnvState) -> jax.Array:
    """The house's obstacle is the last of the mixed grounds."""
    ground = state.world.terrain
    assert isinstance(ground, Mixed)
    return ground.chosen == len(ground.others)


def shoves(house: House) -> Event:
    """A sudden change of the trunk's velocity, in any direction."""

    def change(env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        size_m_s, angle = uniform(key, house.shove_m_s, (-np.pi, np.pi))
        size_m_s *= jnp.where(at_obstacle(state), GENTLE_SHOVE_SHARE, 1)
        qvel = state.body.qvel.at[:2].add(size_m_s * jnp.array([jnp.cos(angle), jnp.sin(angle)]))
        return state._replace(body=state.body._replace(qvel=qvel))

    return Event(change, house.shove_every_s)


class HouseTask(TaskTerm):
    """Steers the robot over its obstacle, as an operator would, and tells the curriculum of the headway."""

    def __init__(self, house: House) -> None:
        self.house = house

    def reset(self, env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        luck, speed_m_s, heading_rad = uniform(key, (0, 1), self.house.crossing_m_s, (-1, 1))
        crosses = at_obstacle(state) & (luck < CROSSING_SHARE)
        crossing = {"crossing_m_s": crosses * speed_m_s, "crossing_rad": MOST_HEADING_RAD * heading_rad}
        return state._replace(extras=state.extras | crossing)

    def with_command(
        self, env: Scene, key: jax.Array, carry: Carry, command: jax.Array, curriculum: CurriculumParams
    ) -> tuple[Carry, jax.Array]:
        strolls = (jax.random.uniform(key) < STROLLING_SHARE) & (command[0] > self.house.crossing_m_s[0] * 2)
        return carry, command.at[0].multiply(jnp.where(strolls, 0.5, 1))

    def sense(self, env: Scene, state: EnvState) -> EnvState:
        speed_m_s, (east, north, _) = state.extras["crossing_m_s"], rotated(state.body.qpos[3:7], jnp.eye(3)[0])
        error_rad = state.extras["crossing_rad"] - jnp.arctan2(north, east)
        steered = jnp.array([speed_m_s, 0, jnp.clip(STEERING_PER_S * error_rad, -STEERING_RAD_S, STEERING_RAD_S)])
        return state._replace(command=jnp.where(speed_m_s > 0, steered, state.command))

    def critic_features(self, env: Scene, state: EnvState, now: Percept) -> list[Features]:
        ground = state.world.terrain
        assert isinstance(ground, Mixed)
        obstacle = ground.others[-1]
        assert isinstance(obstacle, Stairs)
        return [
            mirror.unchanged((at_obstacle(state) * obstacle.rise_m * 5 / env.robot.leg_length_m)[None]),
            speed_miss(now.command, in_trunk_frame(state.body, state.body.qvel[:3])),
        ]

    def metrics(self, moment: Moment, state: EnvState) -> dict[str, jax.Array]:
        return headway(state.extras["crossing_m_s"] > 0, moment)
