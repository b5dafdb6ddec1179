"""A POLICY as users name it: a run folder, an ONNX file or a shipped name."""

import logging
from pathlib import Path

from qw_jax import runtime
from qw_jax.errors import InputError, unknown
from qw_jax.files import write_somewhere
from qw_jax.runs.policy import StoredPolicy, finished_policy, open_file, shipped_names
from qw_jax.runs.run_folder import RunFolder, runs_in

log = logging.getLogger(__name__)


def open_policies(given: str | Path) -> list[StoredPolicy]:
    """One policy, or each seed's if `given` is a sweep's folder."""
    path = Path(given).expanduser()
    if path.is_dir():
        return [finished_policy(run) if run.finished else _newest(run) for run in runs_in(path)]
    if not path.exists() and str(given) in shipped_names():
        return [open_file(runtime.SHIPPED / f"{given}.onnx", str(given))]
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("run folder or shipped policy", str(given), shipped_names())
    return [open_file(path, str(given))]


def open_policy(given: str | Path) -> StoredPolicy:
    first, *others = open_policies(given)
    if others:
        raise InputError(f"{given} holds several seeds; name one, such as {first.name}, or use `qw compare`.")
    return first


def _newest(run: RunFolder) -> StoredPolicy:
    from qw_jax.recipes.plans import plan  # finished policies open without JAX
    from qw_jax.runs.exporting import export_checkpoint

    content = export_checkpoint(run, plan)
    log.warning("%s has not finished; using its newest checkpoint.", run.path)
    return open_file(write_somewhere(run.path / "unfinished.onnx", content), str(run.path), run)
