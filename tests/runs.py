"""Starting training processes, and reading what they wrote."""

import os
import shutil
import subprocess
import time

import numpy as np
from conftest import QW, TINY_ITERATIONS

from qw_jax.learn.logs import read_metrics


def curve(folder, name="reward"):
    return np.array([row[name] for row in read_metrics(folder)])


def cut_back(tiny_run, folder):
    """A copy of the run, as it was ten iterations before its end."""
    shutil.copytree(tiny_run, folder)
    (folder / "policy.onnx").unlink()
    for iteration in (TINY_ITERATIONS, TINY_ITERATIONS - 5):
        shutil.rmtree(folder / "checkpoints" / str(iteration))
    return folder


def start(*arguments, **environment):
    command = [*QW, "train", *map(str, arguments)]
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )


def wait_for(process, folder, iteration):
    deadline = time.monotonic() + 400
    while len(read_metrics(folder)) < iteration:
        assert process.poll() is None and time.monotonic() < deadline, process.communicate()[1]
        time.sleep(0.005)
