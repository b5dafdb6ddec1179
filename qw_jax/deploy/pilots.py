"""Who steers: a script, the keyboard or a gamepad. All of a run's pilots change one `Wish`."""

from __future__ import annotations

import logging
import os
import re
import select
from collections.abc import Sequence
from enum import Enum
from typing import Callable, NamedTuple, Protocol

import numpy as np

from qw_jax.deploy.robot import StopError
from qw_jax.runtime import OPTIONAL, Controller

DIAL_STEP = 0.25
PRESSES_TO_LIMIT = 5
LARGEST_NUDGE = 0.2  # m/s or rad/s
DEAD_ZONE = 0.1  # of a stick's travel
KEYS = {
    "u": "stand",
    "g": "walk",
    "l": "lie down",
    "q": "quit",
    "x": "stop",
    " ": "halt",
    "+": "quieter",
    "=": "quieter",
    "-": "sturdier",
    "\n": "automatic",
}
UP, DOWN, RIGHT, LEFT = (f"\x1b[{letter}" for letter in "abcd")  # in lower case, as all keys here
NUDGES = {UP: (1, 0, 0), DOWN: (-1, 0, 0), ",": (0, 1, 0), ".": (0, -1, 0), LEFT: (0, 0, 1), RIGHT: (0, 0, -1)}
BUTTONS = {
    "B": "stop",
    "A": "stand",
    "Start": "walk",
    "X": "lie down",
    "Select": "quit",
    "Up": "quieter",
    "Down": "sturdier",
    "Y": "automatic",
}

log = logging.getLogger(__name__)


class Mode(Enum):
    PASSIVE = "passive"
    STANDING_UP = "standing up"
    STANDING = "standing"
    WALKING = "walking"
    HALTING = "halting"
    LYING_DOWN = "lying down"
    STOPPED = "damping stop"


class Wish:
    """What the operator wants. `goal` is passive, standing or walking."""

    def __init__(self, controller: Controller, quiet: float = OPTIONAL["quiet"]) -> None:
        self.limits = np.array(controller.metadata["command_limits"])
        self.command = np.zeros(3)
        self.quiet = quiet
        self.quietness = 0.5  # the dial in effect, from which a turn leaves automatic
        self.goal = Mode.PASSIVE
        self.quit = False

    def ask(self, request: str, mode: Mode) -> None:
        if request == "stop":
            raise StopError("the emergency stop was pressed.")
        if request in ("lie down", "quit"):
            self.goal = Mode.PASSIVE
            self.quit |= request == "quit"
        elif request == "stand" and not self.quit:
            self.goal = Mode.STANDING
        elif request == "walk" and mode is self.goal is Mode.STANDING:
            self.goal, self.command = Mode.WALKING, np.zeros(3)
        elif request == "halt":
            self.command = np.zeros(3)
        elif request in ("quieter", "sturdier"):
            turn = DIAL_STEP if request == "quieter" else -DIAL_STEP
            self.quiet = float(np.clip((self.quietness if self.quiet < 0 else self.quiet) + turn, 0, 1))
        elif request == "automatic":
            self.quiet = OPTIONAL["quiet"]


class Pilot(Protocol):
    def steer(self, wish: Wish, mode: Mode) -> None:
        """Called once in each step of the loop. It must not block."""


class Script:
    """Stands up, walks under one command for some steps, and lies down."""

    def __init__(self, command: Sequence[float], steps: int) -> None:
        self._command, self._steps_left = np.array(command, float), steps
        self._asked_for = Mode.PASSIVE

    def steer(self, wish: Wish, mode: Mode) -> None:
        overruled = wish.goal is not self._asked_for
        if overruled or self._steps_left <= 0:
            wish.ask("quit", mode)
        elif mode is Mode.PASSIVE:
            wish.ask("stand", mode)
        elif mode is Mode.STANDING:
            wish.ask("walk", mode)
            wish.command = self._command
        elif mode is Mode.WALKING:
            self._steps_left -= 1
        self._asked_for = wish.goal


class Keyboard:
    """A terminal's keys, read without Enter. Use it in `with`, which gives the terminal back as it was."""

    HELP = (
        "Keys: u stands up, g walks, l lies down, q lies down and quits, x is the EMERGENCY STOP.\n"
        "Arrows walk and turn, comma and full stop sidestep, space halts; plus, minus and Enter set a dial."
    )

    def __init__(self, terminal: int) -> None:
        self._terminal = terminal

    def __enter__(self) -> Keyboard:
        import termios
        import tty

        self._before = termios.tcgetattr(self._terminal)
        tty.setcbreak(self._terminal)
        return self

    def __exit__(self, *_: object) -> None:
        import termios

        if os.isatty(self._terminal):  # not after a hang-up
            termios.tcsetattr(self._terminal, termios.TCSANOW, self._before)

    def steer(self, wish: Wish, mode: Mode) -> None:
        if not select.select([self._terminal], [], [], 0)[0]:
            return
        typed = os.read(self._terminal, 1024).decode(errors="ignore")
        if not typed and not os.isatty(self._terminal):
            raise StopError("the terminal has closed.")
        # Terminals send an arrow as ESC [ or ESC O, and a letter.
        for key in re.findall(r"\x1b\[[0-9;]*.|.", typed.replace("\x1bO", "\x1b[").lower(), re.DOTALL):
            if key in KEYS:
                wish.ask(KEYS[key], mode)
            elif key in NUDGES and wish.goal is Mode.WALKING:
                step = np.minimum(np.abs(wish.limits).max(axis=1) / PRESSES_TO_LIMIT, LARGEST_NUDGE)
                wish.command = np.clip(wish.command + step * NUDGES[key], *wish.limits.T)
        if mode is wish.goal is Mode.WALKING:
            dial = f", dial {wish.quiet:.2f}" if wish.quiet >= 0 else ""
            log.info("Forward %.2f m/s, left %.2f m/s, turn %.2f rad/s%s.", *wish.command, dial)


class Pad(NamedTuple):
    sticks: tuple[float, float, float]  # forward, left and a left turn, each from -1 to 1
    held: frozenset[str]  # the buttons that are down


class Gamepad:
    """Full travel of a stick is the policy's trained limit. Sticks at rest leave the command to the other pilots."""

    HELP = (
        "Gamepad: A stands up, Start walks, X lies down, Select lies down and quits, B is the EMERGENCY STOP.\n"
        "The left stick walks and the right stick turns; Up, Down and Y set a dial."
    )

    def __init__(self, read: Callable[[], Pad]) -> None:
        self._read = read
        self._held = frozenset(BUTTONS) - {"B"}  # a button that is down from the start was not pressed for us
        self._steering = False

    def steer(self, wish: Wish, mode: Mode) -> None:
        pad = self._read()
        for button, request in BUTTONS.items():
            if button in pad.held - self._held:
                wish.ask(request, mode)
        self._held = pad.held
        sticks = np.clip(np.nan_to_num(pad.sticks, posinf=0, neginf=0), -1, 1)
        travel = np.maximum(np.abs(sticks) - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
        if travel.any() or self._steering:
            low, high = wish.limits.T
            wish.command = travel * np.where(sticks > 0, np.maximum(high, 0), np.minimum(low, 0))
        self._steering = bool(travel.any())
