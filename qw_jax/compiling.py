"""XLA's options for our programs."""

from typing import Any

import jax

# JAX 0.10 would drop the fused step's barriers before fusing, which makes it twenty times slower.
KEEP_BARRIERS = {"xla_disable_hlo_passes": "cse_barrier_expander"}


def compiler_options(runs_once: bool = False) -> dict[str, Any]:
    """Options for the outermost `jax.jit` around a physics step. A program that `runs_once` is not worth optimising."""
    if jax.default_backend() == "gpu":
        # Autotuning is most of the time to compile, and our products are too small to gain from it.
        return {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
    if jax.default_backend() != "cpu":
        return {}
    if runs_once:
        return {"xla_backend_optimization_level": 0}
    return {
        "xla_cpu_prefer_vector_width": 512,
        **KEEP_BARRIERS,
        # That library's products are fast, but its sums over a short axis are slow.
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    }
