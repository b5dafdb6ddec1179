"""The single measurements of `qw bench`."""

import platform
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec
from mujoco.batch import Batch

from qw_jax.compiling import compiler_options
from qw_jax.learn import devices
from qw_jax.learn.sweep import Sweep, check_fits
from qw_jax.machine import usable_cores
from qw_jax.physics.engines import make_step
from qw_jax.physics.state import Body, World
from qw_jax.physics.training_model import FEET, training_model
from qw_jax.recipes.compose import compose
from qw_jax.recipes.plans import plan
from qw_jax.robots.motors import MotorLimits, motor_torque, smooth_friction
from qw_jax.robots.robot import Robot, load_robot
from qw_jax.robots.signals import Drive
from qw_jax.runs.recipe import Recipe
from qw_jax.terrain.tiles import Tiles

ACTIONS = 10  # in each timed call, from a standing start
TARGET_SPREAD_RAD = 0.2


def _recipe(name: str, changes: dict[str, Any]) -> Recipe:
    jax.config.update("jax_enable_compilation_cache", False)
    devices.prepare()
    return compose(name, None, changes)


def _timed(call: Callable[[], Any], steps: int, seconds: float) -> dict[str, float]:
    """The median rate of at least three calls after the first, and this process's peak memory."""
    jax.block_until_ready(call())
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        began = time.perf_counter()
        jax.block_until_ready(call())
        times.append(time.perf_counter() - began)
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use", on_host)
    return {"steps_per_s": steps / float(np.median(times)), "peak_memory_gb": peak / 1e9}


def machine(name: str) -> tuple[dict[str, str], int]:
    """What is being measured on, and the robots that training uses there."""
    recipe = _recipe(name, {})
    versions = {"python": platform.python_version(), "jax": jax.__version__, "mujoco": mujoco.__version__}
    return {"devices": devices.describe(devices.make_mesh(recipe.ppo)), **versions}, recipe.ppo.robots


def training(name: str, engine: str, robots: int, seconds: float) -> dict[str, float]:
    recipe = _recipe(name, {"engine": engine, "ppo.robots": robots})
    sweep = Sweep(plan(recipe).learner(load_robot(recipe.robot)))
    check_fits(sweep.ppo, 1)
    began, state = time.perf_counter(), sweep.start([0])
    iterate = sweep.compiled(state)
    compile_s = time.perf_counter() - began

    def iteration() -> Any:
        nonlocal state
        state, stats = iterate(state, sweep.most_per_call)
        return stats

    return _timed(iteration, recipe.ppo.steps_per_iteration * sweep.most_per_call, seconds) | {"compile_s": compile_s}


def _c_mujoco(robot: Robot, model: mujoco.MjModel, start: Body, drive: Drive, steps: int) -> Callable[[], np.ndarray]:
    batch = Batch(model, len(start.qpos), nthread=usable_cores())
    qpos, qvel, applied = map(batch.bind, ("qpos", "qvel", "qfrc_applied"))
    limits = MotorLimits(robot.anatomy.torque_limits, robot.speed_limits_rad_s)

    def run() -> np.ndarray:
        qpos[:], qvel[:], batch.qacc_warmstart = start
        for _ in range(steps):
            torque = motor_torque(drive, limits, 1.0, qpos[:, 7:], qvel[:, 6:])
            applied[:, 6:] = torque + smooth_friction(robot.joint_friction_nm, qvel[:, 6:])
            batch.step()
        return qvel.copy()

    return run


def physics(name: str, engine: str, robots: int, seconds: float) -> dict[str, float]:
    """Random joint targets on the training model, with four solver passes.

    The error is the median robot's worst joint speed at the end, against C MuJoCo with a converged solver.
    """
    recipe = _recipe(name, {"ppo.robots": robots, "engine": "fused" if engine == "fused" else "mjx"})
    robot, substeps = load_robot(recipe.robot), recipe.task.substeps
    check_fits(plan(recipe).learner(robot), 1)
    timestep_s, steps = 1 / recipe.controller.rate_hz / substeps, ACTIONS * substeps
    model = training_model(robot, timestep_s)
    start = Body(jnp.tile(model.key_qpos[0], (robots, 1)), *jnp.zeros((2, robots, 18)))
    targets = robot.anatomy.default_pose + np.random.default_rng(0).normal(0, TARGET_SPREAD_RAD, (robots, 12))
    drive = Drive(targets, *(np.full((robots, 12), value) for value in (*robot.usual_gains, 0.0)))

    began = time.perf_counter()
    if engine == "mujoco.batch":
        run = _c_mujoco(robot, model, start, drive, steps)
    else:
        zero, one, still = jnp.zeros(robots), jnp.ones(robots), jnp.zeros((robots, 3))
        world = World(Tiles(zero, one, zero), one * model.geom_friction[FEET[0], 0], zero, one, still, still)
        step, mesh = jax.vmap(make_step(engine, robot, timestep_s, substeps)), devices.make_mesh(recipe.ppo)

        def hold(body: Body, drive: Drive, world: World) -> jax.Array:
            return jax.lax.fori_loop(0, ACTIONS, lambda _, body: step(body, drive, world)[0], body).qvel

        split = PartitionSpec(devices.ROBOT_AXIS)
        inputs = jax.device_put((start, drive, world), NamedSharding(mesh, split))
        sharded = jax.shard_map(hold, mesh=mesh, in_specs=split, out_specs=split, check_vma=False)
        compiled = jax.jit(sharded, compiler_options=compiler_options()).lower(*inputs).compile()
        run = lambda: compiled(*inputs)  # noqa: E731
    result = {"compile_s": time.perf_counter() - began} | _timed(run, robots * steps, seconds)

    converged = training_model(robot, timestep_s, passes=100)
    converged.opt.ls_iterations = 50
    error = np.abs(run() - _c_mujoco(robot, converged, start, drive, steps)())[:, 6:].max(axis=1)
    return result | {"error_rad_s": float(np.median(error))}
