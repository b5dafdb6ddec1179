"""Compile an iteration for an NVIDIA A100, and count the kernels that it starts. It needs no GPU.

    pip install ".[cuda]" && python benchmarks/launches.py [RECIPE]

XLA compiles from a description of the card. Nothing runs, so this gives no rate; but a launch takes microseconds, as
most of our kernels do, so the count is what bounds an iteration.
"""

import re
import sys
import time

import jax
import numpy as np
from jax.experimental import topologies
from lowering import lowered_iteration

from qw_jax.learn.devices import ROBOT_AXIS

A100 = """
platform_name: "CUDA" device_description_str: "NVIDIA A100-SXM4-80GB" dnn_version_info { major: 9 minor: 10 }
gpu_device_info {
  cuda_compute_capability { major: 8 minor: 0 } core_count: 108 fpus_per_core: 64 clock_rate_ghz: 1.41
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 166912 shared_memory_per_core: 167936
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  device_memory_size: 80000000000 memory_bandwidth: 2039000000000 l2_cache_size: 41943040
}
"""


def launches(computations: dict[str, str], name: str) -> int:
    """Of one pass through a computation. Each loop with a known count is printed."""
    total = 0
    for line in computations[name].splitlines():
        if inner := re.search(r" (?:while|call)\(.*(?:body|to_apply)=%([\w.-]+)", line):
            each = launches(computations, inner[1])
            if trips := re.search(r'known_trip_count":\{"n":"(\d+)', line):
                print(f"A loop of {trips[1]} passes, with {each} kernels in each")
            total += each * (int(trips[1]) if trips else 1)
        else:
            total += bool(re.search(r" (fusion|custom-call|copy|sort)\(", line))
    return total


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.devices()  # this loads the CUDA plugin
    card = topologies.get_topology_desc("one", "cuda", target_config=A100, topology="1x1x1")
    mesh = jax.sharding.Mesh(np.array(card.devices), (ROBOT_AXIS,))
    lowered = lowered_iteration(sys.argv[1] if sys.argv[1:] else "quiet", "cuda", "kernel", mesh)
    began_s = time.process_time()
    text = lowered.compile().as_text()
    print(f"Compiling took {time.process_time() - began_s:.0f} s of CPU time")
    bodies = dict(re.findall(r"^(?:ENTRY )?%([\w.-]+) [^\n]*\{\n(.*?)^\}", text, re.DOTALL | re.MULTILINE))
    print(f"{launches(bodies, re.findall(r'^ENTRY %([^ ]+)', text, re.MULTILINE)[0]):,} kernels in an iteration")
