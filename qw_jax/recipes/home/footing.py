"""The truth about a robot's footing, for the critic and for the encoder to learn."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import Percept
from qw_jax.recipes.home.alarm import Footing
from qw_jax.tasks.moment import Moment
from qw_jax.tasks.sensing import rotated
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene, TaskTerm

BLOCKED_S, SHOVED_S = 0.15, 0.3  # for this long afterwards, the encoder's window still shows it
LONG_AGO_S = 1.0
# In leg lengths:
UNEVEN = 0.085  # from the lowest foothold to the highest
AHEAD_OF_FEET = np.array([-0.15, 0.0, 0.12, 0.24, 0.4, 0.6])  # where the critic is told the ground's height
SHOVE = 0.2  # a change of the trunk's velocity within one step, in units of the root of gravity times leg length


class FootingTask(TaskTerm):
    def reset(self, env: Scene, state: EnvState, key: jax.Array) -> EnvState:
        x, y = state.body.qpos[:2]
        floor_m = state.world.terrain.height(x, y)
        kept = {
            "feet_m": jnp.tile(jnp.array([x, y, floor_m + env.robot.foot_radius_m]), (4, 1)),
            "footholds_m": jnp.full(4, floor_m),
            "since_blocked_s": jnp.full(4, LONG_AGO_S),
            "since_shoved_s": jnp.full((), LONG_AGO_S),
            "velocity_m_s": jnp.zeros(2),
        }
        return state._replace(extras=state.extras | kept)

    def after_step(self, moment: Moment, state: EnvState) -> EnvState:
        robot, before, feet = moment.robot, state.extras, moment.substeps.feet_m[-1]
        soles_m, velocity = feet[:, 2] - robot.foot_radius_m, state.body.qvel[:2]
        against_riser = state.world.terrain.nearest(*feet.T).normal[2] < np.sqrt(0.5)
        touched = (moment.substeps.gap_m < 0).any(axis=0)
        blocked = touched & against_riser
        jolt_m_s = jnp.linalg.norm(velocity - before["velocity_m_s"])
        shoved = jolt_m_s > SHOVE * np.sqrt(robot.weight_n / robot.mass_kg * robot.leg_length_m)
        # A foot that sinks past its last foothold has found a step down, though it has not landed yet.
        footholds_m = jnp.where(touched & ~blocked, soles_m, jnp.minimum(before["footholds_m"], soles_m))
        kept = {
            "feet_m": feet,
            "footholds_m": footholds_m,
            "since_blocked_s": jnp.where(blocked, 0, jnp.minimum(before["since_blocked_s"] + moment.dt_s, LONG_AGO_S)),
            "since_shoved_s": jnp.where(shoved, 0, jnp.minimum(before["since_shoved_s"] + moment.dt_s, LONG_AGO_S)),
            "velocity_m_s": velocity,
        }
        return state._replace(extras=before | kept)

    def _footing(self, env: Scene, state: EnvState) -> Footing:
        kept, leg_m = state.extras, env.robot.leg_length_m
        (x, y, z), footholds = kept["feet_m"].T, kept["footholds_m"] / leg_m
        blocked = kept["since_blocked_s"] < BLOCKED_S
        trouble = blocked.any() | (jnp.ptp(footholds) > UNEVEN) | (kept["since_shoved_s"] < SHOVED_S)
        clearance = (z - env.robot.foot_radius_m - state.world.terrain.height(x, y)) / leg_m
        numbers = state.gap_m < 0, blocked, 3 * clearance, 0.5 + footholds - footholds.mean(), trouble[None]
        return Footing._make(jnp.clip(each.astype(float), 0, 1) for each in numbers)

    def observations(self, env: Scene, state: EnvState, now: Percept) -> dict[str, jax.Array]:
        return {"footing": jnp.concatenate(self._footing(env, state))}

    def critic_features(self, env: Scene, state: EnvState, now: Percept) -> list[Features]:
        footing, leg_m, feet = self._footing(env, state), env.robot.leg_length_m, state.extras["feet_m"]
        forward = rotated(state.body.qpos[3:7], jnp.array([leg_m, 0, 0]))
        x, y = (feet[:, axis] + forward[axis] * AHEAD_OF_FEET[:, None] for axis in (0, 1))
        over_soles = (state.world.terrain.height(x, y) - feet[:, 2] + env.robot.foot_radius_m) / leg_m
        trunk = (state.body.qpos[2] - state.extras["footholds_m"].mean() - env.robot.standing_height_m) / leg_m
        return [
            Features(jnp.clip(4 * over_soles, -3, 3).ravel(), mirror.chain([mirror.FEET] * len(AHEAD_OF_FEET))),
            Features(footing.blocked, mirror.FEET),
            mirror.unchanged(jnp.array([footing.trouble[0], 10 * trunk, state.latency_steps])),
        ]
