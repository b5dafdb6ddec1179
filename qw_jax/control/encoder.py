"""The history encoder: a VAE that estimates the trunk's velocity and predicts the next reading."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.network import Perceptron, Weights, prefixed, within
from qw_jax.control.settings import EncoderSettings

DECODER_HIDDEN = (64,)
MISS_SCALE = 4.0  # per m/s
FIRST_LOG_VARIANCE = -4.0  # so that the latent carries something from the start
LATENT_SCALE = 0.1  # its meaning drifts while the encoder learns, which at full size would topple the policy


class Estimate(NamedTuple):
    velocity: jax.Array  # m/s, in the trunk's frame
    latent: jax.Array
    log_variance: jax.Array

    @property
    def code(self) -> jax.Array:
        """The decoder's input."""
        return jnp.concatenate([self.velocity, self.latent], axis=-1)


def speed_miss(command: jax.Array, velocity: jax.Array) -> Features:
    """It is an input of its own, since it is tiny beside either velocity."""
    return Features(jnp.clip(MISS_SCALE * (command[..., :2] - velocity[..., :2]), -3, 3), mirror.flips(1, -1))


@dataclass(frozen=True, eq=False)
class Encoder:
    """A window holds frames, the newest first. A frame is a reading, then the action that led to it."""

    settings: EncoderSettings
    reading: Mirror
    action: Mirror

    @property
    def frame_size(self) -> int:
        return len(self.reading.sign) + len(self.action.sign)

    @cached_property
    def _latent(self) -> Mirror:
        return mirror.swaps(np.arange(self.settings.latent)[::-1])

    @cached_property
    def networks(self) -> dict[str, Perceptron]:
        window = mirror.chain([self.reading, self.action] * self.settings.history)
        estimate = mirror.chain([mirror.VECTOR, self._latent, self._latent])
        return {
            "encoder": Perceptron(window, self.settings.hidden, estimate),
            "decoder": Perceptron(mirror.chain([mirror.VECTOR, self._latent]), DECODER_HIDDEN, self.reading),
        }

    @cached_property
    def features_mirror(self) -> Mirror:
        return mirror.chain([mirror.VECTOR, mirror.flips(1, -1), self._latent])

    def init(self, key: jax.Array) -> Weights:
        keys = dict(zip(self.networks, jax.random.split(key), strict=True))
        return prefixed({name: network.init(keys[name], output_gain=0.1) for name, network in self.networks.items()})

    def estimate(self, weights: Weights, window: jax.Array) -> Estimate:
        return self.as_estimate(self.networks["encoder"](within(weights, "encoder"), window))

    def as_estimate(self, output: jax.Array) -> Estimate:
        end = 3 + self.settings.latent
        return Estimate(output[..., :3], output[..., 3:end], output[..., end:] + FIRST_LOG_VARIANCE)

    def next_reading(self, weights: Weights, estimate: Estimate) -> jax.Array:
        return self.networks["decoder"](within(weights, "decoder"), estimate.code)

    def features(self, estimate: Estimate, command: jax.Array) -> Features:
        """What the policy sees."""
        miss = speed_miss(command, estimate.velocity).values
        return Features(
            jnp.concatenate([estimate.velocity, miss, LATENT_SCALE * estimate.latent], axis=-1), self.features_mirror
        )
