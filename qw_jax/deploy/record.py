"""A run's CSV log, and the latency that it measured."""

from __future__ import annotations

import csv
import logging
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from qw_jax.deploy.pilots import Mode
from qw_jax.deploy.robot import SetupError
from qw_jax.runtime import BY_JOINT, Controller

LATENCY_SLACK_MS = 2.0  # no computer answers at once, though a policy may be trained as if it did
AXES = {"command": ("vx", "vy", "yaw_rate"), "gravity": "xyz", "gyro": "xyz"}

log = logging.getLogger(__name__)


class Record:
    """Use it in `with`. A thread writes the rows, so that a slow or full disk never holds up the robot."""

    def __init__(self, controller: Controller, file: Path | None = None) -> None:
        self._controller, self._file = controller, file
        self._latencies_s = array("d")
        self._start_s: float | None = None
        self._rows: csv.DictWriter[str] | None = None
        self._failed = False

    def __enter__(self) -> Record:
        if self._file:
            if self._file.exists():
                raise SetupError(f"The log {self._file} exists already; give --log another name.")
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._stream = self._file.open("x", buffering=1, newline="", encoding="utf-8")
            self._scribe = ThreadPoolExecutor(max_workers=1)
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._scribe.submit(self._stream.close)
            self._scribe.shutdown()
            if self._start_s is None:
                self._file.unlink()

    def add(self, time_s: float, mode: Mode, age_s: float, latency_s: float, values: dict[str, Any]) -> None:
        if self._start_s is None:
            self._start_s = time_s
        if mode is Mode.WALKING:
            self._latencies_s.append(latency_s)
        if self._file and not self._failed:
            timing = {"time_s": time_s - self._start_s, "age_ms": 1000 * age_s, "latency_ms": 1000 * latency_s}
            copies = {name: np.array(value).ravel() for name, value in {**timing, **values}.items()}
            self._scribe.submit(self._write, mode, copies)

    def latency_report(self) -> str | None:
        """None if the robot never walked."""
        if not self._latencies_s:
            return None
        usual, high, worst = 1000 * np.percentile(self._latencies_s, [50, 99, 100])
        least, most = self._controller.metadata["config"]["hardware"]["latency_ms"]
        report = (
            f"Latency from reading to command: median {usual:.1f} ms, 99% under {high:.1f} ms, worst {worst:.1f} ms. "
            f"The policy was trained for {least:g} to {most:g} ms."
        )
        if high > most + LATENCY_SLACK_MS:
            report += f"\nThat is more than it knows: train it with --hardware.latency-ms 0 {np.ceil(high):g} or more."
        return report

    def _write(self, mode: Mode, values: dict[str, np.ndarray]) -> None:
        try:
            row = {"mode": mode.value}
            for name, numbers in values.items():
                row.update(zip(self._columns(name, len(numbers)), (f"{x:.7g}" for x in numbers.astype(float))))
            if self._rows is None:
                self._rows = csv.DictWriter(self._stream, list(row), extrasaction="ignore")
                self._rows.writeheader()
            self._rows.writerow(row)
        except (OSError, TypeError, ValueError) as error:
            if not self._failed:
                log.warning("The log %s ends here, and the run goes on: %s", self._file, error)
            self._failed = True

    def _columns(self, name: str, size: int) -> list[str]:
        joints, feet = self._controller.joint_names, self._controller.foot_names
        parts = {**AXES, **dict.fromkeys(BY_JOINT, joints), "contact": feet, "foot_force": feet}.get(name, range(size))
        return [name] if size == 1 else [f"{name}.{part}" for part in parts]
