"""A run's learning curves: `metrics.jsonl`, and the same numbers for TensorBoard."""

import contextlib
import json
import logging
import time
from pathlib import Path

from qw_jax.files import make_folder, write_whole

METRICS_FILE = "metrics.jsonl"
FLUSH_EVERY_S = 10
Row = dict[str, float]

log = logging.getLogger(__name__)


def read_metrics(folder: Path) -> list[Row]:
    file, rows = folder / METRICS_FILE, []
    for line in file.read_bytes().splitlines() if file.exists() else []:
        with contextlib.suppress(ValueError):  # a line that a crash cut short
            rows.append(json.loads(line))
    return rows


class MetricsLog:
    """Rows after `steps` are dropped first: a resumed run writes them again.

    A full disk costs rows but not the training, which goes on to its next checkpoint and is exported from there.
    """

    def __init__(self, folder: Path, steps: int) -> None:
        # Slow to import, and readers do not need it. Its SummaryWriter would hang on a full disk, as its thread dies.
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto.event_pb2 import Event, SessionLog

        self._file = folder / METRICS_FILE
        self._warned = False
        kept = [row for row in read_metrics(folder) if row["steps"] <= steps]
        write_whole(self._file, "".join(json.dumps(row) + "\n" for row in kept))
        self.seconds = kept[-1]["seconds"] if kept else 0.0
        board = folder.resolve() / "tensorboard"
        make_folder(board)
        self._event = Event
        self._board = EventsWriter(str(board / "events"))
        restart = SessionLog(status=SessionLog.START)  # makes TensorBoard drop the later rows too
        self._board.write_event(Event(wall_time=time.time(), step=steps + 1, session_log=restart))
        self._flushed_s = time.monotonic()

    def write(self, row: Row) -> None:
        scalars = [{"tag": name, "simple_value": value} for name, value in row.items()]
        event = self._event(wall_time=time.time(), step=int(row["steps"]), summary={"value": scalars})
        try:
            with self._file.open("a") as file:
                file.write(json.dumps(row) + "\n")
            self._board.write_event(event)
            if time.monotonic() - self._flushed_s > FLUSH_EVERY_S:
                self._board.flush()
                self._flushed_s = time.monotonic()
        except OSError as error:
            if not self._warned:
                log.warning("Cannot write the metrics in %s (%s).", self._file.parent, error.strerror)
            self._warned = True

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._board.close()
