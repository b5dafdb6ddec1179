"""The history encoder: a VAE that estimates the trunk's velocity and predicts the next reading."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.control import mirror
from qw_jax.control.mirror import Features, Mirror
from qw_jax.control.network import MLP, Weights, within
from qw_jax.control.settings import EncoderSettings
from qw_jax.control.terms import ObservationTerm, Percept
from qw_jax.tasks.sensing import in_trunk_frame
from qw_jax.tasks.state import EnvState
from qw_jax.tasks.terms import Scene, TaskTerm

DECODER_HIDDEN = (64,)
MISS_SCALE = 4.0  # per m/s
FIRST_LOG_VARIANCE = -4.0  # so that the latent carries something from the start
LATENT_SCALE = 0.1  # its meaning drifts while the encoder learns, which at full size would topple the policy


def speed_miss(command: jax.Array, velocity: jax.Array) -> Features:
    """It is an input of its own, since it is tiny beside either velocity."""
    return Features(jnp.clip(MISS_SCALE * (command[..., :2] - velocity[..., :2]), -3, 3), mirror.flips(1, -1))


def _latent_mirror(size: int) -> Mirror:
    return mirror.swaps(np.arange(size)[::-1])


class Estimate(NamedTuple):
    velocity: jax.Array  # m/s, in the trunk's frame
    latent: jax.Array
    log_variance: jax.Array

    @staticmethod
    def of(output: jax.Array) -> "Estimate":
        """From the encoder's output."""
        end = (output.shape[-1] + 3) // 2
        return Estimate(output[..., :3], output[..., 3:end], output[..., end:] + FIRST_LOG_VARIANCE)

    @property
    def code(self) -> jax.Array:
        """The decoder's input."""
        return jnp.concatenate([self.velocity, self.latent], axis=-1)

    def features(self, command: jax.Array) -> Features:
        """What the actor sees."""
        return mirror.join(
            Features(self.velocity, mirror.VECTOR),
            speed_miss(command, self.velocity),
            Features(LATENT_SCALE * self.latent, _latent_mirror(self.latent.shape[-1])),
        )


def encoder_networks(settings: EncoderSettings, reading: Mirror, action: Mirror) -> dict[str, MLP]:
    window, latent = mirror.chain([reading, action] * settings.history), _latent_mirror(settings.latent)
    return {
        "encoder": MLP(window, settings.hidden, mirror.chain([mirror.VECTOR, latent, latent])),
        "decoder": MLP(mirror.chain([mirror.VECTOR, latent]), DECODER_HIDDEN, reading),
    }


class Encoder(ObservationTerm):
    """Its state is a window of frames, the newest first. A frame is a reading, then the action that led to it."""

    name, doing = "window", "keeps a history"

    def networks(self, now: Percept) -> dict[str, MLP]:
        assert self.settings.encoder
        action = mirror.actions(self.anatomy, self.settings.sets_gains)
        return encoder_networks(self.settings.encoder, now.reading.mirror, action)

    def init(self, now: Percept) -> jax.Array:
        return jnp.zeros(self.networks(now)["encoder"].inputs.size)

    def update(self, state: jax.Array, now: Percept) -> jax.Array:
        frame = [now.reading.values, now.carry["action"] / 2]
        return jnp.concatenate([*frame, state[: -sum(map(len, frame))]])

    def _estimate(self, weights: Weights, window: jax.Array, now: Percept) -> Estimate:
        return Estimate.of(self.networks(now)["encoder"].forward(within(weights, "encoder"), window))

    def learned_features(self, weights: Weights, state: jax.Array, now: Percept) -> Features:
        return self._estimate(weights, state, now).features(now.command)

    def learned_outputs(self, weights: Weights, state: jax.Array, now: Percept) -> dict[str, jax.Array]:
        estimate = self._estimate(weights, state, now)
        next_reading = self.networks(now)["decoder"].forward(within(weights, "decoder"), estimate.code)
        return {"velocity": estimate.velocity, "next_reading": next_reading}


class EncoderTask(TaskTerm):
    """Hands the learner what it needs to run the encoder and to train it."""

    def observations(self, env: Scene, state: EnvState, now: Percept) -> dict[str, jax.Array]:
        velocity = in_trunk_frame(state.body, state.body.qvel[:3])
        return {"window": now.carry[Encoder.name], "command": now.command, "velocity": velocity}
