"""The GPU kernel, in Pallas's interpreter, against the plain fused step that `test_engines` checks."""

from importlib.util import find_spec

import jax
import numpy as np
import pytest
from jax.sharding import AbstractDevice, AbstractMesh, use_abstract_mesh

from qw_jax.learn import devices, optimiser
from qw_jax.physics.engines import make_step
from qw_jax.physics.fused import kernel
from qw_jax.physics.state import Body, World
from qw_jax.physics.training_model import training_model
from qw_jax.robots.robot import load_robot
from qw_jax.robots.signals import Drive
from qw_jax.terrain.tiles import Tiles

ROBOTS, TIMESTEP_S = 11, 0.005  # one warp and a part
QUICK_COMPILE = {"xla_disable_hlo_passes": "fusion", "xla_backend_optimization_level": 0}


def shaken_robots(robot):
    rng, one = np.random.default_rng(0), np.ones(ROBOTS)
    qpos = training_model(robot, TIMESTEP_S).key_qpos[0] + rng.normal(0, [1, 1, *[0] * 5, *[0.1] * 12], (ROBOTS, 19))
    body = Body(qpos, *rng.normal(0, 0.3, (2, ROBOTS, 18)))
    gains = (gain * rng.uniform(0.5, 1.5, (ROBOTS, 12)) for gain in (*robot.usual_gains, 0.1))
    drive = Drive(qpos[:, 7:] + rng.normal(0, 0.2, (ROBOTS, 12)), *gains)
    world = World(
        Tiles(0.01 * one, 0.3 * one, 0 * one), *rng.uniform(0.5, 1, (3, ROBOTS)), *rng.normal(0, 2, (2, ROBOTS, 3))
    )
    world = world._replace(turning_m=rng.uniform(0, 0.02, (ROBOTS, 2)))
    return jax.tree.map(np.float32, (body, drive, world))


def batched_step(robot):
    return jax.vmap(make_step("fused", robot, TIMESTEP_S, substeps=2, passes=2))


def test_the_kernel_gives_what_the_plain_step_gives(monkeypatch):
    robot = load_robot("a1")
    inputs = shaken_robots(robot)
    wanted = jax.jit(batched_step(robot), compiler_options=QUICK_COMPILE)(*inputs)
    monkeypatch.setattr(kernel, "usable", lambda: True)
    monkeypatch.setattr(kernel, "_backend", lambda: {"interpret": True})
    got = jax.jit(batched_step(robot), compiler_options=QUICK_COMPILE)(*inputs)
    assert 0.2 < (wanted[1].load_n > 0).mean() < 0.9
    for ours, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(wanted), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4 * np.abs(theirs).max())


@pytest.mark.skipif(not find_spec(kernel.TRITON), reason="this JAX has no Triton lowering")
def test_the_kernel_lowers_for_cuda(monkeypatch):
    robot, card = load_robot("a1"), AbstractDevice("NVIDIA H100 80GB HBM3", None, "cuda")
    monkeypatch.setattr(kernel, "usable", lambda: True)
    with use_abstract_mesh(AbstractMesh((), (), abstract_device=card)):
        lowered = jax.jit(batched_step(robot)).trace(*shaken_robots(robot)).lower(lowering_platforms=("cuda",))
    assert lowered.as_text().count("xla.gpu.triton") == 1


def test_muon_steps_alike_with_all_layers_at_once(monkeypatch):
    rng, shapes = np.random.default_rng(0), [(2, 5, 8), (2, 9, 8), (2, 9, 2)]
    inputs = [rng.normal(size=(2, rows, 30)).astype(np.float32) for _, rows, _ in shapes]
    grads, muon = [rng.normal(size=shape).astype(np.float32) for shape in shapes], optimiser.whitened_muon()

    def steps():
        whitening = optimiser.whiteners([x @ x.mT / 30 for x in inputs])
        return jax.jit(lambda: muon.update(grads, muon.init(grads), whitening=whitening)[0])()

    one_by_one = steps()
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    for ours, theirs in zip(steps(), one_by_one, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
