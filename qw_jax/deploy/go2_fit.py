"""Whether a policy was trained on a model that has the real Go2's legs, signs and zeros."""

from __future__ import annotations

from typing import Any

import numpy as np

from qw_jax.deploy.hinges import read_hinges
from qw_jax.deploy.robot import SetupError

# From Unitree's model, in the SDK's order, which is every policy's too: FR, FL, RR, RL, each hip, thigh, calf.
CORNERS = ((1, -1), (1, 1), (-1, -1), (-1, 1))
OFFSETS_M = np.array([[[0.1934 * x, 0.0465 * y, 0], [0, 0.0955 * y, 0], [0, 0, -0.213]] for x, y in CORNERS])
AXES = np.array([[1, 0, 0], [0, 1, 0], [0, 1, 0]])
HIP_RAD, CALF_RAD = (-1.0472, 1.0472), (-2.7227, -0.83776)
LIMITS_RAD = np.array([HIP_RAD, (-1.5708, 3.4907), CALF_RAD] * 2 + [HIP_RAD, (-0.5236, 4.5379), CALF_RAD] * 2)
TORQUES_NM = np.tile([23.7, 23.7, 45.43], 4)

SLACK_M, SLACK_RAD, SLACK_SHARE = 0.003, 0.02, 0.02


def require_go2(metadata: dict[str, Any]) -> None:
    """Judged by the model and not by its name, since people import their own models of the Go2."""
    hinges = read_hinges(metadata)
    low, high = np.transpose(metadata["joint_limits"])
    faults = {
        "is not where the Go2's is": np.abs(hinges.offsets_m - OFFSETS_M).max(axis=2) > SLACK_M,
        "turns about another axis, or the other way": np.abs(hinges.axes - AXES).max(axis=2) > SLACK_RAD,
        "has another zero or a wider range": np.maximum(LIMITS_RAD[:, 0] - low, high - LIMITS_RAD[:, 1]) > SLACK_RAD,
        "has a stronger motor": np.array(metadata["torque_limits"]) > (1 + SLACK_SHARE) * TORQUES_NM,
    }
    causes = [f"{metadata['joint_names'][wrong.argmax()]} {fault}" for fault, wrong in faults.items() if wrong.any()]
    if hinges.has_springs:
        causes.append("legs have springs")
    if causes:
        raise SetupError(
            f"The policy's robot, '{metadata['robot']}', does not match the Go2: its {causes[0]}; "
            "train one with --robot go2."
        )
