"""The hardware model of a run in C MuJoCo."""

from qw_jax.settings import LatencyMs, Positive, Share, settings


@settings
class HardwareModel:
    """The sensors' delay and noise, and the motors' strength. The defaults are perfect hardware."""

    latency_ms: LatencyMs = 0.0
    """Age of the sensor readings."""
    chatter: Share = 0.0
    """The chance that a paw switch reads wrong, at each reading."""
    motor_strength: Positive = 1.0
    """Multiplies every motor's torque."""
    sensor_noise: Share = 0.0
    """Sensor noise, where 1 is that of the quiet paper's training."""
