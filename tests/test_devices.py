import socket

import numpy as np
from conftest import TINY, TINY_ITERATIONS
from runs import curve, start, wait_for


def assert_learns_alike(folder, tiny_run):
    """Sums in another order differ by rounding, and walking is chaotic, so only the first iterations are close."""
    for name in ("tracking", "action_std", "weight_norm"):
        np.testing.assert_allclose(curve(folder, name)[:2], curve(tiny_run, name)[:2], rtol=2e-3)
        np.testing.assert_allclose(curve(folder, name)[-20:].mean(), curve(tiny_run, name)[-20:].mean(), rtol=0.1)
    assert list(curve(folder, "iteration")) == list(range(1, TINY_ITERATIONS + 1))


def test_two_hosts_of_two_devices_learn_alike_stop_when_one_dies_and_resume_on_one_device(tiny_run, tmp_path, qw):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    folder, cluster = tmp_path / "run", ["--coordinator", address, "--processes", 2, "--process-id"]
    first, second = (start(*TINY, "--out", folder, *cluster, i, JAX_NUM_CPU_DEVICES="2") for i in (0, 1))
    try:
        wait_for(first, folder, 32)
        second.kill()
        said, other_said = first.communicate(timeout=120)[1], second.communicate()[1]
    finally:
        first.kill(), second.kill()
    assert "4 CPU cores on 2 hosts" in said and "Training" not in other_said
    assert first.returncode == 1 and "Lost contact with another host" in said
    assert len(list((folder / "tensorboard").iterdir())) == 1

    done = qw("train", "--resume", folder, "--eval-runs", 0)
    assert "Resuming at iteration 3" in done.stderr and "1 CPU core" in done.stderr
    assert_learns_alike(folder, tiny_run)


def test_four_devices_learn_as_one_does(tiny_run, tmp_path):
    process = start(*TINY, "--out", tmp_path / "run", JAX_NUM_CPU_DEVICES="4")
    assert "4 CPU cores" in process.communicate()[1] and process.returncode == 0
    assert_learns_alike(tmp_path / "run", tiny_run)
