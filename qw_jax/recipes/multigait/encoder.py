"""The history encoder: a VAE that estimates the trunk's velocity and predicts the next reading."""

from typing import ClassVar, NamedTuple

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
    footing_logits: jax.Array  # of the numbers that `Encoder.footing` lists

    @staticmethod
    def of(output: jax.Array, networks: dict[str, MLP]) -> "Estimate":
        """From the encoder's output."""
        middle = networks["decoder"].inputs.size
        end = 2 * middle - 3
        log_variance = output[..., middle:end] + FIRST_LOG_VARIANCE
        return Estimate(output[..., :3], output[..., 3:middle], log_variance, output[..., end:])

    @property
    def footing(self) -> jax.Array:
        return jax.nn.sigmoid(self.footing_logits)

    @property
    def code(self) -> jax.Array:
        """The decoder's input."""
        return jnp.concatenate([self.velocity, self.latent], axis=-1)

    def features(self, command: jax.Array, footing: Mirror | None) -> Features:
        """What the actor sees."""
        return mirror.join(
            Features(self.velocity, mirror.VECTOR),
            speed_miss(command, self.velocity),
            Features(LATENT_SCALE * self.latent, _latent_mirror(self.latent.shape[-1])),
            *([Features(2 * self.footing, footing)] if footing else []),
        )


def encoder_networks(
    settings: EncoderSettings, reading: Mirror, action: Mirror, footing: Mirror | None = None
) -> dict[str, MLP]:
    window, latent = mirror.chain([reading, action] * settings.history), _latent_mirror(settings.latent)
    return {
        "encoder": MLP(
            window, settings.hidden, mirror.chain([mirror.VECTOR, latent, latent, footing or mirror.flips()])
        ),
        "decoder": MLP(mirror.chain([mirror.VECTOR, latent]), DECODER_HIDDEN, reading),
    }


class Encoder(ObservationTerm):
    """Its state is a window of frames, the newest first. A frame is a reading, then the action that led to it."""

    name, doing = "window", "keeps a history"
    footing: ClassVar[Mirror | None] = None  # of further numbers to estimate, each from 0 to 1

    def networks(self, now: Percept) -> dict[str, MLP]:
        assert self.settings.encoder
        action = mirror.actions(self.anatomy, self.settings.sets_gains)
        return encoder_networks(self.settings.encoder, now.reading.mirror, action, self.footing)

    def init(self, now: Percept) -> jax.Array:
        return jnp.zeros(self.networks(now)["encoder"].inputs.size)

    def update(self, state: jax.Array, now: Percept) -> jax.Array:
        frame = [now.reading.values, now.carry["action"] / 2]
        return jnp.concatenate([*frame, state[: -sum(map(len, frame))]])

    def _estimate(self, weights: Weights, window: jax.Array, now: Percept) -> Estimate:
        networks = self.networks(now)
        return Estimate.of(networks["encoder"].forward(within(weights, "encoder"), window), networks)

    def learned_features(self, weights: Weights, state: jax.Array, now: Percept) -> Features:
        return self._estimate(weights, state, now).features(now.command, self.footing)

    def learned_outputs(self, weights: Weights, state: jax.Array, now: Percept) -> dict[str, jax.Array]:
        estimate = self._estimate(weights, state, now)
        next_reading = self.networks(now)["decoder"].forward(within(weights, "decoder"), estimate.code)
        footing = {"footing": estimate.footing} if self.footing else {}
        return {"velocity": estimate.velocity, "next_reading": next_reading} | footing


class EncoderTask(TaskTerm):
    """Hands the learner what it needs to run the encoder and to train it."""

    def observations(self, env: Scene, state: EnvState, now: Percept) -> dict[str, jax.Array]:
        velocity = in_trunk_frame(state.body, state.body.qvel[:3])
        return {"window": now.carry[Encoder.name], "command": now.command, "velocity": velocity}
