"""What JAX is told of the other hosts. Nothing here opens a connection."""

import os

import jax
import pytest

from qw_jax.learn.hosts import join_hosts

STEP = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_NODEID": "1", "SLURM_LOCALID": "0", "SLURM_GPUS_ON_NODE": "4"}
ALL_FOUR = STEP | {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}


@pytest.fixture
def joined(monkeypatch):
    def calls_in(environment, error=None):
        calls = []

        def initialize(*_, local_device_ids):
            calls.append(local_device_ids)
            if error:
                raise error

        monkeypatch.setattr(jax.distributed, "initialize", initialize)
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", environment)
            join_hosts(None)
        return calls

    return calls_in


@pytest.mark.parametrize(
    ("environment", "gpus"),
    [
        (ALL_FOUR | {"SLURM_STEP_TASKS_PER_NODE": "1(x2)"}, [0, 1, 2, 3]),
        (ALL_FOUR | {"SLURM_STEP_TASKS_PER_NODE": "4,2(x3)", "SLURM_LOCALID": "1"}, [2, 3]),
        (ALL_FOUR | {"SLURM_STEP_TASKS_PER_NODE": "4(x2)", "SLURM_LOCALID": "3"}, [3]),
        (STEP | {"SLURM_STEP_TASKS_PER_NODE": "2(x2)", "SLURM_LOCALID": "1", "CUDA_VISIBLE_DEVICES": "2,3"}, [0, 1]),
        (STEP | {"SLURM_STEP_TASKS_PER_NODE": "1(x2)"}, None),
    ],
)
def test_a_slurm_task_takes_all_the_gpus_that_it_was_given(joined, environment, gpus):
    assert joined(environment) == [gpus]


def test_a_tpu_vm_looks_for_its_pod_and_trains_alone_without_one(joined):
    assert joined({"TPU_ML_PLATFORM": "JAX"}) == [None]
    assert joined({"TPU_ML_PLATFORM": "JAX"}, ValueError("coordinator_address should be defined.")) == [None]
    assert joined({"TPU_ML_PLATFORM": "JAX", "TPU_WORKER_HOSTNAMES": "a,b"}) == [None]
    assert joined({"TPU_ML_PLATFORM": "JAX", "TPU_WORKER_HOSTNAMES": "localhost"}) == joined({}) == []
