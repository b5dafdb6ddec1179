"""The measures on traces whose answers are known in closed form, and the trace against plain MuJoCo."""

import mujoco
import numpy as np
import pytest

from qw_jax.evaluation import arena
from qw_jax.evaluation.hardware import HardwareModel
from qw_jax.evaluation.measures import measure_runs
from qw_jax.evaluation.simulation import Simulation
from qw_jax.evaluation.trace import Trace
from qw_jax.recipes.policies import open_policy
from qw_jax.robots.robot import load_robot
from qw_jax.terrain.level import LEVEL
from qw_jax.terrain.protocol.ramp import Ramp

AIBO = load_robot("aibo")


def made_trace(flights, slide_m_s=0.0):
    """Two seconds at 0.1 m/s. Each flight of every foot is (start in ms, length in ms, peak, landing speed)."""
    feet = np.zeros((2000, 1, 4, arena.FOOT_SENSORS))
    feet[..., arena.TOUCHING], feet[..., arena.POSITION][..., 2] = 1, AIBO.foot_radius_m
    feet[..., arena.VELOCITY][..., 1] = slide_m_s
    for start, length, peak_m, speed in flights:
        feet[start : start + length, ..., arena.TOUCHING] = 0
        feet[start + length // 2, ..., arena.POSITION][..., 2] += peak_m
        feet[start + length, ..., arena.VELOCITY] = [0.6 * speed, 0, -0.8 * speed]
    qpos, qvel, time_s = np.zeros((2000, 1, 19)), np.zeros((2000, 1, 18)), np.arange(2000)[:, None] / 1000
    qpos[..., 3], qvel[..., 0] = 1, 0.1
    qvel[..., 3], qvel[..., 5], qvel[..., 6], qvel[..., 7] = 2 * time_s, 9 * time_s, 3 * time_s, 4 * time_s
    sensors = np.concatenate([feet.reshape(2000, 1, -1), np.zeros((2000, 1, 1))], axis=-1)
    return Trace(AIBO, 10, qpos, qvel, sensors, *np.zeros((2, 2000, 1, 12)))


def measured(*arguments):
    return {name: values[0] for name, values in measure_runs(made_trace(*arguments), 0.004).items()}


def test_a_plain_walk():
    assert measured([(100, 200, 0.006, 0.2), (900, 100, 0.008, 0.1)]) == pytest.approx(
        {
            "speed_m_s": 0.1,
            "touchdown_m_s": 0.15,
            "joint_acceleration_rad_s2": 5,
            "trunk_acceleration_rad_s2": 2,
            "swing_height_m": 0.007,
            "steps_per_s": 1,
            "slip_share": 0.6 * 0.3 * 0.001 / 0.2,
            "motor_noise_w": 0.1 * (3 + 4) * 0.9995,  # idling gears of 1 Nm, at the two joints' mean speeds
        }
    )


def test_soft_shuffles_cannot_lower_the_touchdown_speed_and_hard_ones_raise_it():
    step, bounce = (100, 200, 0.006, 0.2), (400, 29, 0.001, 9.0)
    assert measured([step, bounce, (900, 40, 0.001, 0.02)])["touchdown_m_s"] == pytest.approx(0.2)
    assert measured([step, bounce, (900, 40, 0.001, 0.6)])["touchdown_m_s"] == pytest.approx(0.4)


def test_low_or_short_swings_are_not_steps():
    assert measured([(100, 200, 0.0039, 0.1), (900, 99, 0.01, 0.1)])["steps_per_s"] == 0


def test_a_robot_that_slides_has_no_touchdown_and_full_slip():
    sliding = measured([], 0.1)
    assert np.isnan(sliding["touchdown_m_s"]) and sliding["slip_share"] == pytest.approx(1)


def walked(seconds=2, **hardware):
    policy = open_policy("aibo-quiet")
    simulation = Simulation(policy.robot, policy.controller, LEVEL, [0], HardwareModel(**hardware), friction=0.55)
    return simulation, simulation.run(np.array([0.1, 0, 0]), seconds)


def test_the_trace_holds_each_steps_own_contacts_and_foot_velocities():
    simulation, trace = walked()
    model, data, jacobian = simulation.model, mujoco.MjData(simulation.model), np.zeros((3, 18))
    landings = np.argwhere(trace.contact[1:, 0] & ~trace.contact[:-1, 0])
    assert len(landings) > 8
    for before, foot in landings:
        geom = model.geom(AIBO.anatomy.foot_names[foot])
        for step, touching in ((before, False), (before + 1, True)):
            data.qpos, data.qvel = trace.qpos[step, 0], trace.qvel[step, 0]
            mujoco.mj_forward(model, data)
            lowest = data.geom_xpos[geom.id] - [0, 0, geom.size[0]]
            assert lowest[2] < 1e-7 if touching else lowest[2] > -1e-7
        mujoco.mj_jac(model, data, jacobian, None, lowest, geom.bodyid[0])
        np.testing.assert_allclose(trace.foot_velocity[step, 0, foot], jacobian @ data.qvel, atol=1e-5)
    assert trace.load_n[500:].sum(axis=-1).mean() == pytest.approx(2.2 * 9.81, rel=0.02)


def test_latency_hands_the_controller_the_state_of_that_long_ago():
    class Listener:
        rate_hz, inputs, heard = 100, ["joint_pos"], []

        def reset(self):
            pass

        def step(self, joint_pos):
            self.heard.append(joint_pos)
            return {"target": np.zeros(12), "kp": np.ones(12), "kd": np.zeros(12), "torque": np.zeros(12)}

    trace = Simulation(AIBO, Listener(), LEVEL, [0], HardwareModel(latency_ms=13), friction=0.55).run(np.zeros(3), 0.1)
    np.testing.assert_allclose(Listener.heard[5], trace.qpos[50 - 13, 0, 7:], atol=1e-6)


def test_motors_too_weak_to_stand_count_as_a_fall():
    assert walked(motor_strength=0.01)[1].fell[0] and not walked()[1].fell[0]


def test_the_ramp_is_half_a_metre_long_at_its_angle():
    model = arena.arena(AIBO, Ramp(degrees=7, start_m=1.0), friction=0.55)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    for along_m in (-0.1, 0.01, 0.25, 0.49, 0.6):
        x = 1 + along_m * np.cos(np.radians(7))
        depth = mujoco.mj_ray(
            model, data, np.array([x, 0, 1.0]), np.array([0, 0, -1.0]), None, 1, -1, np.zeros(1, np.int32)
        )
        assert 1 - depth == pytest.approx(np.clip(along_m, 0, 0.5) * np.sin(np.radians(7)), abs=1e-9)
