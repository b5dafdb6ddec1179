"""The devices that a run uses, on one host or several."""

import contextlib
import importlib
import logging
import os
import shutil
import subprocess
from typing import TypeVar

import jax
import numpy as np
import platformdirs
import psutil
import threadpoolctl
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh

from qw_jax.compiling import KEEP_BARRIERS
from qw_jax.errors import InputError
from qw_jax.learn.hosts import join_hosts
from qw_jax.learn.settings import Cluster, PPOSettings
from qw_jax.machine import reuse_freed_memory, usable_cores

ROBOT_AXIS = "robots"
LEAST_ROBOTS_PER_CORE = 64  # with fewer, many cores spend their time waiting for each other
T = TypeVar("T")

log = logging.getLogger(__name__)


def prepare(cluster: Cluster | None = None) -> None:
    """Set JAX up for training. Call it before anything else touches a device."""
    reuse_freed_memory()
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("qw-jax"))
    speed_up_old_jax()
    # XLA factorises with SciPy's BLAS, whose idle threads spin, and take the cores from the devices.
    importlib.import_module("scipy.linalg")
    threadpoolctl.threadpool_limits(1, "blas")
    # XLA runs a CPU device's many small physics kernels on one core, so each core becomes a device of its own.
    if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        with contextlib.suppress(RuntimeError):  # the caller has used JAX already, and its devices stand
            jax.config.update("jax_num_cpu_devices", usable_cores())
            if not _may_use_gpu():  # which compiles in this pool of threads; on a CPU they only fight the devices
                os.environ.setdefault("PJRT_NPROC", "1")
    join_hosts(cluster)


def speed_up_old_jax(every_program: bool = False) -> None:
    """Turn off what slows the fused step on a CPU under JAX 0.10. It works only before JAX's first use.

    `every_program` covers those that are compiled without our `compiler_options` too.
    """
    if jax.__version_info__ >= (0, 11):
        return
    wanted = {"xla_backend_extra_options": "xla_cpu_disable_tiled_emitter"}  # that emitter halves the step's speed
    if every_program and not _may_use_gpu() and "TPU_ML_PLATFORM" not in os.environ:
        wanted |= KEEP_BARRIERS
    flags = os.environ.get("XLA_FLAGS", "")
    added = [f"--{name}={value}" for name, value in wanted.items() if name not in flags]
    os.environ["XLA_FLAGS"] = " ".join([flags, *added]).strip()


def _may_use_gpu() -> bool:
    return os.environ.get("JAX_PLATFORMS") != "cpu" and bool(shutil.which("nvidia-smi"))


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def is_writer() -> bool:
    """Only the first host writes files and prints."""
    return jax.process_index() == 0


def warn_of_unused_gpu() -> None:
    if not on_cpu() or not _may_use_gpu():
        return
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout
    if listed.startswith("GPU"):
        log.warning(
            "This machine has a GPU (%s) that JAX cannot use, so training runs on the CPU; "
            'to use it, run: pip install "jax[cuda12]<0.12" (or cuda13)',
            listed.splitlines()[0].split(": ", 1)[-1].split(" (")[0],
        )


def make_mesh(settings: PPOSettings) -> Mesh:
    """Every device, each with an equal share of each minibatch. A lone host's CPU uses as many cores as pay."""
    devices, share = jax.devices(), settings.robots // settings.minibatches
    if on_cpu() and jax.process_count() == 1:
        most = min(len(devices), max(4, settings.robots // LEAST_ROBOTS_PER_CORE))
        devices = devices[: max(count for count in range(1, most + 1) if share % count == 0)]
    if settings.robots % (unit := settings.minibatches * len(devices)):
        raise InputError(
            f"{settings.robots} robots do not divide into {settings.minibatches} minibatches on {len(devices)} "
            f"device(s); use --ppo.robots {max(1, round(settings.robots / unit)) * unit}."
        )
    return Mesh(np.array(devices), (ROBOT_AXIS,))


def mean_over_devices(tree: T) -> T:
    """Within a `shard_map` over the robots. The arrays travel as one, since each exchange makes all devices wait."""
    if jax.lax.axis_size(ROBOT_AXIS) == 1:
        return tree
    flat, unravel = ravel_pytree(tree)
    return unravel(jax.lax.pmean(flat, ROBOT_AXIS))


def describe(mesh: Mesh) -> str:
    kind = "CPU core" if on_cpu() else mesh.devices.flat[0].device_kind
    hosts = f" on {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    return f"{mesh.size} {kind}{'s' * (mesh.size > 1)}{hosts}"


def free_bytes(mesh: Mesh) -> int:
    if on_cpu():
        return psutil.virtual_memory().available * jax.process_count()
    return jax.local_devices()[0].memory_stats()["bytes_limit"] * mesh.size
