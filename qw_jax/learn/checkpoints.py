"""Orbax checkpoints: one folder for each saved iteration, checked against a digest when read."""

import hashlib
import logging
import shutil
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from qw_jax.errors import InputError

KEPT = 3
DIGEST = "sha256"
Arrays = dict[str, np.ndarray]

log = logging.getLogger(__name__)


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")


def named(tree: Any) -> Arrays:
    """Arrays are stored by their names, so that a checkpoint does not depend on classes or devices."""
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def arranged(arrays: Arrays, like: Any) -> Any:
    def stored(path: Any, wanted: Any) -> np.ndarray:
        array = arrays.get(_name(path))
        if array is None or array.shape != wanted.shape:
            raise InputError(f"The checkpoint's '{_name(path)}' does not fit config.toml; undo the edit to that file.")
        return array

    return jax.tree.map_with_path(stored, like)


def _digest(arrays: Arrays) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def _checkpointer() -> ocp.Checkpointer:
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me}, barrier_sync_key_prefix=str(me))
    return ocp.Checkpointer(ocp.PyTreeCheckpointHandler(multiprocessing_options=alone), multiprocessing_options=alone)


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def iterations(self) -> list[int]:
        """Orbax gives a checkpoint its number only when it is complete."""
        return sorted(int(entry.name) for entry in self.folder.glob("*") if entry.name.isdigit())

    def save(self, iteration: int, state: Any) -> None:
        arrays = named(state)
        _checkpointer().save(self.folder / str(iteration), arrays | {DIGEST: _digest(arrays)}, force=True)
        older = [number for number in self.iterations() if number <= iteration][:-KEPT]
        for stale in [*(self.folder / str(number) for number in older), *self.folder.glob("*orbax-checkpoint-tmp*")]:
            shutil.rmtree(stale)

    def newest(self) -> Arrays | None:
        """The newest intact checkpoint, or None if none was ever saved."""
        saved = self.iterations()
        for iteration in reversed(saved):
            if arrays := self._read(iteration):
                if iteration != saved[-1]:
                    log.warning(
                        "Checkpoint %d in %s is damaged; using checkpoint %d.", saved[-1], self.folder, iteration
                    )
                return arrays
        if saved:
            raise InputError(f"Every checkpoint in {self.folder} is damaged; restore a copy, or start a new run.")
        return None

    def _read(self, iteration: int) -> Arrays | None:
        try:
            arrays = dict(_checkpointer().restore(self.folder / str(iteration)))
            digest = arrays.pop(DIGEST)
            return arrays if np.array_equal(digest, _digest(arrays)) else None
        except Exception:  # Orbax and TensorStore report damage with many kinds of error
            return None
