"""One `step` for one robot, from either engine. Batch it with `jax.vmap`."""

from typing import Literal

import jax

from qw_jax.errors import InputError
from qw_jax.physics.fused import kernel
from qw_jax.physics.fused.step import fused_step
from qw_jax.physics.mjx_step import mjx_step
from qw_jax.physics.state import Step
from qw_jax.physics.training_model import beyond_fused, training_model
from qw_jax.robots.robot import Robot

WORKING_BYTES = {"fused": 8_000, "mjx": 80_000}  # an allowance for one robot's step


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
