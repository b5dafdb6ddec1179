"""The terms that keep a thrifty gait to its command, and its legs apart."""

from types import SimpleNamespace

import numpy as np
import pytest

from qw_jax.recipes.multigait import rewards
from qw_jax.robots.robot import load_robot

A1 = load_robot("a1")


def moment(command=(0, 0, 0), made=(0, 0, 0), front_track_m=0.26, heading_rad=0.0, splay_rad=0.0):
    feet = np.array([[0.18, -front_track_m / 2], [0.18, front_track_m / 2], [-0.18, -0.13], [-0.18, 0.13]])
    cos, sin = np.cos(heading_rad), np.sin(heading_rad)
    feet = np.column_stack([feet @ [[cos, sin], [-sin, cos]], np.zeros(4)])
    pose = A1.anatomy.default_pose + splay_rad * (np.arange(12) == 0)
    return SimpleNamespace(
        robot=A1,
        command=np.array(command, float),
        velocity=np.array([*made[:2], 0.0]),
        sensors=SimpleNamespace(gyro=np.array([0, 0, made[2]], float), joint_pos=pose),
        substeps=SimpleNamespace(feet_m=feet[None]),
        clearance_m=np.zeros(4),
        relief_m=0.0,
    )


@pytest.mark.parametrize("told_m_s", [1.0, -0.6])
def test_headway_is_refunded_up_to_the_command_and_no_further(told_m_s):
    refunds = [rewards.easy_ground_headway(moment((told_m_s, 0, 0), (x * told_m_s, 0, 0))) for x in (0, 0.5, 1, 1.3)]
    assert refunds == pytest.approx([0, 0.5, 1, 1])


@pytest.mark.parametrize("heading_rad", [0, 1.0, np.pi / 2])
def test_close_feet_cost_the_same_whichever_way_the_robot_faces(heading_rad):
    costs = [rewards.close_feet(moment(front_track_m=track, heading_rad=heading_rad)) for track in (0.26, 0.052)]
    assert costs == pytest.approx([0, 0.33 - 0.052 / A1.leg_length_m], abs=1e-5)


def test_a_sidestep_frees_the_angle_that_it_needs():
    assert rewards.far_splay(moment((1, 0, 0), splay_rad=0.3)) == pytest.approx(0.1, abs=1e-6)
    assert rewards.far_splay(moment((0, -0.5, 0), splay_rad=0.3)) == 0
