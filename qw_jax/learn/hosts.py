"""Joining the other hosts of a run: those that the user names, a Slurm step's, or a TPU pod's."""

import os
import re
from collections.abc import Mapping

import jax

from qw_jax.errors import InputError
from qw_jax.learn.settings import Cluster


def join_hosts(cluster: Cluster | None) -> None:
    environment = os.environ
    several = cluster or int(environment.get("SLURM_STEP_NUM_TASKS", 1)) > 1
    several = several or "," in environment.get("TPU_WORKER_HOSTNAMES", "")
    if jax.distributed.is_initialized() or not (several or _on_tpu_vm(environment)):
        return
    cluster = cluster or Cluster()
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow `kill`
    try:
        jax.distributed.initialize(
            cluster.coordinator, cluster.processes, cluster.process_id, local_device_ids=slurm_gpus(environment)
        )
    except (ValueError, RuntimeError) as error:
        if several:  # a TPU that belongs to no pod, or that JAX is using already, trains alone
            raise InputError(
                f"Cannot join the other hosts ({str(error).splitlines()[0].rstrip('.')}); "
                "give --coordinator, --processes and --process-id."
            ) from None


def _on_tpu_vm(environment: Mapping[str, str]) -> bool:
    """An ordinary one, which JAX must ask whether it is part of a pod. Kubernetes and Colab say so themselves.

    JAX sets the first variable on import, where it finds TPU chips.
    """
    described = {"TPU_WORKER_HOSTNAMES", "TPU_SKIP_MDS_QUERY"} & environment.keys()
    return "TPU_ML_PLATFORM" in environment and not described and environment.get("JAX_PLATFORMS") != "cpu"


def slurm_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """A Slurm task's share of the GPUs that it sees. Left alone, JAX takes only the one numbered `SLURM_LOCALID`."""
    visible = environment.get("CUDA_VISIBLE_DEVICES") or environment.get("ROCR_VISIBLE_DEVICES")
    if not visible or "SLURM_STEP_TASKS_PER_NODE" not in environment or "JAX_LOCAL_DEVICE_IDS" in environment:
        return None
    gpus = list(range(len(visible.split(","))))
    if "SLURM_GPUS_PER_TASK" in environment or len(gpus) < int(environment.get("SLURM_GPUS_ON_NODE", 0)):
        return gpus  # Slurm has bound them to this task
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", environment["SLURM_STEP_TASKS_PER_NODE"])  # such as 2(x3),1
    tasks_by_node = [int(tasks) for tasks, nodes in groups for _ in range(int(nodes or 1))]
    tasks, task = tasks_by_node[int(environment["SLURM_NODEID"])], int(environment["SLURM_LOCALID"])
    return gpus[task * len(gpus) // tasks : (task + 1) * len(gpus) // tasks] or [task % len(gpus)]
