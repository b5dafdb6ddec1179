"""From the simulator's state to what real sensors would report: late, noisy and chattering."""

import math

import jax
import jax.numpy as jnp

from qw_jax.physics.state import Body
from qw_jax.robots.signals import Sensors
from qw_jax.tasks.settings import Hardware


def rotated(quaternion: jax.Array, vector: jax.Array) -> jax.Array:
    w, axis = quaternion[0], quaternion[1:]
    return vector + 2 * jnp.cross(axis, jnp.cross(axis, vector) + w * vector)


def in_trunk_frame(body: Body, vector: jax.Array) -> jax.Array:
    return rotated(body.qpos[3:7] * jnp.array([1, -1, -1, -1]), vector)


def true_sensors(body: Body, contact: jax.Array) -> Sensors:
    gravity = in_trunk_frame(body, jnp.array([0.0, 0.0, -1.0]))
    return Sensors(body.qpos[7:], body.qvel[6:], gravity, body.qvel[3:6], contact.astype(float))


def readings_to_keep(hardware: Hardware, dt_s: float) -> int:
    return 1 + math.ceil(max(hardware.latency_ms) / 1000 / dt_s)


def remember(recent: Sensors, newest: Sensors) -> Sensors:
    return jax.tree.map(lambda old, new: jnp.concatenate([new[None], old[:-1]]), recent, newest)


def delayed(recent: Sensors, steps: jax.Array) -> Sensors:
    """The readings of `steps` ago, interpolated between those of `recent`, which has the newest first."""
    share = jnp.maximum(1 - jnp.abs(jnp.arange(len(recent.contact)) - steps), 0)
    late = jax.tree.map(lambda readings: sum(s * r for s, r in zip(share, readings, strict=True)), recent)
    return late._replace(contact=jnp.round(late.contact))


def corrupted(key: jax.Array, sensors: Sensors, hardware: Hardware, noise_scale: jax.Array) -> Sensors:
    draws = jax.random.uniform(key, (34,))
    noise = noise_scale * (2 * draws - 1)
    return Sensors(
        sensors.joint_pos + hardware.joint_pos_noise * noise[:12],
        sensors.joint_vel + hardware.joint_vel_noise * noise[12:24],
        sensors.gravity + hardware.gravity_noise * noise[24:27],
        sensors.gyro + hardware.gyro_noise * noise[27:30],
        abs(sensors.contact - (draws[30:] < hardware.chatter)),
    )
