"""The settings of the convex MPC. `benchmarks/tune_mpc.py` found the defaults, starting from the public ones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MpcSettings:
    horizon: int = 10
    step_s: float = 0.025
    friction: float = 0.45
    tilt_weight: float = 5.0
    height_weight: float = 17.0
    speed_weight: float = 1.0
    force_weight: float = 1.1e-06  # per N²
    stride_hz: float = 1.7  # on the spot
    stride_hz_per_m_s: float = 0.33
    swing_share: float = 0.5  # 0.5 at most
    swing_height_m: float = 0.04
    height_share: float = 0.72  # of the leg's length: the trunk's height over the feet
    width_share: float = 1.3  # of the home pose's track
    foothold_gain_s: float = 0.1  # a foot lands this much further for each m/s of excess speed
    swing_kp: float = 19.0
    swing_kd: float = 1.5

    @property
    def state_weights(self) -> list[float]:
        """Of roll, pitch and yaw, position, angular velocity and velocity."""
        tilt, speed = self.tilt_weight, self.speed_weight
        return [tilt, tilt, 0.2, 0, 0, self.height_weight, 0, 0, 1, speed, speed, 0]
