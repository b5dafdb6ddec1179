"""The joint motors. Training and evaluation share this law, so it works on JAX and NumPy arrays of any layout."""

from typing import Any, NamedTuple

from qw_jax.robots.signals import Drive

FADE_SHARE = 0.1  # driving torque fades to nothing over this last part of the speed range
STICTION_RAD_S = 0.2


class MotorLimits(NamedTuple):
    torque_nm: Any
    speed_rad_s: Any | None


def motor_torque(drive: Drive, limits: MotorLimits, strength: Any, angle: Any, speed: Any) -> Any:
    low, high = -limits.torque_nm, limits.torque_nm
    if limits.speed_rad_s is not None:
        low = low * ((1 + speed / limits.speed_rad_s) / FADE_SHARE).clip(0, 1)
        high = high * ((1 - speed / limits.speed_rad_s) / FADE_SHARE).clip(0, 1)
    return strength * (drive.kp * (drive.target - angle) - drive.kd * speed + drive.torque).clip(low, high)


def smooth_friction(friction_nm: Any, speed: Any) -> Any:
    """Training's stand-in for dry joint friction, which would cost the solver a row for each joint."""
    return -friction_nm * (speed / STICTION_RAD_S).clip(-1, 1)
