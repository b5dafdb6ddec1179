"""Where a foot should land, and its path there."""

import numpy as np

PRESS_M = 0.005  # a foot aims this far below the expected ground, so that it arrives


def raibert_footholds(
    homes: np.ndarray, velocity: np.ndarray, command: np.ndarray, stance_s: float, gain_s: float
) -> np.ndarray:
    """(4, 2) from the trunk at touchdown: half a stance ahead of each foot's home, and further when going too fast."""
    turning = command[2] * homes[:, ::-1] * [-1, 1]
    return homes + stance_s / 2 * (velocity + turning) + gain_s * (velocity - command[:2])


def swing_path(start: np.ndarray, end: np.ndarray, height_m: float, progress: np.ndarray, seconds: float) -> np.ndarray:
    """Position, velocity and acceleration, (3, 4, 3): a half cosine from start to end, plus a whole one upwards."""

    def rise(turns: float) -> np.ndarray:
        angle, rate = 2 * np.pi * turns * progress[:, None], 2 * np.pi * turns / seconds
        return np.array([1 - np.cos(angle), rate * np.sin(angle), rate**2 * np.cos(angle)]) / 2

    path = rise(0.5) * (end - start - [0, 0, PRESS_M]) + rise(1) * [0, 0, height_m]
    path[0] += start
    return path
