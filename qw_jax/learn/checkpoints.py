"""Orbax checkpoints: one folder for each saved iteration, checked against a digest when written and when read."""

import contextlib
import errno
import hashlib
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from qw_jax.errors import InputError, TrainingError
from qw_jax.files import make_folder

KEPT = 3
DIGEST = "sha256"
ITEM = "default"  # the subfolder that CheckpointManager writes; runs of formats 1 and 2 have none
ARRAY_KEY = "/.zarray"
SPARE_BYTES = 1_000_000  # for Orbax's own files
PLAIN_PATH = re.compile(r"[\w /-]+(\.[a-zA-Z0-9][\w /-]*)*", re.ASCII)
Arrays = dict[str, np.ndarray]

log = logging.getLogger(__name__)


def leaf_name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")


def named(tree: Any) -> Arrays:
    """Arrays are stored by their names, so that a checkpoint does not depend on classes or devices."""
    return {leaf_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def arranged(arrays: Arrays, like: Any) -> Any:
    def stored(path: Any, wanted: Any) -> np.ndarray:
        array = arrays.get(leaf_name(path))
        if array is None or array.shape != wanted.shape:
            raise InputError(
                f"The checkpoint's '{leaf_name(path)}' does not fit config.toml; undo the edit to that file."
            )
        return array

    return jax.tree.map_with_path(stored, like)


def _digest(arrays: Arrays) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


@contextlib.contextmanager
def _plain_path(folder: Path) -> Iterator[Path]:
    """The folder, or a link to it. Orbax and TensorStore take brackets, backslashes and more in a path for syntax."""
    if os.name != "posix" or PLAIN_PATH.fullmatch(str(folder)):
        yield folder
        return
    with tempfile.TemporaryDirectory(dir=None if PLAIN_PATH.fullmatch(tempfile.gettempdir()) else "/tmp") as scratch:
        link = Path(scratch) / "checkpoints"
        link.symlink_to(folder)
        yield link


def _write(folder: Path, iteration: int, arrays: Arrays) -> None:
    import orbax.checkpoint as ocp  # slow to import, and not needed until the first checkpoint

    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me}, barrier_sync_key_prefix=str(me))
    options = ocp.CheckpointManagerOptions(
        max_to_keep=KEPT,
        create=False,
        cleanup_tmp_directories=True,
        enable_async_checkpointing=False,
        multiprocessing_options=alone,
    )
    handler = ocp.PyTreeCheckpointHandler(use_ocdbt=True, use_zarr3=False, multiprocessing_options=alone)
    with ocp.CheckpointManager(folder, options=options, item_handlers=handler) as manager:
        manager.save(iteration, args=ocp.args.PyTreeSave(arrays), force=True)


def _read(folder: Path) -> Arrays:
    """One array at a time. Orbax reads all at once, and prints a traceback for each after one has failed."""
    import tensorstore

    item = folder / ITEM if (folder / ITEM).is_dir() else folder
    store = {"driver": "ocdbt", "base": {"driver": "file", "path": f"{item}/"}}
    keys = [key.decode() for key in tensorstore.KvStore.open(store).result().list().result()]
    names = [key.removesuffix(ARRAY_KEY) for key in keys if key.endswith(ARRAY_KEY)]
    return {
        name: tensorstore.open({"driver": "zarr", "kvstore": store, "path": name}).result().read().result()
        for name in names
    }


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def iterations(self) -> list[int]:
        """Orbax gives a checkpoint its number only when it is complete."""
        return sorted(int(entry.name) for entry in self.folder.glob("*") if entry.name.isdecimal())

    def save(self, iteration: int, state: Any) -> None:
        """Write a checkpoint and read it back. One that fails raises an OSError or a TrainingError."""
        arrays = named(state)
        digest = _digest(arrays)
        if self._holds(iteration, digest):
            return
        make_folder(self.folder)
        # A run comes back to an iteration only when these were found damaged.
        for damaged in [number for number in self.iterations() if number >= iteration]:
            shutil.rmtree(self.folder / str(damaged))
        if shutil.disk_usage(self.folder).free < sum(array.nbytes for array in arrays.values()) + SPARE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        try:
            with _plain_path(self.folder) as folder:
                _write(folder, iteration, arrays | {DIGEST: digest})
        except OSError:
            raise
        except Exception as error:  # Orbax and TensorStore report a failed write with many kinds of error
            raise TrainingError(re.split(r" \[|\n", str(error))[0]) from error
        if not self._holds(iteration, digest):
            shutil.rmtree(self.folder / str(iteration), ignore_errors=True)
            raise TrainingError("it did not read back as written")

    def newest(self) -> Arrays | None:
        """The newest intact checkpoint, or None if none was ever saved."""
        saved = self.iterations()
        for iteration in reversed(saved):
            if arrays := self._intact(iteration):
                if iteration != saved[-1]:
                    log.warning(
                        "Checkpoint %d in %s is damaged; using checkpoint %d.", saved[-1], self.folder, iteration
                    )
                return arrays
        if saved:
            raise InputError(f"Every checkpoint in {self.folder} is damaged; restore a copy, or start a new run.")
        return None

    def _holds(self, iteration: int, digest: np.ndarray) -> bool:
        stored = self._intact(iteration) if iteration in self.iterations() else None
        return stored is not None and np.array_equal(_digest(stored), digest)

    def _intact(self, iteration: int) -> Arrays | None:
        with _plain_path(self.folder) as folder:
            try:
                arrays = _read(folder / str(iteration))
            except ValueError:  # TensorStore's error for damage of any kind
                return None
        digest = arrays.pop(DIGEST, None)
        return arrays if digest is not None and np.array_equal(digest, _digest(arrays)) else None
