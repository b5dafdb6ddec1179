"""What goes into a controller and what comes out. The field names are the ONNX file's tensor names."""

from typing import Any, NamedTuple


class Sensors(NamedTuple):
    joint_pos: Any  # (12,) rad
    joint_vel: Any  # (12,) rad/s
    gravity: Any  # (3,) unit vector in the trunk's frame
    gyro: Any  # (3,) rad/s in the trunk's frame
    contact: Any  # (4,) paw switches, 0 or 1


class Drive(NamedTuple):
    """Each motor applies kp (target - q) - kd q' + torque."""

    target: Any
    kp: Any
    kd: Any
    torque: Any
