"""Rough models that must stand all the same, and gains at which training must not shake."""

from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
from dogs import FOOT, LEGS, said, write_dog
from PIL import Image

from qw_jax.errors import InputError
from qw_jax.evaluation import arena
from qw_jax.evaluation.standing import try_standing
from qw_jax.physics.fused import constraints
from qw_jax.physics.fused.dynamics import State
from qw_jax.physics.training_model import beyond_fused, training_model
from qw_jax.recipes.catalogue import RECIPES
from qw_jax.recipes.checks import check_recipe
from qw_jax.recipes.compose import compose
from qw_jax.report.camera import NO_GL
from qw_jax.robots.motors import MotorLimits, motor_torque, smooth_friction
from qw_jax.robots.robot import load_robot, robot_from_xml
from qw_jax.robots.signals import Drive
from qw_jax.runs import config
from qw_jax.terrain.level import LEVEL

FIRM = (' solimp="0.015 1 0.02" margin="0.001"', "")
WEAK = ('gear="4"', 'gear="0.2"')


def pressed_down(model, depth_m=0.001):
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    data.qpos[2] -= depth_m
    mujoco.mj_forward(model, data)
    return data


def test_a_trunk_without_a_free_joint_gets_one(tmp_path):
    free = load_robot(write_dog(tmp_path))
    bolted = load_robot(write_dog(tmp_path, ("<freejoint/>", ""), ("0 0 0.25 1 0 0 0 ", "")))
    for name in ("body_mass", "geom_pos", "key_qpos"):
        np.testing.assert_array_equal(getattr(bolted.model, name), getattr(free.model, name))
    assert said(bolted, "free joint") and not said(free, "free joint")


def test_a_shank_that_wraps_the_foot_is_trimmed_and_the_switches_close(tmp_path):
    shank = '<geom type="box" pos="0 0 -0.09" size="0.021 0.021 0.108"/>'
    robot = load_robot(write_dog(tmp_path, FIRM, lower=shank + FOOT))
    data = pressed_down(arena.arena(robot, LEVEL))
    assert data.ncon == 4 and data.sensordata[arena.TOUCHING : -1 : arena.FOOT_SENSORS].all()
    assert robot.anatomy.foot_names[0] == "RF_paw" and robot.model.body_geomnum[robot.links[0, 2]] == 2
    assert said(robot, "Trimmed") and try_standing(robot).fault is None


def test_links_that_overlap_in_the_pose_pass_through_each_other(tmp_path):
    robot = load_robot(write_dog(tmp_path, ('scale="0.18 0.07 0.04"', 'scale="0.3 0.16 0.06"')))
    excluded = {divmod(int(pair), 1 << 16) for pair in robot.model.exclude_signature}
    assert excluded == {(robot.trunk, thigh) for thigh in robot.links[:, 1]}
    assert said(robot, "root with LH_thigh") and try_standing(robot).fault is None


@pytest.mark.parametrize("floor", ["", 'solref="0.01 1"', 'priority="2" solimp="0.5 0.9 0.01"'])
def test_feet_without_priority_meet_both_our_floors_as_they_do_the_users(floor, tmp_path):
    file = write_dog(tmp_path, ('priority="1" ', ""), ('name="floor"', f'name="floor" {floor}'))
    robot, theirs = load_robot(file), pressed_down(mujoco.MjModel.from_xml_path(str(file)))
    wanted = next(contact for contact in theirs.contact if theirs.model.geom(contact.geom2).name == "LF_paw")
    for model in (training_model(robot, 0.005), arena.arena(robot, LEVEL)):
        ours = pressed_down(model).contact[0]
        np.testing.assert_allclose([*ours.solref, *ours.solimp], [*wanted.solref, *wanted.solimp], rtol=1e-5)


def test_the_fused_engine_has_the_files_own_joint_stops(tmp_path):
    stops = ('ref="-1"', 'ref="-1" solreflimit="0.05 0.7" solimplimit="0.5 0.8 0.2"')
    file = write_dog(tmp_path, stops)
    robot, theirs = load_robot(file), mujoco.MjModel.from_xml_path(str(file))
    data = mujoco.MjData(theirs)
    data.qpos[2], data.qpos[7:], data.qvel[6:] = 5, [0, 0.8, -0.45] * 4, 1
    mujoco.mj_forward(theirs, data)
    angles, speeds = (np.broadcast_to(values[:, None, None], (3, 4, 1)) for values in (data.qpos[7:10], np.ones(3)))
    ours = constraints.limits(training_model(robot, 0.005), State(*[[]] * 4, angles, speeds, *[[]] * 3))
    assert data.nl == len(LEGS) and beyond_fused(robot) is None
    np.testing.assert_allclose(-ours.wanted[2].x.ravel(), data.efc_aref[:4], rtol=1e-4)

    stored_before = robot_from_xml(robot.xml.replace("qw_own_stops", "other"))
    assert training_model(stored_before, 0.005).jnt_solref[3].tolist() == [0.02, 1]
    assert "joint stops" in beyond_fused(load_robot(write_dog(tmp_path, stops, ("0.05 0.7", "-900 -40"))))


def torque_swing_nm(recipe, robot, lift_m):
    """The largest change of torque from one training step to the next, after half a second at the firmest gains."""
    timestep_s = 1 / recipe.controller.rate_hz / recipe.task.substeps
    model, pose = training_model(robot, timestep_s), robot.anatomy.default_pose
    data = pressed_down(model, -lift_m)
    drive = Drive(pose + np.tile([0.02, 0.05, -0.05], 4), recipe.controller.kp[1], recipe.controller.kd[1], 0)
    limits, torques = MotorLimits(robot.anatomy.torque_limits, robot.speed_limits_rad_s), []
    for _ in range(round(0.5 / timestep_s)):
        torques.append(motor_torque(drive, limits, 1, data.qpos[7:], data.qvel[6:]))
        data.qfrc_applied[6:] = torques[-1] + smooth_friction(robot.joint_friction_nm, data.qvel[6:])
        mujoco.mj_step(model, data)
    return np.abs(np.diff(torques[-5:], axis=0)).max()


def test_stiff_gains_get_short_enough_steps_or_are_refused(tmp_path):
    file = write_dog(tmp_path)
    file.with_suffix(".qw.toml").write_text("kp = 100\nkd = 4")
    robot, recipe = load_robot(file), compose("quiet", None, {"robot": str(file)})
    check_recipe(recipe, robot)
    assert max(torque_swing_nm(recipe, robot, lift_m) for lift_m in (0, 5)) < 0.1

    hasty = config.changed(recipe, {"task.substeps": recipe.task.substeps // 2})
    assert torque_swing_nm(hasty, robot, 5) > 10
    with pytest.raises(InputError, match=f"--task.substeps {recipe.task.substeps}"):
        check_recipe(hasty, robot)
    with pytest.raises(InputError, match="1 kHz"):
        check_recipe(config.changed(recipe, {"controller.kd": (40, 40)}), robot)
    check_recipe(hasty, replace(robot, origin="stored"))  # a run that has begun goes on


@pytest.mark.parametrize("name", RECIPES)
def test_no_recipe_shakes_its_own_robot(name):
    recipe = RECIPES[name][0]
    robot = load_robot(recipe.robot)
    check_recipe(recipe, robot)
    assert torque_swing_nm(recipe, robot, 5) < 0.005 * robot.anatomy.torque_limits.min()


def test_training_refuses_a_robot_that_does_not_stand_but_resumes_one(refused, tmp_path):
    file = write_dog(Path(), WEAK)
    message = refused("train", "--robot", file, "--out", "run")
    assert "too weak" in message and "torque_limits" in message and not Path("run").exists()
    (stored := tmp_path / "robot.xml").write_text(load_robot(file).xml)
    check_recipe(compose("quiet", None, {"robot": str(file)}), load_robot(stored, as_stored=True))


def test_the_picture_shows_feet_and_shapes_and_replaces_nothing(qw, refused):
    assert ".png" in refused("robot", "go2", "--picture", "go2.xml")
    done = qw("robot", "go2", "--picture", "go2.png")
    if NO_GL in done.stderr:
        pytest.skip("no OpenGL")
    for view in np.split(np.asarray(Image.open("go2.png"), int), 3, axis=1):
        red, green, blue = view.transpose(2, 0, 1)
        feet_rows, shape_rows = np.nonzero(red > 2 * green + blue)[0], np.nonzero(blue > red + 70)[0]
        assert len(feet_rows) > 200 and len(shape_rows) > 5000
        assert shape_rows.mean() < feet_rows.min() < feet_rows.max() < len(view) - 1
    assert "--force" in refused("robot", "go2", "--picture", "go2.png")
