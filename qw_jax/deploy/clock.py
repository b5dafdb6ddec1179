"""Real time, behind one class so that a simulation can put its own in its place."""

from __future__ import annotations

import threading
import time
from typing import Callable


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def repeat(self, action: Callable[[], None], period_s: float) -> Callable[[], None]:
        """Call `action` at this period from a thread, until the returned function is called."""
        ended = threading.Event()

        def keep_calling() -> None:
            metronome = Metronome(self)
            while not ended.is_set():
                action()
                metronome.wait(period_s)

        def end() -> None:
            ended.set()
            thread.join()

        thread = threading.Thread(target=keep_calling, daemon=True)
        thread.start()
        return end


class Metronome:
    """Ticks that do not drift, and that do not come in a burst after a stall."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._tick_s = -float("inf")

    def wait(self, period_s: float) -> None:
        now_s = self._clock.now()
        self._tick_s += period_s
        if self._tick_s < now_s - period_s:
            self._tick_s = now_s + period_s
        self._clock.sleep(max(0.0, self._tick_s - now_s))
