import mujoco
import numpy as np
import pytest

from qw_jax.errors import InputError
from qw_jax.robots.robot import load_robot, robot_from_xml
from qw_jax.robots.shipped import robot_file

MASSES_KG = {"aibo": 2.2, "a1": 13.741, "lite3": 11.938, "go2": 15.017}


@pytest.mark.parametrize("name", MASSES_KG)
def test_a_shipped_robot_stands_on_its_feet_in_plain_mujoco(name):
    model = mujoco.MjModel.from_xml_path(str(robot_file(name)))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    mujoco.mj_step(model, data, 2000)
    touching = {model.geom(geom).name for geom in data.contact.geom.ravel()}
    assert touching == {"floor", *load_robot(name).anatomy.foot_names}
    assert data.qpos[2] > 0.75 * model.key("home").qpos[2]
    assert model.body_mass.sum() == pytest.approx(MASSES_KG[name], abs=1e-3)


@pytest.mark.parametrize("name", MASSES_KG)
def test_mirrored_joint_angles_put_the_feet_in_mirrored_places(name):
    robot = load_robot(name)
    angles = robot.anatomy.default_pose + np.random.default_rng(0).uniform(-0.15, 0.15, 12)

    def feet(angles):
        data = mujoco.MjData(robot.model)
        data.qpos[robot.model.jnt_qposadr[robot.joints]] = angles
        mujoco.mj_kinematics(robot.model, data)
        return data.geom_xpos[robot.feet]

    mirrored = robot.anatomy.mirror_signs * angles.reshape(4, 3)[[1, 0, 3, 2]].ravel()
    np.testing.assert_allclose(feet(mirrored), feet(angles)[[1, 0, 3, 2]] * [1, -1, 1], atol=1e-12)
    assert robot.is_symmetric


def test_legs_are_put_in_our_order_whatever_the_files():
    assert load_robot("lite3").anatomy.foot_names == ("FR", "FL", "HR", "HL")


@pytest.mark.parametrize(
    ("old", "new", "need"),
    [
        ("<freejoint/>", "", "free trunk|qpos"),
        ('name="home"', 'name="rest"', "home"),
        (' forcerange="-1 1"', "", "servo"),
    ],
)
def test_a_robot_that_cannot_be_reproduced_is_refused(old, new, need):
    with pytest.raises((InputError, ValueError), match=need):
        robot_from_xml(robot_file("aibo").read_text().replace(old, new))
