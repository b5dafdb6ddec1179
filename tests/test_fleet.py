"""The evaluation steps many robots at once, behind the runtime's guards, and gets what the robot would."""

import numpy as np
import pytest

from qw_jax import runtime
from qw_jax.evaluation.commands import forward
from qw_jax.evaluation.evaluator import Driven, Evaluator
from qw_jax.evaluation.many_robots import session_for_many
from qw_jax.evaluation.settings import Conditions
from qw_jax.recipes.policies import open_policy
from qw_jax.runs.policy import shipped_names

ROUGH = Conditions(latency_ms=20, sensor_noise=1)


@pytest.mark.parametrize("name", shipped_names())
def test_many_rows_at_once_give_what_the_file_gives_for_each(name):
    controller, rng = runtime.Controller(name), np.random.default_rng(0)
    example = controller.metadata["self_test"]["inputs"]
    feed = {key: np.float32(x + rng.normal(0, 0.3, (5, len(x)))) for key, x in example.items()}
    file = runtime.open_session(controller.content)
    each = [np.hstack(file.run(None, {key: rows[i : i + 1] for key, rows in feed.items()})) for i in range(5)]
    together = np.hstack(session_for_many(controller.content).run(None, feed))
    np.testing.assert_allclose(together, np.vstack(each), rtol=1e-5, atol=1e-5)


class Plain:
    """Hides that it is a `runtime.Controller`, so that each robot gets its own and calls `step`."""

    def __init__(self, name):
        self.name = name
        self.reset()

    def reset(self):
        file = runtime.Controller(self.name)
        self.step, self.rate_hz, self.inputs, self.metadata = file.step, file.rate_hz, file.inputs, file.metadata


def test_a_fleet_walks_as_separate_controllers_do():
    policy, traces = open_policy("go2-quiet"), []
    for judged in (policy, Driven(policy.robot, Plain("go2-quiet"))):
        simulation = Evaluator(judged, conditions=ROUGH).simulation(range(3))
        simulation.run(np.array([0.5, 0, 0]), 0.2)
        simulation.stop(np.array([True, False, False]))
        traces.append(simulation.run(np.array([0.5, 0, 0]), 0.3))
    np.testing.assert_allclose(traces[0].qpos, traces[1].qpos, atol=1e-4)
    assert np.ptp(traces[0].qpos[:, 1:, 7:], axis=0).max() > 0.2 and not np.ptp(traces[0].qpos[:, 0], axis=0).any()


@pytest.mark.parametrize(
    ("name", "terrain", "speeds"),
    [
        ("aibo-quiet", None, [0, 0.1, 0.2]),
        ("go2-quiet", "fractal", [0.2, 0.5, 1.0]),
        ("a1-multigait", "projectiles", [0, 0.5, 2.5]),
        ("lite3-multigait", "gaps", [0.5, 1.5, 2.5]),
    ],
)
def test_no_guard_fires_before_a_fall(name, terrain, speeds):
    evaluator = Evaluator(open_policy(name), conditions=ROUGH, threads=1)
    simulation = evaluator.simulation(range(3), [evaluator.course(terrain, run) for run in range(3)])
    trace = simulation.run(lambda now: forward(np.array(speeds), now.time_s), 5)
    assert not simulation.early_alarms and not trace.fell.all()


def test_a_guard_that_fires_too_soon_is_reported_and_one_after_a_fall_is_not(caplog):
    robot, controller = open_policy("go2-quiet").robot, runtime.Controller("go2-quiet", max_tilt_deg=20)
    simulation = Evaluator(Driven(robot, controller)).simulation(range(3))
    for run, pitch in enumerate(np.radians([0, 30, 90])):
        simulation.qpos[run, 2:7] = 0.6, np.cos(pitch / 2), 0, np.sin(pitch / 2), 0
    trace = simulation.run(np.zeros(3), 0.1)
    assert {alarm.run for alarm in simulation.early_alarms} == {1} and caplog.text.count("had not fallen") == 1
    assert trace.kp[-1].any(axis=1).tolist() == [True, False, False]
