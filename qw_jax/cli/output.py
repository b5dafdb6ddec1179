"""What the commands print. Results go to standard output, and everything else to standard error."""

import contextlib
import json
import logging
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import rich.progress
import rich.table
from rich.console import Console

from qw_jax.evaluation.tables import Table, verdict_lines

LINE_EVERY_S = 30  # between progress lines, where there is no terminal to redraw
RATE_SMOOTHING = 0.05
WIDE_COLUMNS = 6  # a table with this many goes without padding


def _console(stderr: bool = False) -> Console:
    """Names are shown as typed, even "[red].onnx" or ":dog:.wav"."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


_ERRORS = _console(stderr=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _ERRORS.print(record.getMessage(), style="yellow" if record.levelno > logging.INFO else None, soft_wrap=True)


_LOG = logging.getLogger("qw_jax")
_LOG.handlers, _LOG.propagate = [_Handler()], False
_LOG.setLevel(logging.INFO)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(table: Table, justify: Any = "right") -> None:
    first, *others = table.header
    names = rich.table.Column(first, overflow="fold", min_width=12)
    shown = rich.table.Table(names, box=rich.box.SIMPLE_HEAD, padding=(0, 1 if len(others) < WIDE_COLUMNS else 0))
    for header in others:
        shown.add_column(header, justify=justify, overflow="fold")
    for row in table.rows:
        shown.add_row(*row)
    _console().print(shown)


def print_verdict(verdict: dict[str, Any], title: str = "Verdict") -> None:
    headline, *advice = verdict_lines(verdict)
    _console().print(f"{title}: {headline}", style="green" if verdict["passed"] else "bold red", soft_wrap=True)
    for line in advice:
        print(line)


@contextlib.contextmanager
def training_progress() -> Iterator[Callable[[dict[str, float]], None]]:
    """A bar with steps per second, time left and phase; in a log file, a line now and then."""
    columns = rich.progress.BarColumn(bar_width=None), rich.progress.TextColumn("{task.description}", markup=False)
    bar = rich.progress.Progress(*columns, console=_ERRORS, disable=not _ERRORS.is_terminal, expand=True)
    task, rate, printed = bar.add_task("", visible=False), 0.0, -float("inf")

    def watch(row: dict[str, float]) -> None:
        nonlocal rate, printed
        rate += (RATE_SMOOTHING if rate else 1) * (row["steps_per_s"] - rate)
        left = timedelta(seconds=round((row["total_steps"] - row["steps"]) / rate))
        text = (
            f"{row['steps'] / row['total_steps']:4.0%}  {rate:,.0f} steps/s  {left} left  "
            f"phase {row['phase']:.0f}  reward {row['reward']:.2f}"
        )
        bar.update(task, description=text, completed=row["steps"], total=row["total_steps"], visible=True)
        if bar.disable and (time.monotonic() - printed > LINE_EVERY_S or row["steps"] == row["total_steps"]):
            _ERRORS.print(text, soft_wrap=True)
            printed = time.monotonic()

    with contextlib.nullcontext() if bar.disable else bar:  # rich 13 prints a blank line for a disabled bar
        yield watch
