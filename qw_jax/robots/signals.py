"""What goes into a controller and what comes out. The field names are the ONNX file's tensor names."""

from typing import Any, NamedTuple

# Half-widths of uniform noise in the quiet paper's training, and in evaluation at `sensor_noise` 1.
SENSOR_NOISE = {"joint_pos": 0.01, "joint_vel": 1.5, "gravity": 0.05, "gyro": 0.2}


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
