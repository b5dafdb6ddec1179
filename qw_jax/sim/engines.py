"""One `step` for one robot, from either engine. Batch it with `jax.vmap`."""

from typing import Any, Literal

import jax

from qw_jax.errors import InputError
from qw_jax.sim.fused import kernel
from qw_jax.sim.fused.step import fused_step
from qw_jax.sim.mjx_step import mjx_step
from qw_jax.sim.physics import Step
from qw_jax.sim.robot import Robot
from qw_jax.sim.training_model import beyond_fused, training_model


def choose_engine(wanted: str, robot: Robot | None = None) -> Literal["fused", "mjx"]:
    if robot and (reason := beyond_fused(robot)):
        if wanted == "fused":
            raise InputError(f"The fused engine cannot simulate {robot.name}, as {reason}; use --engine mjx.")
        return "mjx"
    return "mjx" if wanted == "mjx" else "fused"


def describe_engine(engine: str) -> str:
    """The engine in words. On a GPU they say which form of the fused step runs, and why."""
    if engine != "fused" or jax.default_backend() != "gpu":
        return f"the {engine} engine"
    obstacle = kernel.obstacle()
    return f"the fused engine (in plain XLA, as {obstacle})" if obstacle else "the fused engine (as one GPU kernel)"


def make_step(engine: str, robot: Robot, timestep_s: float, substeps: int, passes: int = 4) -> Step:
    """A function that holds one motor command for `substeps` physics steps."""
    build = {"fused": fused_step, "mjx": mjx_step}[choose_engine(engine, robot)]
    return build(robot, training_model(robot, timestep_s, passes), substeps)


def compiler_options(runs_once: bool = False) -> dict[str, Any]:
    """Options for the outermost `jax.jit` around a step. A program that `runs_once` is not worth optimising."""
    if jax.default_backend() == "gpu":
        # Autotuning is most of the time to compile, and our products are too small to gain from it.
        return {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
    if jax.default_backend() != "cpu":
        return {}
    if runs_once:
        return {"xla_backend_optimization_level": 0}
    return {
        "xla_cpu_prefer_vector_width": 512,
        # JAX 0.10 would drop the fused step's barriers before fusing, which makes it twenty times slower.
        "xla_disable_hlo_passes": "cse_barrier_expander",
        # That library's products are fast, but its sums over a short axis are slow.
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    }
