"""The Unitree Go2's back end, through the maker's `unitree_sdk2py`."""

from __future__ import annotations

import logging
import socket
import struct
from collections.abc import Sequence
from typing import Any, Callable

import numpy as np

from qw_jax.deploy.clock import Clock, Metronome
from qw_jax.deploy.go2_fit import require_go2
from qw_jax.deploy.pilots import Pad
from qw_jax.deploy.robot import STALE_COMMAND_S, SetupError, StopError
from qw_jax.runtime import Controller

WRITE_HZ = 500
HEADER, LOW_LEVEL, SERVO_MODE = (0xFE, 0xEF), 0xFF, 1
# The remote's bytes: a header, a bit for each button, and then left x, right x, right y, a spare, and left y.
REMOTE = struct.Struct("<2xH5f")
BUTTONS = ("R1", "L1", "Start", "Select", "R2", "L2", "F1", "F3", "A", "B", "X", "Y", "Up", "Right", "Down", "Left")
FOLDED_KNEE_RAD = -2.4  # it stands at about -1.5, and lies at -2.7
ANSWER_S = 5.0
POLL_S = 0.05
RELEASES = 5
LISTEN_S = 1.0

log = logging.getLogger(__name__)


class Go2:
    """Once made, it only listens. `with` takes the motors from Unitree's own controller, and begins to write.

    A foot touches when its raw force is above its entry of `foot_thresholds`. Without them there is no `contact`.
    `has_sport_mode` is false for a simulator that has no such controller to release.
    """

    def __init__(
        self,
        controller: Controller,
        interface: str,
        foot_thresholds: Sequence[float] | None = None,
        domain: int = 0,
        has_sport_mode: bool = True,
        clock: Clock | None = None,
    ) -> None:
        require_go2(controller.metadata)
        interfaces = [name for _, name in socket.if_nameindex()]
        if interface not in interfaces:
            raise SetupError(f"There is no network interface '{interface}'; choose from {', '.join(interfaces)}.")
        try:
            from unitree_sdk2py.core import channel
            from unitree_sdk2py.idl.unitree_go.msg.dds_ import LowState_
        except ImportError as error:
            raise SetupError(
                f"The Go2 needs unitree_sdk2py ({error}); install it as docs/deployment.md says."
            ) from None

        self._thresholds, self._has_sport_mode = foot_thresholds, has_sport_mode
        self._clock = clock or Clock()
        self._metronome = Metronome(self._clock)
        stop = controller.damping_stop()
        self._damping = np.column_stack([stop["target"], stop["kp"], stop["kd"], stop["torque"]]).tolist()
        self._fault: str | None = None
        # Threads share these two. Each is replaced whole, so neither needs a lock.
        self._newest: tuple[float, Any] = (-np.inf, None)
        self._command: tuple[float, list[list[float]]] = (np.inf, self._damping)

        try:
            channel.ChannelFactoryInitialize(domain, interface)
        except Exception:  # the SDK raises nothing more exact
            raise SetupError(f"DDS cannot start on '{interface}'; check that it is up and has an address.") from None
        self._states = channel.ChannelSubscriber("rt/lowstate", LowState_)
        self._states.Init(self._receive)
        if not self._comes_true(lambda: self._newest[1] is not None):
            raise SetupError(
                f"No Go2 speaks on '{interface}' in DDS domain {domain}; check the cable, and that it is the EDU model."
            )

    def __enter__(self) -> Go2:
        from unitree_sdk2py.core.channel import ChannelPublisher
        from unitree_sdk2py.idl.default import unitree_go_msg_dds__LowCmd_
        from unitree_sdk2py.idl.unitree_go.msg.dds_ import LowCmd_
        from unitree_sdk2py.utils.crc import CRC

        # Whatever can fail for want of a library does so before the robot is touched.
        self._crc, self._message = CRC(), unitree_go_msg_dds__LowCmd_()
        self._message.head, self._message.level_flag = list(HEADER), LOW_LEVEL
        for motor in self._message.motor_cmd:
            motor.mode, motor.dq = SERVO_MODE, 0.0
        if self._has_sport_mode:
            self._release_sport_mode()
        self._require_silence()
        self._publisher = ChannelPublisher("rt/lowcmd", LowCmd_)
        self._publisher.Init()
        self._end_writer = self._clock.repeat(self._publish, 1 / WRITE_HZ)
        return self

    def __exit__(self, *_: object) -> None:
        self._end_writer()
        self._command = (np.inf, self._damping)
        self._publish()
        self._publisher.Close()

    def close(self) -> None:
        """Stop listening."""
        self._states.Close()

    def read(self) -> tuple[float, dict[str, Any]]:
        if self._fault:
            raise StopError(self._fault)
        arrived_s, state = self._newest
        w, x, y, z = state.imu_state.quaternion
        sensors = {
            "joint_pos": np.array([motor.q for motor in state.motor_state[:12]]),
            "joint_vel": np.array([motor.dq for motor in state.motor_state[:12]]),
            # In this form, a quaternion of zeros gives a gravity of zeros, which the runtime refuses.
            "gravity": np.array([2 * (w * y - x * z), -2 * (w * x + y * z), x * x + y * y - w * w - z * z]),
            "gyro": np.array(state.imu_state.gyroscope),
            "foot_force": np.array(state.foot_force),
        }
        if self._thresholds is not None:
            sensors["contact"] = sensors["foot_force"] > np.array(self._thresholds)
        return self.now() - arrived_s, sensors

    def write(self, q: np.ndarray, kp: np.ndarray, kd: np.ndarray, torque: np.ndarray) -> None:
        motors = np.column_stack([q, kp, kd, torque])
        if not np.isfinite(motors).all():
            self._fault = "a motor's command was not finite."
        self._command = (self.now(), self._damping if self._fault else motors.tolist())

    def wait(self, period_s: float) -> None:
        self._metronome.wait(period_s)

    def now(self) -> float:
        return self._clock.now()

    def gamepad(self) -> Pad:
        bits, left_x, right_x, _, _, left_y = REMOTE.unpack_from(bytes(self._newest[1].wireless_remote))
        return Pad((left_y, -left_x, -right_x), frozenset(name for i, name in enumerate(BUTTONS) if bits >> i & 1))

    def _receive(self, state: Any) -> None:
        last = self._newest[1]
        # A repeated tick is an old reading. Unitree's simulator leaves it at 0.
        if last is None or state.tick != last.tick or not state.tick:
            self._newest = (self.now(), state)

    def _publish(self) -> None:
        """Repeat the newest command. Once that has gone stale, damp the motors for good."""
        written_s, motors = self._command
        if self.now() - written_s > STALE_COMMAND_S:
            self._fault = self._fault or (
                f"the loop gave no command for {1000 * STALE_COMMAND_S:.0f} ms; stop other programs on this computer."
            )
        for motor, values in zip(self._message.motor_cmd, self._damping if self._fault else motors):
            motor.q, motor.kp, motor.kd, motor.tau = values
        try:
            self._message.crc = self._crc.Crc(self._message)
            sent = self._publisher.Write(self._message)
        except Exception:  # this thread must live on, to send the damping
            sent = False
        if not sent:
            self._fault = self._fault or "the SDK could not send a command; check the link to the robot."

    def _release_sport_mode(self) -> None:
        from unitree_sdk2py.comm.motion_switcher.motion_switcher_client import MotionSwitcherClient
        from unitree_sdk2py.go2.sport.sport_client import SportClient

        switcher, sport = MotionSwitcherClient(), SportClient()
        for client in (switcher, sport):
            client.SetTimeout(ANSWER_S)
            client.Init()
        for _ in range(RELEASES):
            code, mode = switcher.CheckMode()
            if code:
                raise StopError(f"the Go2's motion switcher does not answer (code {code}); restart the robot.")
            if not mode["name"]:
                return
            log.info("Laying the Go2 down, and releasing its mode '%s'.", mode["name"])
            if not self._is_lying():
                sport.StandDown()
            if not self._comes_true(self._is_lying):
                raise StopError("the Go2 did not lie down, and would drop if released; lay it down with its remote.")
            switcher.ReleaseMode()
            self._clock.sleep(LISTEN_S)
        raise StopError(f"the Go2 keeps its mode '{mode['name']}'; restart the robot.")

    def _require_silence(self) -> None:
        from unitree_sdk2py.core.channel import ChannelSubscriber
        from unitree_sdk2py.idl.unitree_go.msg.dds_ import LowCmd_

        heard: list[Any] = []
        listener = ChannelSubscriber("rt/lowcmd", LowCmd_)
        listener.Init(heard.append)
        self._clock.sleep(LISTEN_S)
        listener.Close()
        if heard:
            raise StopError("another program writes rt/lowcmd; end it first.")

    def _is_lying(self) -> bool:
        return bool((self.read()[1]["joint_pos"][2::3] < FOLDED_KNEE_RAD).all())

    def _comes_true(self, condition: Callable[[], bool]) -> bool:
        deadline_s = self.now() + ANSWER_S
        while not condition() and self.now() < deadline_s:
            self._clock.sleep(POLL_S)
        return condition()
