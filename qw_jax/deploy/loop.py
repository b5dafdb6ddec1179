"""The control loop: passive, stand up, walk, lie down, and a damping stop however it ends."""

from __future__ import annotations

import contextlib
import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, Dict

import numpy as np

from qw_jax.deploy.pilots import Mode, Pilot, Wish
from qw_jax.deploy.record import Record
from qw_jax.deploy.robot import STALE_COMMAND_S, STALE_SENSORS_S, Robot, StopError
from qw_jax.deploy.signals import Signals
from qw_jax.runtime import DRIVE, Controller

RAMP_S = 1.5  # to stand up or lie down
SETTLE_S = 0.5
HALT_S = 2.0  # the fastest shipped policy needs 1.1 s to brake
STOP_S = 1.0
STAND_KP_FACTOR = 1.5  # times the policy's firmest, since a fixed target sags where the policy's would lead
LEAST_RATE_SHARE = 0.8  # of the policy's rate, over the last second

Drive = Dict[str, np.ndarray]
log = logging.getLogger(__name__)


class Loop:
    """One run of a robot. `controller` must list joints and feet in the robot's order."""

    def __init__(
        self, robot: Robot, controller: Controller, wish: Wish, pilots: Sequence[Pilot], record: Record
    ) -> None:
        self.robot, self.controller, self.wish, self.pilots, self.record = robot, controller, wish, pilots, record
        self._now = getattr(robot, "now", time.monotonic)
        self._ticks_s: deque[float] = deque(maxlen=controller.rate_hz + 1)
        self._mode: Mode | None = None
        self._age_s, self._read_at_s = 0.0, 0.0
        self._sensors: dict[str, Any] = {}
        self._touched = np.zeros(4, bool)
        self._drive = controller.damping_stop()
        firmest_kp = controller.metadata["config"]["controller"]["kp"][1]
        self._stand = {**self._drive, "kp": np.full(12, STAND_KP_FACTOR * firmest_kp, np.float32)}

    def run(self) -> None:
        """Until a pilot quits. A fault raises `StopError` and a signal `Signalled`, after the damping stop."""
        with Signals() as self._signals:
            # With two levels, even a signal that comes as the first one ends cannot skip the stop.
            try:
                try:
                    while self._rest():
                        self._get_up()
                finally:
                    self._signals.disarm()
            finally:
                self._damping_stop()

    def _rest(self) -> bool:
        """Stay passive. True when asked to stand, and False when asked to quit."""
        self.controller.reset()
        while True:
            self._sense(Mode.PASSIVE)
            self._send(self._limited(self.controller.damping_stop()))
            if self.wish.quit or self.wish.goal is not Mode.PASSIVE:
                return not self.wish.quit

    def _get_up(self) -> None:
        """Stand up, stand and walk as asked, and lie down again where it lay."""
        self._think(np.zeros(3))
        lying = {**self._stand, "target": np.clip(self._sensors["joint_pos"], *self.controller.joint_limits.T)}
        self._drive = lying
        self._ramp(Mode.STANDING_UP, self._stand, RAMP_S)
        self._touched[:] = False
        self._ramp(Mode.STANDING_UP, self._stand, SETTLE_S)
        numb: list[str] = []
        while self.wish.goal is not Mode.PASSIVE and not numb:
            self._hold(Mode.STANDING, self._stand)
            if self.wish.goal is Mode.WALKING and not (numb := self._numb_feet()):
                self._walk()
        self._ramp(Mode.LYING_DOWN, lying, RAMP_S)
        if numb:
            raise StopError(
                f"{', '.join(numb)} felt no ground while the robot stood, so it did not walk; "
                "check the foot sensors and their threshold, or pass --hanging for a robot on a strap."
            )

    def _numb_feet(self) -> list[str]:
        if self.controller.hanging or "contact" not in self.controller.inputs:
            return []
        return [name for name, touched in zip(self.controller.foot_names, self._touched) if not touched]

    def _walk(self) -> None:
        self.controller.reset()
        while self.wish.goal is Mode.WALKING:
            self._sense(Mode.WALKING)
            self._send(self._think(self.wish.command), self.wish.command)
        for _ in self._steps(HALT_S):
            self._sense(Mode.HALTING)
            self._send(self._think(np.zeros(3)))
        self._ramp(Mode.HALTING, self._stand, SETTLE_S)

    def _ramp(self, mode: Mode, end: Drive, seconds: float) -> None:
        """Ease targets and gains from the last drive to `end`."""
        start, steps = self._drive, self._steps(seconds)
        for step in steps:
            share = (1 - math.cos(math.pi * (step + 1) / len(steps))) / 2
            self._hold(mode, {name: start[name] + share * (end[name] - start[name]) for name in DRIVE})

    def _hold(self, mode: Mode, drive: Drive) -> None:
        self._sense(mode)
        self._think(np.zeros(3))  # for the runtime's guards; its drive is not used
        if "contact" in self.controller.inputs:
            self._touched |= np.ravel(self._sensors["contact"]) > 0.5
        self._send(self._limited(drive))

    def _damping_stop(self) -> None:
        """Nothing that has failed may keep this from the motors, so it writes before it reads, and swallows errors."""
        self._mode = Mode.STOPPED
        self.controller.fault = self.controller.fault or "the run has ended."
        for _ in self._steps(STOP_S):
            drive = self.controller.damping_stop()
            with contextlib.suppress(Exception):
                # After a fault, `step` gives the stop, limited by those readings that can be believed.
                drive = self.controller.step(**self._inputs() if self._age_s < STALE_SENSORS_S else {})
            with contextlib.suppress(Exception):
                self._send(drive)
            with contextlib.suppress(Exception):
                self._read()

    def _steps(self, seconds: float) -> range:
        return range(round(seconds * self.controller.rate_hz))

    def _read(self) -> None:
        self._age_s, self._read_at_s = math.inf, time.perf_counter()  # in case the read fails
        self._age_s, self._sensors = self.robot.read()

    def _sense(self, mode: Mode) -> None:
        """Begin a step: read the sensors, run the watchdogs, and hear the pilots."""
        if self._signals.caught:  # a bare `except` in the robot's SDK swallowed it
            raise self._signals.caught
        if mode is not self._mode:
            self._mode = mode
            log.info("%s.", mode.value.capitalize())
        self._watch_rate()
        self._read()
        if not self._age_s < STALE_SENSORS_S:
            raise StopError(f"the sensors are {1000 * self._age_s:.0f} ms old; check the link to the robot.")
        for pilot in self.pilots:
            pilot.steer(self.wish, mode)

    def _watch_rate(self) -> None:
        ticks_s, rate_hz = self._ticks_s, self.controller.rate_hz
        ticks_s.append(self._now())
        if len(ticks_s) > 1 and (gap_s := ticks_s[-1] - ticks_s[-2]) > STALE_COMMAND_S + 1 / rate_hz:
            raise StopError(f"the loop stalled for {1000 * gap_s:.0f} ms; stop other programs on this computer.")
        if len(ticks_s) == ticks_s.maxlen and (took_s := ticks_s[-1] - ticks_s[0]) > 1 / LEAST_RATE_SHARE:
            raise StopError(
                f"the loop runs at {rate_hz / took_s:.0f} Hz, and the policy needs {rate_hz}; "
                "stop other programs on this computer."
            )

    def _inputs(self) -> dict[str, Any]:
        return {name: self._sensors[name] for name in self.controller.inputs if name in self._sensors}

    def _think(self, command: np.ndarray) -> Drive:
        drive = self.controller.step(**{"quiet": self.wish.quiet, **self._inputs(), "command": command})
        if self.controller.fault:
            raise StopError(self.controller.fault)
        if "quietness" in drive:
            self.wish.quietness = float(drive["quietness"][0])
        return drive

    def _limited(self, drive: Drive) -> Drive:
        angles, speeds = (np.ravel(self._sensors.get(name, ())) for name in ("joint_pos", "joint_vel"))
        if angles.size != 12 or speeds.size != 12:  # the runtime names the mistake when the robot is to stand
            angles = speeds = np.full(12, np.nan)
        return self.controller.limited(drive, angles, speeds)

    def _send(self, drive: Drive, command: Any = (0.0, 0.0, 0.0)) -> None:
        """End a step: write, log, and wait for the next."""
        assert self._mode
        self._drive = {name: drive[name] for name in DRIVE}
        self.robot.write(*self._drive.values())
        latency_s = self._age_s + time.perf_counter() - self._read_at_s
        values = {"command": command, "quiet": self.wish.quiet, **self._sensors, **self._drive}
        self.record.add(self._now(), self._mode, self._age_s, latency_s, values)
        self.robot.wait(1 / self.controller.rate_hz)
