"""People's MJCF files, against what C MuJoCo makes of the very same files."""

import json
import shutil
from pathlib import Path

import mujoco
import numpy as np
import pytest
from dogs import FOOT, HOME, LEGS, PARTS, SHANK, said, write_dog

from qw_jax.cli import main
from qw_jax.errors import InputError
from qw_jax.physics.training_model import FEET, soft_feet_sink_m, training_model, with_firm_feet
from qw_jax.report.robot_report import describe_robot
from qw_jax.robots.robot import load_robot, robot_from_xml
from qw_jax.robots.shipped import robot_file, robot_names

JOINTS = tuple(f"{leg}_{part}" for leg in ("RF", "LF", "RH", "LH") for part in PARTS)
Y_UP = {"turned": 'euler="-1.5707963267949 0 0"', "placed": 'euler="1.5707963267949 0 0"', "keys": ""}
FRAMES = {
    "upright": {},
    "y up": Y_UP,
    "facing -x, from a far origin": {"turned": 'pos="0.3 0.1 0.2" euler="0 0 3.14159265359"', "keys": ""},
}
OWN_FRICTION = ('<joint damping="1.5"/>', '<joint damping="0.02" armature="0.004" stiffness="2" springref="0.3"/>')


def moving(model, joints, trunk, angles, speeds):
    """Forward dynamics in mid-air, with the body `trunk` upright at (0, 0, 5) and at rest."""
    data = mujoco.MjData(model)
    data.qpos[:7] = [0, 0, 0, 1, 0, 0, 0]
    mujoco.mj_kinematics(model, data)
    data.qpos[3:7] = data.body(trunk).xquat * [1, -1, -1, -1]
    mujoco.mj_kinematics(model, data)
    data.qpos[:3] = [0, 0, 5] - data.body(trunk).xpos
    dofs = model.jnt_dofadr[joints]
    data.qpos[dofs + 1], data.qvel[dofs], data.qfrc_applied[dofs] = angles, speeds, speeds[::-1]
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION
    mujoco.mj_forward(model, data)
    return data, data.qacc[dofs]


@pytest.mark.parametrize("frame", FRAMES)
def test_the_imported_robot_and_its_training_model_move_as_the_users_does(frame, tmp_path):
    file = write_dog(tmp_path, OWN_FRICTION, **FRAMES[frame])
    robot, theirs, rng = load_robot(file), mujoco.MjModel.from_xml_path(str(file)), np.random.default_rng(0)
    state = robot.anatomy.default_pose + rng.uniform(-0.2, 0.2, 12), rng.uniform(-3, 3, 12)
    assert robot.anatomy.joint_names == JOINTS and robot.is_symmetric
    data, expected = moving(theirs, [theirs.joint(name).id for name in JOINTS], "chest", *state)
    feet = [data.geom(name).xpos for name in robot.anatomy.foot_names]
    trained = training_model(robot, 0.005)
    for model, joints, geoms in ((robot.model, robot.joints, robot.feet), (trained, np.arange(1, 13), FEET)):
        ours, accelerations = moving(model, joints, 1, *state)
        np.testing.assert_allclose(accelerations, expected, rtol=1e-3, atol=0.02)
        np.testing.assert_allclose(ours.geom_xpos[geoms], feet, atol=1e-5)
        np.testing.assert_allclose(ours.subtree_com[1], data.subtree_com[1], atol=1e-5)
    assert said(robot, "Turned the trunk's frame") == (frame != "upright")


def test_evaluation_keeps_the_users_geometry_and_contacts(tmp_path):
    """Dropped on its back and on its feet, it meets the floor at the same places, with the same parameters."""
    file = write_dog(tmp_path)
    robot, theirs = load_robot(file), mujoco.MjModel.from_xml_path(str(file))
    for placed, count in (([0, 0, 0.26, 1, 0, 0, 0], 4), ([0, 0, 0.03, 0, 1, 0, 0], 2)):
        found = []
        for model in (theirs, robot.model):
            data = mujoco.MjData(model)
            data.qpos = [*placed, *[0, 0.8, -1.6] * 4]
            mujoco.mj_forward(model, data)
            deepest = {c.geom2: c for c in sorted(data.contact, key=lambda c: -c.dist)}.values()
            found.append(sorted([round(c.dist, 3), c.dim, c.includemargin, *c.solimp, *c.friction] for c in deepest))
        assert len(found[0]) >= count
        np.testing.assert_allclose(found[1], found[0], atol=1.1e-3)
    assert (robot.model.opt.cone, robot.model.opt.impratio) == (theirs.opt.cone, 100)


def test_soft_feet_sink_as_far_as_is_said_and_can_be_made_firm(tmp_path):
    robot, depths = load_robot(write_dog(tmp_path, ('damping="1.5"', 'armature="0.01"'))), []
    for model in (robot_from_xml(robot.xml).model, training_model(with_firm_feet(robot), 0.002)):
        model.opt.gravity *= 2  # as on two feet
        model.jnt_stiffness[1:], model.dof_damping[6:], model.qpos_spring[7:] = 300, 1, model.key("home").qpos[7:]
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_step(model, data, 750)
        depths.append(-data.contact.dist.mean())
    assert depths[0] == pytest.approx(soft_feet_sink_m(robot), rel=0.1) and depths[1] < depths[0] / 5
    assert not any(soft_feet_sink_m(load_robot(name)) for name in robot_names())


def test_the_stored_robot_is_small_whole_and_final(tmp_path):
    robot = load_robot(write_dog(tmp_path / "mine"))
    shutil.rmtree(tmp_path / "mine")
    (stored := tmp_path / "robot.xml").write_text(robot.xml)
    assert load_robot(stored).xml == robot.xml and robot_from_xml(robot.xml).changes == robot.changes
    assert len(robot.xml) < 25_000 and robot.name == "pup"


@pytest.mark.parametrize("name", ["a1", "go2", "lite3"])  # the aibo's has no speed limits
def test_a_file_in_plain_form_is_left_alone(name):
    assert load_robot(robot_file(name)).xml == robot_file(name).read_text()


def test_what_stands_in_for_a_real_figure_is_replaced_and_said(tmp_path):
    robot = load_robot(write_dog(tmp_path))
    assert robot.anatomy.torque_limits.tolist() == [20] * 12  # the gear times the control range
    assert robot.standing_height_m == pytest.approx(0.36 * np.cos(0.8) + 0.02, abs=3e-4)
    assert robot.model.dof_damping.max() < 0.02 and robot.model.dof_armature[6:].min() > 0
    for words in ("stands in for a servo's kd", "armature", "no position servos", "0.250 m", "lidar", "visual meshes"):
        assert said(robot, words), words
    assert describe_robot(robot)["stands"]


@pytest.mark.parametrize(
    ("motor", "torque_nm", "gains"),
    [
        ('<position joint="{joint}" kp="30" kv="0.8" forcerange="-18 18"/>', 18, (30, 0.8)),
        (
            '<position joint="{joint}" kp="30" forcerange="-9 9"/><velocity joint="{joint}" kv="1" forcerange="-9 9"/>',
            9,
            (30, 1),
        ),
        ('<position joint="{joint}" kp="500" forcerange="-1000 1000"/>', None, None),
        ('<position joint="{joint}" kp="500" kv="1" forcerange="-9 9"/>', 9, None),
        ('<position joint="{joint}" kp="30" kv="40" forcerange="-9 9"/>', 9, None),
        ('<position joint="{joint}" kp="1" kv="0.3" forcerange="-9 9"/>', 9, None),
        ("", None, None),
    ],
)
def test_motors(motor, torque_nm, gains, tmp_path):
    robot = load_robot(write_dog(tmp_path, OWN_FRICTION, motor=motor))
    load_nm = 9.81 * robot.mass_kg * 0.36
    assert robot.anatomy.torque_limits == pytest.approx([torque_nm or 0.62 * load_nm] * 12, rel=0.03)
    assert robot.usual_gains == pytest.approx(gains or (0.37 * load_nm, 0.009 * load_nm), rel=0.06)
    assert said(robot, "Set torque_limits") == (torque_nm is None)


LYING = '<key name="home" qpos="0 0 0.1 1 0 0 0' + " 0 1.3 -2.6" * 4 + '"/>'


@pytest.mark.parametrize("keys", ["", LYING, LYING + HOME.replace("home", "Standing")])
def test_a_standing_pose_is_found_without_a_fitting_home(keys, tmp_path):
    robot = load_robot(write_dog(tmp_path, (' range="-0.7 0.7"', ""), keys=keys))
    half_bend = 0.8 if "Standing" in keys else np.arccos(0.68)
    np.testing.assert_allclose(robot.anatomy.default_pose, [0, half_bend, -2 * half_bend] * 4, atol=2e-3)
    np.testing.assert_allclose(robot.anatomy.joint_limits[0], [-1.5, 1.5])
    assert describe_robot(robot)["stands"]


@pytest.mark.parametrize(
    "lower",
    [
        SHANK + '<geom size="0.02" pos="0 0 -0.18"/>',
        SHANK + '<geom type="mesh" mesh="paw" pos="0 0 -0.18"/>',
        SHANK + '<geom type="cylinder" size="0.02 0.01" pos="0 0 -0.18" euler="1.5707963 0 0"/>',
        '<geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.18"/>',
        '<geom type="mesh" mesh="shin" pos="0 0 -0.1"/>',
    ],
    ids=["unnamed", "mesh", "cylinder", "capsule leg", "mesh leg"],
)
def test_feet_of_any_shape_touch_the_floor_where_the_users_do(lower, tmp_path):
    file = write_dog(tmp_path, lower=lower)
    robot, theirs = load_robot(file), mujoco.MjModel.from_xml_path(str(file))
    pressed = robot.model.key("home").qpos - 0.002 * np.eye(19)[2]
    for model in (theirs, training_model(robot, 0.005), robot.model):
        data = mujoco.MjData(model)
        data.qpos = pressed
        mujoco.mj_forward(model, data)
        assert data.contact.dist.min() == pytest.approx(-0.002, abs=1e-3 if "shin" in lower else 4e-4)  # it is thinned
    assert set(data.contact.geom2) == set(robot.feet) and all(robot.anatomy.foot_names)


def test_feet_that_meet_the_floor_by_pairs_meet_any_floor(tmp_path):
    pairs = "".join(f'<pair geom1="floor" geom2="{leg}_paw" solref="0.008 1" condim="3"/>' for leg in LEGS)
    edits = (
        ('density="300"', 'density="300" contype="0" conaffinity="0"'),
        ('<include file="pup.xml"/>', f'<include file="pup.xml"/><contact>{pairs}</contact>'),
    )
    robot = load_robot(write_dog(tmp_path, *edits))
    assert robot.model.geom_solref[robot.feet, 0].tolist() == [0.008] * 4 and describe_robot(robot)["stands"]


def test_scenery_is_left_out_and_excluded_contacts_stay_so(tmp_path):
    ball = '<worldbody><body pos="1 0 1"><freejoint/><geom size="0.1"/></body></worldbody>'
    exclude = '<contact><exclude body1="lidar" body2="LF_thigh"/></contact>'
    robot = load_robot(write_dog(tmp_path, ("<include", ball + exclude + "<include"), keys=""))
    assert said(robot, "scenery") and robot.model.nq == 19
    assert divmod(robot.model.exclude_signature[0], 1 << 16) == (robot.trunk, robot.model.body("LF_thigh").id)


def test_two_joints_in_one_body_move_and_collide_as_before(tmp_path):
    file = write_dog(tmp_path, OWN_FRICTION, keys="")
    spec = mujoco.MjSpec.from_file(str(file))
    for leg in LEGS:
        spec.delete(spec.joint(f"{leg}_pitch"))
        spec.body(f"{leg}_hip").add_joint(name=f"{leg}_pitch", axis=[1, 0, 0], range=[-1, 2.5])
    theirs = spec.compile()
    file.write_text(spec.to_xml())
    robot = load_robot(file)
    state = robot.anatomy.default_pose, np.linspace(-2, 2, 12)
    data, expected = moving(theirs, [theirs.joint(name).id for name in JOINTS], "chest", *state)
    ours, accelerations = moving(robot.model, robot.joints, 1, *state)
    np.testing.assert_allclose(accelerations, expected, rtol=1e-3, atol=0.02)
    assert ours.ncon == data.ncon == 0


def test_the_toml_overrides_what_is_found(tmp_path):
    file = write_dog(tmp_path)
    text = (
        'name = "Rex ]]>"\nforward = "-x"\nkp = 33\npose = [0, 0.7, -1.4]\ndamping = 1.5\nspeed-limits = [30, 30, 15]\n'
    )
    text += "[torque_limits]\nLF_knee = 31\n[joint_limits]\nLF_knee = [-2, -1]\n"
    file.with_suffix(".qw.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    report = describe_robot(load_robot(file))
    assert (report["name"], report["kp"], report["legs"]["front right"]["foot"]) == ("Rex ]]>", 33, "LH_paw")
    knee = {"pose_rad": -1.4, "limits_rad": [-2, -1], "torque_limit_nm": 31, "speed_limit_rad_s": 15, "damping": 1.5}
    assert knee.items() <= report["joints"]["LF_knee"].items() and report["joints"]["RF_knee"]["torque_limit_nm"] == 20


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("kp = ", "not valid TOML"),
        ("torque_limit = 3", "did you mean 'torque_limits'"),
        ("torque_limits = -3", "'torque_limits' cannot be"),
        ("pose = [0, 1]", "3 for every leg"),
        ("pose = [0, 0.8, 1.6]", "outside the range"),
        ("[armature]\nLF_elbow = 0.1", "no joint 'LF_elbow'"),
        ("keyframe = 'sit'", "no keyframe 'sit'"),
        ("feet = ['a', 'b', 'c', 'd']", "names no colliding geom"),
        ("forward = '+z'", "same axis"),
    ],
)
def test_a_bad_toml(text, words, refused):
    write_dog(Path()).with_suffix(".qw.toml").write_text(text)
    assert words in refused("robot", "scene.xml")


WHEEL = '<body pos="0 0 -0.18"><joint name="{leg}_wheel" axis="0 1 0"/><geom size="0.05"/></body>'
ARM = "<mujoco><worldbody>" + '<body><joint/><geom size="0.1"/>' * 6 + "</body>" * 6 + "</worldbody></mujoco>"


@pytest.mark.parametrize(
    ("edits", "options", "words"),
    [
        ([], {"legs": {"L": (0, 1), "R": (0, -1)}}, "a biped"),
        ([], {"legs": LEGS | {"LM": (0, 1), "RM": (0, -1)}}, "6 limbs"),
        ([], {"lower": WHEEL}, "wheels (LH_wheel"),
        ([('<geom type="box" size="0.03', '<joint name="neck"/><geom type="box" size="0.03')], {}, "legs (neck)"),
        ([("<freejoint/>", '<joint type="slide"/>')], {}, "<freejoint/>"),
        ([("<actuator>", '<equality><joint joint1="LF_knee"/></equality><actuator>')], {}, "equality"),
        ([('<motor joint="LF_knee" gear="4" ctrlrange="-5 5"/>', "")], {}, "LF_knee has no actuator"),
        ([], {"lower": FOOT.replace("/>", ' contype="0" conaffinity="0"/>')}, "give that leg a foot"),
        ([("ball.obj", "lost.obj")], {}, "lost.obj"),
        ([("</mujoco>", "")], {}, "XML"),
    ],
)
def test_other_robots_get_the_reason(edits, options, words, refused):
    write_dog(Path(), *edits, keys="", **options)
    assert words in refused("robot", "scene.xml")


def test_an_arm_is_refused_before_any_folder_is_made(refused, tmp_path):
    Path("arm.xml").write_text(ARM)
    assert "an arm, with 6 joints" in refused("train", "--robot", "arm.xml")
    assert [file.name for file in tmp_path.iterdir()] == ["arm.xml"]


def test_qw_robot_says_when_it_cannot_stand_and_which_engine_fits(tmp_path, capsys):
    file = write_dog(tmp_path, ('gear="4"', 'gear="0.2"'), ("0.015 1 0.02", "0.9 0.95 0.001 0.3 3"))
    main(["robot", str(file), "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["stands"], report["standing_fault"], report["engine"]) == (False, "its motors are too weak", "mjx")
    main(["robot", str(file)])
    text = capsys.readouterr().out
    assert all(words in text for words in ("too weak", "a power of its own", "LF_knee", *report["changes"]))

    from qw_jax.physics.engines import choose_engine

    robot = load_robot(file)
    assert choose_engine("auto", robot) == "mjx"
    with pytest.raises(InputError, match="--engine mjx"):
        choose_engine("fused", robot)
