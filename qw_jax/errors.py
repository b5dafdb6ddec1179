"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable, Sequence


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
