"""Hardware that differs from run to run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qw_jax.evaluation.hardware import HardwareModel

VARIED = {"latency_ms": (0.0, 20.0), "motor_strength": (0.9, 1.1), "sensor_noise": (0.2, 0.6)}


def varied(hardware: HardwareModel, seed: Sequence[int]) -> HardwareModel:
    """One run's hardware. Whatever `hardware` leaves perfect is drawn from `VARIED`."""
    rng, perfect = np.random.default_rng([*seed, 3]), HardwareModel()  # not the streams of its start or its ground
    drawn: dict[str, Any] = {name: rng.uniform(*span) for name, span in VARIED.items()}
    left = {name: x for name, x in drawn.items() if getattr(hardware, name) == getattr(perfect, name)}
    return replace(hardware, **left)
