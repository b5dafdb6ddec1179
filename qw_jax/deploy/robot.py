"""What the program asks of a robot, and the errors that end it."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

STALE_SENSORS_S = 0.05
STALE_COMMAND_S = 0.1


class SetupError(ValueError):
    """Bad input, found before anything has moved. The message is one sentence that names the cause and the fix."""


class StopError(Exception):
    """The run cannot go on. The message names the cause."""


class Robot(Protocol):
    """A back end. It may also have:

    - `joint_names` and `foot_names`: the policy's names in the robot's order, if that is not the policy's order;
    - `__enter__` and `__exit__`, to take the motors and to let them go;
    - `gamepad()`, which returns a `pilots.Pad`;
    - `now()`, in seconds, if its time is not the wall clock's.
    """

    def read(self) -> tuple[float, dict[str, Any]]:
        """The age of the newest state in seconds, and its joint_pos, joint_vel, gravity, gyro and contact.

        Other readings go to the log, and to the policy if it takes them.
        """

    def write(self, q: np.ndarray, kp: np.ndarray, kd: np.ndarray, torque: np.ndarray) -> None:
        """Each motor holds kp (q - angle) - kd speed + torque until the next write."""

    def wait(self, period_s: float) -> None:
        """Return at the next tick of a clock with this period."""
