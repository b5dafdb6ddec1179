"""The outcome of one step of an environment, which tasks give and the learner takes."""

from typing import Any, NamedTuple


class Transition(NamedTuple):
    state: Any
    reward: Any
    done: Any  # it fell, or it diverged
    diverged: Any  # its state is no longer finite
    metrics: dict[str, Any]
