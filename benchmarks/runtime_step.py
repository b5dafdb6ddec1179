"""Time `Controller.step` on one core: `python benchmarks/runtime_step.py [POLICY]`."""

import sys
import timeit

import numpy as np

from qw_jax.runtime import Controller

controller = Controller(sys.argv[1] if len(sys.argv) > 1 else "aibo-quiet")
sensors = {"joint_pos": controller.default_pose, "joint_vel": np.zeros(12), "gravity": [0, 0, -1], "gyro": np.zeros(3)}
times_s = timeit.repeat(
    lambda: controller.step(**sensors, contact=[1] * 4, command=[0.1, 0, 0]), number=1, repeat=20_000
)
assert controller.fault is None
print("median {:.3f} ms, 99th percentile {:.3f} ms".format(*1000 * np.percentile(times_s, [50, 99])))
