"""What can be checked of the GPU's and TPU's path on a CPU. `benchmarks/lowering.py` takes every recipe."""

import runpy
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY, TINY_ITERATIONS
from runs import curve

from qw_jax.api import bench, bench_probes
from qw_jax.errors import TrainingError
from qw_jax.learn import sweep

lowered_iteration = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "lowering.py"))["lowered_iteration"]


@pytest.mark.parametrize(
    ("recipe", "engine", "platform"),
    [("quiet", "mjx", "tpu"), ("eg", "fused", "cuda"), ("multigait-dial", "fused", "tpu"), ("home", "fused", "cuda")],
)
def test_a_whole_iteration_lowers(recipe, engine, platform):
    text = lowered_iteration(recipe, platform, engine).as_text()
    assert "stablehlo.while" in text and "lapack" not in text


def test_several_iterations_in_a_call_give_the_same_run(tiny_run, tmp_path, qw, monkeypatch):
    monkeypatch.setattr(sweep.Sweep, "most_per_call", 3)
    assert qw("train", *TINY, "--out", tmp_path / "run").returncode == 0
    assert list(curve(tmp_path / "run", "iteration")) == list(range(1, TINY_ITERATIONS + 1))
    np.testing.assert_array_equal(curve(tmp_path / "run"), curve(tiny_run))
    assert (np.diff(curve(tmp_path / "run", "seconds")) > 0).all()


def test_mjx_finishes_with_a_device_for_each_thread(monkeypatch):
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "2")
    monkeypatch.setenv("PJRT_NPROC", "2")
    assert bench.alone(bench_probes.physics, "quiet", "mjx", 512, 0, limit_s=400)["error_rad_s"] < 1e-4


def test_a_measurement_that_hangs_is_ended():
    with pytest.raises(TrainingError, match="no result in 1 s"):
        bench.alone(time.sleep, 1000, limit_s=1)
