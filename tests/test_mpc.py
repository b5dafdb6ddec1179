import numpy as np
import pytest
from scipy import optimize

from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.simulation import Simulation
from qw_jax.recipes.multigait.mpc import ConvexMpc, MpcSettings
from qw_jax.recipes.multigait.mpc.forces import ForcePlanner
from qw_jax.robots.robot import load_robot
from qw_jax.terrain.level import LEVEL

MASS_KG, INERTIA = 12.0, np.array([[0.15, 0, -0.02], [0, 0.35, 0], [-0.02, 0, 0.4]])
LEVERS_M = np.array([[0.2, -0.13, -0.3], [0.2, 0.13, -0.3], [-0.15, -0.13, -0.3], [-0.15, 0.13, -0.3]])


def test_standing_forces_carry_the_weight_and_balance_its_moments():
    planner = ForcePlanner(MASS_KG, MpcSettings(tilt_weight=500, height_weight=500, force_weight=1e-7))
    forces = planner.plan(np.zeros(12), np.zeros(12), INERTIA, np.tile(LEVERS_M, (10, 1, 1)), np.ones((10, 4), bool))[0]
    np.testing.assert_allclose(forces.sum(axis=0), [0, 0, MASS_KG * 9.81], atol=1.5)
    np.testing.assert_allclose(np.cross(LEVERS_M, forces).sum(axis=0), 0, atol=0.3)


def test_the_plan_is_scipys_optimum_of_the_body_stepped_through_time():
    chosen, stance = MpcSettings(horizon=3), np.array([[1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]], bool)
    planner, rng, dt = ForcePlanner(MASS_KG, chosen), np.random.default_rng(0), chosen.step_s

    def cost(flat, state, reference):
        forces, pose, rates, total = np.zeros((3, 4, 3)), state[:6], state[6:], 0
        forces[stance] = 100 * flat.reshape(-1, 3)
        for now, wanted in zip(forces, reference, strict=True):
            turning = np.linalg.solve(INERTIA, np.cross(LEVERS_M, now).sum(axis=0))
            acceleration = np.append(turning, now.sum(axis=0) / MASS_KG - [0, 0, 9.81])
            pose, rates = pose + rates * dt + acceleration * dt**2 / 2, rates + acceleration * dt
            total += chosen.state_weights @ (np.append(pose, rates) - wanted) ** 2
        return total + chosen.force_weight * (forces**2).sum()

    def margins(flat):
        x, y, z = flat.reshape(-1, 3).T
        return np.concatenate([*(chosen.friction * z + side for side in (x, -x, y, -y)), 2 * MASS_KG * 0.0981 - z])

    for _ in range(2):  # the second plan reuses the solver
        problem = rng.normal(0, 0.2, 12), rng.normal(0, 0.05, (3, 12))
        limits, start = {"type": "ineq", "fun": margins}, np.tile([0, 0, 0.5], 6)
        best = optimize.minimize(cost, start, problem, "SLSQP", constraints=limits, tol=1e-10)
        forces = planner.plan(*problem, INERTIA, np.tile(LEVERS_M, (3, 1, 1)), stance)
        assert best.success and margins(best.x).min() < 1e-6  # friction binds
        np.testing.assert_allclose(forces[stance].ravel(), 100 * best.x, atol=1.2)  # 1% of the weight
        assert not forces[~stance].any()


@pytest.mark.parametrize("name", ["a1", "lite3"])
def test_it_trots_turns_and_stands(name):
    robot, commands = load_robot(name), np.array([[0.375, 0, 0], [0.9, 0, 0], [1.5, 0, 0], [0.3, 0.2, 0.8], [0, 0, 0]])
    whole = Simulation(robot, ConvexMpc(robot), LEVEL, range(5), HardwareModel()).run(commands, 3.5)
    trace = whole.after(2)
    assert not whole.fell.any()
    np.testing.assert_allclose(trace.velocity.mean(axis=0), commands, atol=0.04)
    contact = trace.contact[:, :4]
    assert (contact[..., :2] == contact[..., :1:-1]).mean() > 0.9  # diagonal feet move together
    assert (contact != trace.outputs["swing"][:, :4]).mean() > 0.85 and (contact.mean(axis=0) < 0.75).all()
    assert trace.contact[:, 4].all()
