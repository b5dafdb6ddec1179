"""What a controller knows of the robot that it drives."""

from dataclasses import dataclass

import numpy as np

LEGS = ("front right", "front left", "rear right", "rear left")
OTHER_SIDE = np.array([1, 0, 3, 2])


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Legs are in the order of `LEGS`, and each leg's three joints run from trunk to foot."""

    joint_names: tuple[str, ...]
    foot_names: tuple[str, ...]
    default_pose: np.ndarray  # (12,) rad
    joint_limits: np.ndarray  # (12, 2) rad
    torque_limits: np.ndarray  # (12,) Nm
    mirror_signs: np.ndarray  # (12,) +1 where the same angle on the other side is the mirror image, else -1
