"""The baseline with emergent gaits: an expert for each of a few speeds, and a student that is told the nearest."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import Carry, ObservationTerm, Percept
from qw_jax.tasks.curriculum import CurriculumParams
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene, TaskTerm

EXPERTS_SHARE = 0.5  # of a student's commands are at an expert's own speed
EXPERT_REACH_SHARE = 0.12  # of its speed


def expert_shares(speeds_m_s: Sequence[float], command: jax.Array) -> jax.Array:
    """A one-hot of the experts' speeds, interpolated."""
    speeds = np.array(speeds_m_s, np.float32)
    passed = jnp.concatenate([jnp.ones(1), jnp.clip((command[0] - speeds[:-1]) / np.diff(speeds), 0, 1)])
    return passed - jnp.concatenate([passed[1:], jnp.zeros(1)])


class NearestExperts(ObservationTerm):
    name = "experts"

    def features(self, state: None, now: Percept) -> Features:
        return mirror.unchanged(expert_shares(self.settings.expert_speeds_m_s, now.command))


class ExpertSpeeds(TaskTerm):
    """Moves some commands to the nearest expert's speed."""

    def with_command(
        self, env: Scene, key: jax.Array, carry: Carry, command: jax.Array, curriculum: CurriculumParams
    ) -> tuple[Carry, jax.Array]:
        speeds = env.controller.settings.expert_speeds_m_s
        nearest = jnp.array(speeds)[expert_shares(speeds, command).argmax()]
        moved = (jax.random.uniform(key) < EXPERTS_SHARE) & (command[0] > 0)
        return carry, command.at[0].set(jnp.where(moved, nearest, command[0]))


class Teachers(TaskTerm):
    """The nearest expert's action, since the mean of two gaits is no gait. It counts only near that expert's speed."""

    def __init__(self, experts: Sequence[Any]) -> None:
        self.experts = experts

    def observations(self, env: Scene, state: EnvState, now: Percept) -> dict[str, jax.Array]:
        controller, speeds = env.controller, jnp.array(env.controller.settings.expert_speeds_m_s)
        actions = []
        for weights, speed in zip(self.experts, speeds, strict=True):
            own = now.command.at[0].set(speed)
            actions.append(
                controller.action(weights, controller.percept(now.carry | {"command": own}, now.sensors, own))
            )
        apart = jnp.abs(now.command[0] - speeds) / (EXPERT_REACH_SHARE * speeds)
        weight = jnp.exp(-(apart.min(keepdims=True) ** 2))
        return {"teacher": jnp.stack(actions)[apart.argmin()], "teacher_weight": weight}


def distance_from_teacher(action: jax.Array, obs: dict[str, jax.Array]) -> jax.Array:
    """The student's imitation loss."""
    return jnp.mean(obs["teacher_weight"] * (action - obs["teacher"]) ** 2, axis=-1)
