"""A run's learning curves: `metrics.jsonl`, and the same numbers for TensorBoard."""

import contextlib
import json
from pathlib import Path

from qw_jax.files import write_whole

METRICS_FILE = "metrics.jsonl"
Row = dict[str, float]


def read_metrics(folder: Path) -> list[Row]:
    file, rows = folder / METRICS_FILE, []
    for line in file.read_bytes().splitlines() if file.exists() else []:
        with contextlib.suppress(ValueError):  # a line that a crash cut short
            rows.append(json.loads(line))
    return rows


class MetricsLog:
    """Rows after `steps` are dropped first: a resumed run writes them again."""

    def __init__(self, folder: Path, steps: int) -> None:
        from tensorboardX import SummaryWriter  # slow to import, and readers do not need it

        self._file = folder / METRICS_FILE
        kept = [row for row in read_metrics(folder) if row["steps"] <= steps]
        write_whole(self._file, "".join(json.dumps(row) + "\n" for row in kept))
        self.seconds = kept[-1]["seconds"] if kept else 0.0
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1, flush_secs=10)

    def write(self, row: Row) -> None:
        with self._file.open("a") as file:
            file.write(json.dumps(row) + "\n")
        for name, value in row.items():
            self._board.add_scalar(name, value, int(row["steps"]))

    def close(self) -> None:
        self._board.close()
