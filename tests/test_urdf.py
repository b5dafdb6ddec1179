"""URDF and xacro files as makers ship them."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from dogs import HIP_LIMIT, KNEE_LIMIT, THIGH_LIMIT, TRUNK_BOX, said, write_urdf

from qw_jax.evaluation.standing import try_standing
from qw_jax.robots.importer import macros
from qw_jax.robots.robot import load_robot

ROBOT = '<robot name="pup">'
XACRO = '<robot name="pup" xmlns:xacro="http://www.ros.org/wiki/xacro">'


def trunk_extents(robot):
    model = robot.model
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return np.ptp(model.mesh_vert @ data.geom_xmat[model.body_geomadr[robot.trunk]].reshape(3, 3).T, axis=0)


def test_a_urdf_keeps_its_masses_and_limits_and_stands(tmp_path):
    robot = load_robot(write_urdf(tmp_path / "pup.urdf"))
    assert (robot.mass_kg, robot.leg_length_m) == pytest.approx((11.8, 0.4), rel=1e-5)
    assert robot.anatomy.torque_limits.tolist() == [20, 21, 38] * 4
    assert robot.speed_limits_rad_s.tolist() == [28, 27, 14] * 4
    assert robot.anatomy.joint_limits[:3].tolist() == [[-0.8, 0.8], [-2, 2.5], [-2.7, 2.7]]
    assert robot.anatomy.foot_names == ("RF_foot", "LF_foot", "RH_foot", "LH_foot")
    assert said(robot, "free joint") and try_standing(robot).fault is None


def hung_from(root, kind):
    joint = f'<joint name="hook" type="{kind}"><parent link="{root}"/><child link="base"/></joint>'
    return ROBOT, f'{ROBOT}<link name="{root}"/>{joint}'


SAME = {
    "floating": hung_from("world", "floating"),
    "floating below odom": hung_from("odom", "floating"),
    "fixed to the world": hung_from("world", "fixed"),
    "text before the declaration": ("<?xml", "\ufeff\r\n<!-- made -- by hand -->\r\n<?xml"),
    "Gazebo's undeclared prefixes": (ROBOT, ROBOT + "<gazebo><sensor:camera/></gazebo>"),
    "MuJoCo's own options": (ROBOT, ROBOT + '<mujoco><compiler meshdir="lost" discardvisual="false"/></mujoco>'),
}


@pytest.mark.parametrize("way", SAME)
def test_other_ways_to_write_it_give_the_same_robot(way, tmp_path):
    plain, other = (load_robot(write_urdf(tmp_path / "pup.urdf", *edits)) for edits in ([], [SAME[way]]))
    for name in ("body_mass", "body_inertia", "geom_pos", "key_qpos", "actuator_forcerange", "numeric_data"):
        np.testing.assert_allclose(getattr(other.model, name), getattr(plain.model, name), atol=1e-6)


@pytest.mark.parametrize(
    ("address", "place"),
    [
        ("package://pup_description/meshes/trunk.stl", "pup_description/meshes/trunk.stl"),
        ("package://renamed/meshes/trunk.dae", "pup_description/meshes/trunk.dae"),
        ("package://beside/parts/trunk.obj", "beside/parts/trunk.obj"),
        ("../parts/trunk.STL", "pup_description/parts/trunk.STL"),
        ("..\\parts\\trunk.ply", "pup_description/parts/trunk.ply"),
        ("file://{folder}/elsewhere/trunk.stl", "elsewhere/trunk.stl"),
    ],
)
def test_collision_meshes_are_found_and_scaled(address, place, tmp_path):
    (tmp_path / place).parent.mkdir(parents=True)
    trimesh.creation.box([340, 100, 40]).export(tmp_path / place)
    mesh = f'<mesh filename="{address.format(folder=tmp_path)}" scale="0.001 -0.001 0.002"/>'
    robot = load_robot(write_urdf(tmp_path / "pup_description/urdf/pup.urdf", (TRUNK_BOX, mesh)))
    np.testing.assert_allclose(trunk_extents(robot), [0.34, 0.1, 0.08], atol=1e-5)


def test_a_collada_mesh_has_its_own_unit(tmp_path):
    text = trimesh.creation.box([34, 10, 8]).export(file_type="dae").decode()
    (tmp_path / "trunk.dae").write_text(text.replace("<up_axis>", '<unit name="cm" meter="0.01"/><up_axis>'))
    robot = load_robot(write_urdf(tmp_path / "pup.urdf", (TRUNK_BOX, '<mesh filename="trunk.dae"/>')))
    np.testing.assert_allclose(trunk_extents(robot), [0.34, 0.1, 0.08], atol=1e-5)


@pytest.mark.parametrize("limit", ['effort="0" velocity="0"', 'lower="-1e16" upper="1e16" effort="1e3" velocity="1e3"'])
def test_placeholders_become_the_figures_of_an_a1_of_its_size(limit, tmp_path):
    robot = load_robot(write_urdf(tmp_path / "pup.urdf", (HIP_LIMIT, limit)))
    assert robot.anatomy.torque_limits[:3] == pytest.approx([33.5 * 11.8 / 13.741, 21, 38], rel=0.02)
    assert robot.speed_limits_rad_s[:3].tolist() == [21, 27, 14]
    assert robot.anatomy.joint_limits[0] == pytest.approx([-1.5, 1.5], abs=1e-3)
    assert said(robot, "Set speed_limits of LH_roll")


def test_an_impossible_inertia_is_mended_and_slow_motors_are_pointed_out(tmp_path):
    edits = ('ixx="0.02"', 'ixx="0.08"'), ('velocity="14"', 'velocity="1.5"')
    robot = load_robot(write_urdf(tmp_path / "pup.urdf", *edits))
    assert robot.model.body_inertia[robot.trunk] == pytest.approx([0.04] * 3, rel=1e-3)
    assert said(robot, "inertia of trunk") and said(robot, "too low to walk")


@pytest.mark.parametrize(("toe_out_m", "rear_knee_side"), [(0.07, 1), (0, -1)])
def test_knees_point_inward_if_the_rear_legs_are_drawn_turned_round(toe_out_m, rear_knee_side, tmp_path):
    robot = load_robot(write_urdf(tmp_path / "pup.urdf", toe_out_m=toe_out_m))
    data = mujoco.MjData(robot.model)
    mujoco.mj_resetDataKeyframe(robot.model, data, 0)
    mujoco.mj_kinematics(robot.model, data)
    ahead_m = data.xpos[robot.links[:, 2], 0] - data.geom_xpos[robot.feet, 0]
    assert ahead_m[0] < -0.05
    np.testing.assert_allclose(ahead_m / -ahead_m[0], [-1, -1, rear_knee_side, rear_knee_side], atol=0.01)
    assert try_standing(robot).fault is None


def test_xacro_is_expanded_with_its_package_and_arguments(refused, tmp_path):
    head = XACRO + '<xacro:include filename="$(find pup_description)/xacro/const.xacro"/>'
    edits = (ROBOT, head), ('effort="38"', 'effort="${gear * $(arg motor_nm)}"')
    file = write_urdf(tmp_path / "download/xacro/pup.urdf.xacro", *edits)
    (tmp_path / "download/package.xml").write_text("<package><name>pup_description</name></package>")
    file.with_name("const.xacro").write_text(XACRO + '<xacro:property name="gear" value="6"/></robot>')
    assert "give that argument under [xacro_args]" in refused("robot", file)
    file.with_name("pup.qw.toml").write_text("[xacro_args]\nmotor_nm = 5\nDEBUG = false")
    assert load_robot(file).anatomy.torque_limits[2] == 30


def test_endless_xacro_is_stopped(refused, monkeypatch):
    monkeypatch.setattr(macros, "TIME_LIMIT_S", 0.5)
    write_urdf(Path("pup.xacro"), (ROBOT, XACRO), ('effort="38"', 'effort="${python.sum(python.range(10**15))}"'))
    assert "did not end" in refused("robot", "pup.xacro")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (THIGH_LIMIT, 'lower="-60" upper="240"', "LH_pitch, -60 to 240, seems to be in degrees"),
        (KNEE_LIMIT, 'lower="2" upper="-2"', "range of LH_knee is empty"),
        ('velocity="14"', 'velocity="14,5"', "velocity='14,5', which is not a number"),
        ("<limit " + KNEE_LIMIT, '<mimic joint="LF_pitch"/><limit ' + KNEE_LIMIT, "mimics"),
        (TRUNK_BOX, '<mesh filename="package://pup/trunk.stl"/>', "package://pup/trunk.stl is not there"),
        (TRUNK_BOX, '<mesh filename="pup.urdf"/>', "cannot be read"),
        ('xyz="0 0 -0.2"', 'xyz="0 0 -200"', "give lengths in metres"),
        ("inertial>", "comment>", "no mass"),
        ("</robot>", "", "not valid XML"),
        ("robot", "sdf", "not a URDF, xacro or MJCF"),
    ],
)
def test_a_bad_urdf(old, new, words, refused):
    assert words in refused("robot", write_urdf(Path("pup.urdf"), (old, new)))
