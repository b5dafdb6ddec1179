"""The hardware model of a run in C MuJoCo."""

from typing import Annotated, Literal

from pydantic import Field

from qw_jax.settings import LatencyMs, Positive, Share, settings


@settings
class HardwareModel:
    """The sensors' delay and faults, the motors' strength, and the load. The defaults are perfect hardware."""

    latency_ms: LatencyMs = 0.0
    """Age of the sensor readings: by default 0, and 20 in the field test."""
    chatter: Share = 0.0
    """The chance that a paw switch reads wrong, at each reading."""
    motor_strength: Positive = 1.0
    """Multiplies every motor's torque."""
    sensor_noise: Share = 0.0
    """Sensor noise, where 1 is that of the quiet paper's training: by default 0, and 1 in the field test."""
    stuck_switches: Literal["on", "off"] | None = None
    """All four paw switches always read this: on or off."""
    payload_kg: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """A load on the robot's back."""
