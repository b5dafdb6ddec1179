"""A simulated proxy for the noise of motors and gears. Training and evaluation share it, on JAX and NumPy arrays."""

from typing import Any

IDLE_LOAD_SHARE = 0.1  # of the torque limit: drag and backlash make unloaded gears whirr too


def motor_noise(torque_nm: Any, speed_rad_s: Any, torque_limits: Any) -> Any:
    """The power through the gear teeth in watts, summed over the last axis. Sound power is taken to be a share of it.

    Teeth meet at a rate proportional to the joint's speed, and each meeting releases energy proportional to its load.
    """
    return ((abs(torque_nm) + IDLE_LOAD_SHARE * torque_limits) * abs(speed_rad_s)).sum(axis=-1)
