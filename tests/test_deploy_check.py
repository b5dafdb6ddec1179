import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from qw_jax.deploy.check import check
from qw_jax.runtime import Controller

SECONDS = 24
# The joints that swing a foot outward and then forward, and which way, for each leg in the order that is asked for.
GO2 = [((0, -1), (1, -1)), ((3, 1), (4, -1)), ((6, -1), (7, -1)), ((9, 1), (10, -1))]
SWAPPED = [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]


class Handled:
    """A limp robot whose owner follows the instructions, two seconds a move. It has no `write`."""

    def __init__(self, pose, spoil):
        self.pose, self.spoil, self.time_s, self.rng = pose, spoil, 0.0, np.random.default_rng(0)

    def read(self):
        move, phase = int(self.time_s // 2), np.pi * (self.time_s % 2)
        swing, rate = 0.2 * (1 - np.cos(phase)), 0.2 * np.pi * np.sin(phase)
        joints, axis = np.zeros(12), np.zeros(3)
        if move < 8:
            joint, way = GO2[move // 2][move % 2]
            joints[joint] = way
        elif move < 10:
            axis = np.array([[0, -1, 0], [1, 0, 0]][move - 8])
        sensors = {
            "joint_pos": self.pose + swing * joints + self.rng.normal(0, 0.003, 12),
            "joint_vel": rate * joints + self.rng.normal(0, 0.1, 12),
            "gravity": Rotation.from_rotvec(swing * axis).inv().apply([0, 0, -1]),
            "gyro": rate * axis + self.rng.normal(0, 0.02, 3),
            "foot_force": np.array([10, 30, 0, 20]) + 60 * (move == 10),
            "contact": np.full(4, move == 10),
        }
        return 0.002, sensors | self.spoil(sensors)

    def wait(self, period_s):
        self.time_s += period_s

    def now(self):
        return self.time_s


def findings(spoil):
    controller = Controller("go2-quiet")
    return check(Handled(controller.default_pose, spoil), controller, SECONDS)


def test_sound_sensors_pass_every_point_and_get_thresholds():
    found = findings(lambda _: {})
    assert [verdict for verdict, _ in found] == ["ok"] * 11
    assert "--foot-threshold 30 50 20 40" in found[-2].text


@pytest.mark.parametrize(
    ("name", "spoil", "said"),
    [
        ("joint_pos", np.degrees, "look like degrees"),
        ("joint_pos", lambda x: x[SWAPPED], "order front left, front right"),
        ("joint_pos", lambda x: x * np.tile([1, 1, -1], 4), "Out of range: FR_calf_joint"),
        ("joint_pos", lambda x: x * np.tile([-1, 1, 1], 4), "does not read as outward"),
        ("joint_pos", lambda x: x.reshape(4, 3).T, "12 numbers in a row"),
        ("joint_vel", np.degrees, "not deg/s"),
        ("joint_vel", lambda x: x[SWAPPED], "check its order"),
        ("gyro", np.degrees, "not deg/s"),
        ("gyro", lambda x: x * [1, -1, -1], "'gyro' reads -"),
        ("gyro", lambda x: x * np.nan, "NaN"),
        ("gravity", lambda x: 9.81 * x, "a level robot's"),
        ("gravity", lambda x: x[[1, 0, 2]], "does not show the nose"),
        ("contact", lambda x: 60 * x, "outside 0 to 1"),
    ],
)
def test_a_wrong_order_sign_or_unit_is_named(name, spoil, said):
    found = findings(lambda sensors: {name: spoil(sensors[name])})
    assert any(verdict == "WRONG" and said in text for verdict, text in found), found


def test_what_was_not_moved_is_not_called_right(qw):
    done = qw("deploy", "aibo-quiet", "--check")
    assert done.returncode == 0 and "untested  The order of the legs" in done.stdout
