"""The controllers of a simulation's robots, stepped together."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from qw_jax import runtime
from qw_jax.evaluation.many_robots import session_for_many


class Driver(Protocol):
    """What `runtime.Controller` is to a simulation. A shallow copy, once reset, is an independent controller."""

    @property
    def rate_hz(self) -> int: ...
    @property
    def inputs(self) -> Sequence[str]: ...
    @property
    def metadata(self) -> dict[str, Any]: ...
    def reset(self) -> None: ...
    @property
    def step(self) -> Callable[..., dict[str, np.ndarray]]: ...


class OneByOne:
    """A copy of any driver for each robot, behind the interface of `runtime.Fleet`."""

    def __init__(self, driver: Driver, robots: int) -> None:
        self.alarms: dict[int, str] = {}
        self._drivers = [copy.copy(driver) for _ in range(robots)]
        self._held: dict[str, np.ndarray] = {}
        for each in self._drivers:
            each.reset()

    def step(self, readings: dict[str, np.ndarray], active: np.ndarray) -> dict[str, np.ndarray]:
        for i in np.flatnonzero(active):
            for name, values in self._drivers[i].step(**{name: rows[i] for name, rows in readings.items()}).items():
                if name not in self._held:
                    self._held[name] = np.zeros((len(active), len(values)), np.float32)
                self._held[name][i] = values
        return {name: held.copy() for name, held in self._held.items()}


def drivers_for(driver: Driver, robots: int) -> runtime.Fleet | OneByOne:
    """Fresh controllers. A policy thinks for all its robots in one call."""
    if isinstance(driver, runtime.Controller):
        return runtime.Fleet(driver, session_for_many(driver.content), robots)
    return OneByOne(driver, robots)
