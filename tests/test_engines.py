"""Both engines against C MuJoCo with a converged solver, in float64."""

from functools import cache

import jax
import mujoco
import numpy as np
import pytest
from stairs import Boxes

from qw_jax.compiling import compiler_options
from qw_jax.physics.engines import make_step
from qw_jax.physics.state import Body, World
from qw_jax.physics.training_model import solver_passes, training_model
from qw_jax.robots.robot import load_robot, robot_from_xml
from qw_jax.robots.signals import Drive
from qw_jax.terrain.stairs import Stairs
from qw_jax.terrain.tiles import Tiles

STEPS, TIMESTEP_S = 120, 0.0025
# Each is a change to a robot that stands on a level floor.
SCENES = {
    "lands": {"drop": 0.3},
    "slides": {"speed": 0.8, "friction": 0.3},
    "hits a joint limit": {"bend": 3.0, "drop": 1.5},
    "carries a payload": {"payload": 0.3},
    "is pushed and twisted": {"force": 0.2},
    "has weak motors": {"strength": 0.5},
    "spins on grippy feet": {"spin": 3.0, "turning": (0.5, 0.25)},  # in foot radii
}
CASES = [scene | {"slope": slope} for scene in SCENES.values() for slope in (0.0, 0.25)]
PAIRS = [("fused", "aibo"), ("fused", "lite3"), ("mjx", "aibo"), ("mjx", "lite3")]


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64():
        yield


@cache
def robot_named(name):
    """The lite3 gets springs in its joints."""
    robot = load_robot(name)
    if name != "lite3":
        return robot
    spec = mujoco.MjSpec.from_string(robot.xml)
    for i, joint in enumerate(spec.joints[1:]):
        joint.stiffness[0], joint.springref = 2 + i % 3, robot.anatomy.default_pose[i] + 0.1
    return robot_from_xml(spec.to_xml())


def setup(robot, case):
    kp, kd = robot.usual_gains
    rng, one = np.random.default_rng(len(str(case))), np.ones(12)
    target = robot.anatomy.default_pose + rng.normal(0, 0.15, 12) + case.get("bend", 0) * np.tile([0, 1, 0], 4)
    qpos, qvel = training_model(robot, TIMESTEP_S).key_qpos[0].copy(), np.zeros(18)
    qpos[2] *= 1 + case.get("drop", 0) + 0.6 * case["slope"]
    qvel[:2] = case.get("speed", 0) * np.array([1, 0.4])
    qvel[5] = case.get("spin", 0)
    force = case.get("force", 0) * robot.mass_kg * np.array([3.0, -4.0, 2.0])
    terrain = Tiles(0.0, 1.0, case["slope"])
    payload = case.get("payload", 0) * robot.mass_kg
    world = World(terrain, case.get("friction", 0.7), payload, case.get("strength", 1.0), force, force[::-1] / 20)
    world = world._replace(turning_m=robot.foot_radius_m * np.array(case.get("turning", (0, 0))))
    return Body(qpos, qvel, np.zeros(18)), Drive(target, kp * one, kd * one, 0.02 * one), world


def resist_turning(model, data, spin_m, roll_m):
    """The elliptic cone's torque on each calf, under the load that C MuJoCo's contact spring has at that depth."""
    mujoco.mj_forward(model, data)
    data.xfrc_applied[2:] = 0
    for contact in data.contact:
        rows = slice(contact.efc_address, contact.efc_address + 4)
        calf, frame = model.geom_bodyid[contact.geom[1]], contact.frame.reshape(3, 3)
        stiffness, _, impedance, _ = data.efc_KBIP[rows].T
        load = -np.sum(data.efc_D[rows] * stiffness * impedance * contact.dist)
        friction = np.array([spin_m, roll_m, roll_m])
        rubbing = friction * (frame @ data.cvel[calf, :3])
        size = np.linalg.norm([*rubbing, 0.2 * spin_m, 0.4 * roll_m, 1e-9])
        data.xfrc_applied[calf, 3:] = -load * frame.T @ (friction * rubbing) / size


def touch_nearest(model, data, boxes):
    """Lay each foot's plane against the nearest box."""
    mujoco.mj_kinematics(model, data)
    for foot in range(4):
        distance, normal = boxes.nearest(data.geom_xpos[foot])
        data.mocap_pos[foot] = data.geom_xpos[foot] - distance * normal
        mujoco.mju_quatZ2Vec(data.mocap_quat[foot], normal)


def c_rollout(robot, body, drive, world):
    """States before each step and after the last, what each step saw, and whether a joint limit ever pushed."""
    model = training_model(robot, TIMESTEP_S, passes=100)
    model.opt.tolerance, model.opt.ls_iterations = 1e-14, 50
    model.body_mass[1] += world.payload_kg
    model.body_subtreemass[:2] += world.payload_kg
    model.geom_friction[:4, 0] = world.friction
    boxes = Boxes(world.terrain) if isinstance(world.terrain, Stairs) else None
    data, angle = mujoco.MjData(model), 0 if boxes else np.arctan(world.terrain.slope)
    data.qpos, data.qvel, data.mocap_quat = body.qpos, body.qvel, [np.cos(angle / 2), 0, -np.sin(angle / 2), 0]
    data.xfrc_applied[1] = [*world.force_n, *world.torque_nm]
    states, seen, limited = [body], [], False
    for _ in range(STEPS):
        speed, most = data.qvel[6:], robot.anatomy.torque_limits
        fastest = np.inf if robot.speed_limits_rad_s is None else robot.speed_limits_rad_s
        low, high = -most * np.clip(10 + 10 * speed / fastest, 0, 1), most * np.clip(10 - 10 * speed / fastest, 0, 1)
        torque = world.strength * np.clip(
            drive.kp * (drive.target - data.qpos[7:]) - drive.kd * speed + drive.torque, low, high
        )
        data.qfrc_applied[6:] = torque - robot.joint_friction_nm * np.clip(5 * speed, -1, 1)
        if boxes:
            touch_nearest(model, data, boxes)
        resist_turning(model, data, *world.turning_m)
        before = data.qvel.copy()
        mujoco.mj_step(model, data)
        feet = np.zeros((4, 4))
        for i, contact in enumerate(data.contact):
            foot, force, jacobian = contact.geom[1], np.zeros(6), np.zeros((3, 18))
            mujoco.mj_contactForce(model, data, i, force)
            mujoco.mj_jac(model, data, jacobian, None, contact.pos, model.geom_bodyid[foot])
            rise, *along = contact.frame.reshape(3, 3) @ jacobian @ before
            feet[foot] = contact.dist, rise, np.hypot(*along), force[0]
        limited |= bool(data.nl)
        seen.append(feet)
        states.append(Body(data.qpos.copy(), data.qvel.copy(), data.qacc.copy()))
    return stacked(states), np.array(seen), limited


def stacked(trees):
    return jax.tree.map(lambda *leaves: np.array(leaves, float), *trees)


@cache
def reference(name):
    robot = robot_named(name)
    setups = [setup(robot, case) for case in CASES]
    states, seen, limited = zip(*(c_rollout(robot, *inputs) for inputs in setups), strict=True)
    return stacked(setups), stacked(states), np.array(seen), limited


@cache
def batched_step(engine, name):
    step = make_step(engine, robot_named(name), TIMESTEP_S, substeps=1, passes=solver_passes(engine, 0.3))
    return jax.jit(jax.vmap(step), compiler_options=compiler_options())


@pytest.mark.parametrize("name", ["aibo", "lite3"])
def test_the_scenes_do_what_their_names_say(name):
    _, _, seen, limited = reference(name)
    for slope in (0, 1):
        lands, slides, _, loaded = seen[slope:8:2]
        assert not lands[0].any() and lands[..., 3].any()
        assert slides[..., 2].max() > 0.3
        assert limited[4 + slope]
        assert loaded[..., 3].sum(axis=1).max() > 1.2 * 9.81 * load_robot(name).mass_kg


def test_the_training_model_keeps_the_springs():
    robot = robot_named("lite3")
    model = training_model(robot, TIMESTEP_S)
    data = mujoco.MjData(model)
    data.qpos = model.key_qpos[0]
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose(data.qfrc_spring[6:], np.tile([0.2, 0.3, 0.4], 4), atol=1e-4)


@pytest.mark.parametrize(("engine", "name"), PAIRS)
def test_one_step_matches_c_mujoco(engine, name):
    (_, drive, world), states, seen, _ = reference(name)
    errors, feet_errors = [], []
    for t in range(STEPS):
        after, substeps = batched_step(engine, name)(Body(*(x[:, t] for x in states)), drive, world)
        errors.append(
            np.abs(np.hstack([after.qpos - states.qpos[:, t + 1], after.qvel - states.qvel[:, t + 1]])).max(1)
        )
        ours = np.stack([substeps.gap_m, substeps.rise_m_s, substeps.slide_m_s, substeps.load_n], axis=-1)[:, 0]
        feet_errors.append(np.abs(ours * (ours[..., :1] < 0) - seen[:, t]).max(axis=(1, 2)))
    # Four solver passes are not always enough in the step at which several feet land together.
    assert np.percentile(errors, 99) < 1e-8
    assert np.percentile(feet_errors, 99) < 1e-6


@pytest.mark.parametrize(("engine", "name"), PAIRS)
def test_rollouts_match_c_mujoco(engine, name):
    (body, drive, world), states, _, _ = reference(name)
    for _ in range(STEPS):
        body, _ = batched_step(engine, name)(body, drive, world)
    np.testing.assert_allclose(body.qpos, states.qpos[:, -1], atol=1e-3)


def test_fused_gives_the_same_in_nested_batches_that_do_not_fill_their_blocks():
    (_, drive, world), states, _, _ = reference("aibo")
    step = jax.vmap(jax.vmap(make_step("fused", load_robot("aibo"), TIMESTEP_S, 1), (0, None, None)))
    before = Body(*(x[:11, 30:77] for x in states))
    after, _ = jax.jit(step, compiler_options=compiler_options())(
        before, *jax.tree.map(lambda x: x[:11], (drive, world))
    )
    for t in (0, 46):
        alone, _ = batched_step("fused", "aibo")(Body(*(x[:, 30 + t] for x in states)), drive, world)
        np.testing.assert_allclose(after.qvel[:, t], alone.qvel[:11], atol=1e-10)


@pytest.mark.parametrize("name", ["aibo", "lite3"])
def test_the_engines_agree_on_bumpy_ground(name):
    (body, drive, world), *_ = reference(name)
    world = world._replace(terrain=Tiles(np.full(len(CASES), 0.008), np.full(len(CASES), 0.04), world.terrain.slope))
    body, errors = body._replace(qpos=body.qpos + 0.008 * np.eye(19)[2]), []
    for _ in range(STEPS):
        (body, _), (other, _) = (batched_step(engine, name)(body, drive, world) for engine in ("fused", "mjx"))
        errors.append(np.abs(body.qvel - other.qvel).max(axis=1))
    assert np.percentile(errors, 98) < 1e-8


@pytest.mark.parametrize("engine", ["fused", "mjx"])
def test_steps_into_risers_and_onto_edges_match_c_mujoco(engine):
    robot, setups, stairs = robot_named("lite3"), [], Stairs(0.1, 0.3, 2.0, 1.0, 0.0)
    front_m = robot.model.body_pos[robot.links[0, 0], 0]
    for i, before_m in enumerate(np.linspace(-0.02, 0.1, 12)):  # from the front hips to the first riser
        case = {"slope": 0, "speed": 1.0, "drop": 0.4 * (before_m < 0.04), "friction": (0.5, 1.0)[i % 2]}
        body, drive, world = setup(robot, case | {"turning": (0.5, 0.25)})
        body.qpos[0] = -0.8 - front_m - before_m
        setups.append((body, drive, world._replace(terrain=stairs)))
    states, seen, _ = zip(*(c_rollout(robot, *inputs) for inputs in setups), strict=True)
    (_, drive, world), states, errors, upright = stacked(setups), stacked(states), [], []
    for t in range(STEPS):
        after, substeps = batched_step(engine, "lite3")(Body(*(x[:, t] for x in states)), drive, world)
        errors.append(np.abs(after.qvel - states.qvel[:, t + 1]).max(1))
        normal = stairs.nearest(*np.moveaxis(substeps.feet_m[:, 0], -1, 0)).normal
        upright += [*np.array(normal[2])[np.array(seen)[:, t, :, 3] > 0]]
    assert np.sum(np.less(upright, 0.01)) > 50 and np.sum(np.less(0.01, upright) & np.less(upright, 0.99)) > 25
    assert np.percentile(errors, 99) < 1e-8


def test_the_grounds_normal_is_that_of_its_height():
    terrain, (x, y) = Tiles(0.01, 0.15, 0.1), np.random.default_rng(0).uniform(-3, 3, (2, 500))
    height = terrain.surface(x, y)[0]
    slopes = [(terrain.surface(x + dx, y + dy)[0] - height) / 1e-8 for dx, dy in ((1e-8, 0), (0, 1e-8))]
    nx, ny, nz = terrain.nearest(x, y, height).normal
    np.testing.assert_allclose([-nx / nz, -ny / nz], slopes, atol=1e-5)
    assert 0.008 < np.ptp(height - 0.1 * x) <= 0.01
