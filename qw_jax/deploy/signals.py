"""Turning the signals that would end or suspend the process into one exception, so that the motors are damped first."""

from __future__ import annotations

import signal
import threading
from typing import Any

# These cannot be caught, are harmless, or reach Python as an OSError.
LEFT_ALONE = {"SIGKILL", "SIGSTOP", "SIGCHLD", "SIGCONT", "SIGINFO", "SIGURG", "SIGWINCH", "SIGPIPE", "SIGXFSZ"}
# After a handler for a crash returns, the same instruction crashes again, for ever.
CRASHES = {"SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV"}


class Signalled(BaseException):
    """Like KeyboardInterrupt, it passes through an SDK's `except Exception`."""

    def __init__(self, number: int) -> None:
        super().__init__(f"got signal {number} ({signal.strsignal(number)}).")
        self.number = number


class Signals:
    """Inside `with`, the first signal raises `Signalled`. Later ones, and all after `disarm`, are ignored."""

    def __enter__(self) -> Signals:
        self._armed = True
        self.caught: Signalled | None = None
        skipped = {getattr(signal, name, None) for name in LEFT_ALONE | CRASHES}
        # Python lets only the main thread handle signals.
        numbers = signal.valid_signals() - skipped if threading.current_thread() is threading.main_thread() else set()
        self._before = {number: signal.signal(number, self._handle) for number in numbers}
        return self

    def disarm(self) -> None:
        self._armed = False

    def _handle(self, number: int, _: Any) -> None:
        if self._armed:
            self._armed, self.caught = False, Signalled(number)
            raise self.caught

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
