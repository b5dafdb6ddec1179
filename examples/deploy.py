"""Walk a robot with an exported policy, in the shape of a vendor SDK's loop. Needs NumPy and onnxruntime.

    python examples/deploy.py aibo-quiet --command 0.1 0 0

As written it drives `stand_in.py`, a MuJoCo model, and so needs mujoco too. For a real robot, put a class with the
methods of `Robot` in its place. This has never run on hardware: try it first with the robot hanging from a strap.
"""

import argparse
import math
import signal
import sys
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from qw_jax.runtime import Controller, PolicyError

STAND_UP_S = 1.5
STOP_S = 1.0
STALE_S = 0.05
MOST_TILT_DEG = 40


class Robot(Protocol):
    joint_names: Sequence[str]  # the policy's names, in the SDK's order
    foot_names: Sequence[str]

    def read(self) -> tuple[float, dict[str, Any]]:
        """The age of the newest state in seconds, and its joint_pos, joint_vel, gravity, gyro and contact."""

    def write(self, q: np.ndarray, kp: np.ndarray, kd: np.ndarray, torque: np.ndarray) -> None:
        """Each motor holds kp (q - angle) - kd speed + torque until the next write."""

    def wait(self, period_s: float) -> None:
        """Return at the next tick of a clock with this period."""


class WatchdogError(Exception):
    pass


def checked_sensors(robot: Robot) -> dict[str, Any]:
    age_s, sensors = robot.read()
    if not age_s < STALE_S:
        raise WatchdogError(f"the sensors are {1000 * age_s:.0f} ms old")
    if not all(np.isfinite(values).all() for values in sensors.values()):
        raise WatchdogError("a sensor reads NaN")
    if -sensors["gravity"][2] < math.cos(math.radians(MOST_TILT_DEG)):
        raise WatchdogError(f"the trunk tilts more than {MOST_TILT_DEG} degrees")
    return sensors


def send(robot: Robot, drive: dict[str, np.ndarray], rate_hz: int) -> None:
    robot.write(drive["target"], drive["kp"], drive["kd"], drive["torque"])
    robot.wait(1 / rate_hz)


def stand_up(robot: Robot, controller: Controller) -> None:
    """From wherever the joints are to the default pose, at the policy's firmest gains."""
    start, trained = np.array(checked_sensors(robot)["joint_pos"]), controller.metadata["config"]["controller"]
    gains = {"kp": np.full(12, trained["kp"][1]), "kd": np.full(12, trained["kd"][1]), "torque": np.zeros(12)}
    for share in np.linspace(0, 1, round(STAND_UP_S * controller.rate_hz)):
        checked_sensors(robot)
        target = start + (controller.default_pose - start) * (1 - math.cos(math.pi * share)) / 2
        send(robot, gains | {"target": target}, controller.rate_hz)


def walk(robot: Robot, controller: Controller, command: Sequence[float], seconds: float) -> None:
    """Stand up and walk. However that ends, the robot gets a damping stop."""
    try:
        stand_up(robot, controller)
        controller.reset()
        for _ in range(round(seconds * controller.rate_hz)):
            send(robot, controller.step(**checked_sensors(robot), command=command), controller.rate_hz)
            if controller.fault:
                raise WatchdogError(controller.fault)
    finally:
        for _ in range(round(STOP_S * controller.rate_hz)):
            send(robot, controller.damping_stop(), controller.rate_hz)


def main() -> None:
    from stand_in import StandIn

    parser = argparse.ArgumentParser(description="Walk the MuJoCo stand-in with an exported policy.")
    parser.add_argument("policy", help="An ONNX file or a shipped name.")
    parser.add_argument("--command", type=float, nargs=3, default=[0.1, 0, 0], metavar=("VX", "VY", "YAW_RATE"))
    parser.add_argument("--seconds", type=float, default=5)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that `kill` ends in a damping stop too
    try:
        robot = StandIn(Controller(given.policy).metadata["mjcf"])
        walk(robot, Controller(given.policy, robot.joint_names, robot.foot_names), given.command, given.seconds)
    except PolicyError as error:
        parser.exit(2, f"{error}\n")
    except WatchdogError as error:
        sys.exit(f"Damping stop: {error}")
    print(f"Walked {robot.data.qpos[0]:.2f} m forward, and stopped.")


if __name__ == "__main__":
    main()
