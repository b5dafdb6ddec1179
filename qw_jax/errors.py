"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad input. The message is one sentence that names the cause and the fix; `qw` prints it and exits 2."""


class TrainingError(RuntimeError):
    """Training cannot go on. The message says what is left on disk; `qw` prints it and exits 1."""


def unknown(kind: str, name: str, known: Iterable[str], nearest: Sequence[str] = ()) -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a suggestion."""
    choices = list(known)
    nearest = nearest or difflib.get_close_matches(name, choices, n=1, cutoff=0.5)
    listed = ", ".join(choices) if len(choices) <= 30 else "those under --help"
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {listed}."
    return InputError(f"There is no {kind} '{name}'; {hint}")


def registered(kind: str, name: str, registry: Mapping[str, T]) -> T:
    """A term that a user's own code may have registered."""
    if name not in registry:
        raise InputError(f"There is no {kind} '{name}'; run this from the Python file that registers it.")
    return registry[name]
