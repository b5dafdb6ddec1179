"""The observation terms that any recipe may have. Readings are scaled so that a robot at rest reads about zero."""

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features
from qw_jax.control.terms import ObservationTerm, Percept


class JointPositions(ObservationTerm):
    name, role = "joint_pos", "reading"

    def features(self, state: None, now: Percept) -> Features:
        offsets_rad = now.sensors.joint_pos - self.anatomy.default_pose.astype(np.float32)
        return Features(offsets_rad * 3, mirror.joints(self.anatomy))


class JointVelocities(ObservationTerm):
    name, role = "joint_vel", "reading"

    def features(self, state: None, now: Percept) -> Features:
        return Features(now.sensors.joint_vel / self.settings.joint_speed_rad_s, mirror.joints(self.anatomy))


class ProjectedGravity(ObservationTerm):
    name, role = "gravity", "reading"

    def features(self, state: None, now: Percept) -> Features:
        return Features((now.sensors.gravity + np.array([0, 0, 1], np.float32)) * 3, mirror.VECTOR)


class AngularVelocity(ObservationTerm):
    name, role, sensors = "gyro", "reading", ("gyro",)

    def features(self, state: None, now: Percept) -> Features:
        return Features(now.sensors.gyro * (4 / self.settings.joint_speed_rad_s), mirror.ROTATION)


class FootContacts(ObservationTerm):
    name, role, sensors = "contact", "reading", ("contact",)

    def features(self, state: None, now: Percept) -> Features:
        return Features(now.sensors.contact - 1, mirror.FEET)


class History(ObservationTerm):
    """The readings before the newest. The state holds the newest too, first."""

    name, role, doing = "history", "history", "keeps a history"

    def init(self, now: Percept) -> jax.Array:
        return jnp.zeros((self.settings.history + 1) * now.reading.mirror.size)

    def update(self, state: jax.Array, now: Percept) -> jax.Array:
        return jnp.concatenate([now.reading.values, state[: -now.reading.mirror.size]])

    def features(self, state: jax.Array, now: Percept) -> Features:
        return Features(state[now.reading.mirror.size :], mirror.chain([now.reading.mirror] * self.settings.history))
