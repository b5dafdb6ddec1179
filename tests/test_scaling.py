"""Recipes on robots that they were not written for."""

import mujoco
import numpy as np
import pytest
from dogs import write_dog

from qw_jax.recipes import config, scaling
from qw_jax.recipes.catalogue import named_recipe
from qw_jax.recipes.compose import compose
from qw_jax.recipes.policy import open_policy
from qw_jax.recipes.quiet import QUIET, QUIET_LARGE
from qw_jax.sim.robot import load_robot, robot_from_xml
from qw_jax.studies.protocols import Judge


def composed(name, robot):
    return compose(name, None, {"robot": str(robot)}, on_cpu=True)


def resized(robot, length, mass, strength=1.0):
    spec = mujoco.MjSpec.from_string(robot.xml)
    for part in (*spec.bodies, *spec.geoms):
        part.pos = part.pos * length
    for body in spec.bodies:
        body.mass *= mass
    for servo in spec.actuators:
        servo.forcerange, servo.biasprm = servo.forcerange * mass * length * strength, servo.biasprm * mass * length
    return robot_from_xml(spec.to_xml())


def test_a_larger_robot_keeps_the_froude_number_and_the_size_of_each_reward():
    go2 = load_robot("go2")
    old, new = QUIET_LARGE, scaling.for_robot(QUIET_LARGE, go2, resized(go2, length=4, mass=50))

    def similar(recipe, length_m, mass_kg):
        speed, hz = recipe.commands.vx[1], recipe.controller.gait.frequency_hz
        return [
            speed**2 / length_m,
            speed / hz / length_m,
            speed**2 / recipe.task.speed_tolerance,
            recipe.task.swing_height_m / length_m,
            recipe.randomisation.payload_kg[1] / mass_kg,
            recipe.controller.kp[0] / (mass_kg * length_m),
            recipe.rewards["torque"] * (mass_kg * length_m) ** 2,
            recipe.rewards["joint_acceleration"] * hz**4,
            recipe.curriculum.rewards["touchdown_speed"] * speed**2 * hz,
        ]

    np.testing.assert_allclose(similar(new, 4, 50), similar(old, 1, 1), rtol=0.01)


def test_a_weaker_robot_is_pushed_and_loaded_less():
    go2 = load_robot("go2")
    strong, weak = (scaling.for_robot(QUIET_LARGE, go2, resized(go2, 1, 2, share)).randomisation for share in (3, 0.5))
    assert (strong.payload_kg, weak.payload_kg, weak.push_m_s) == ((-2, 4), (-1, 2), strong.push_m_s / 2)


def test_a_robot_much_like_the_recipes_own_changes_only_the_gains():
    own, lite3 = (config.flatten(config.as_data(composed("multigait", robot))) for robot in ("a1", "lite3"))
    assert {name for name in own if own[name] != lite3[name]} == {"robot", "controller.kp", "controller.kd"}


def test_each_gait_scales():
    a1, recipe = load_robot("a1"), named_recipe("multigait")
    old, new = (
        recipe.controller.gaits["trot"],
        scaling.for_robot(recipe, a1, resized(a1, 4, 50)).controller.gaits["trot"],
    )
    assert (new.stride_m, new.top_m_s) == pytest.approx((4 * old.stride_m, 2 * old.top_m_s), rel=0.01)
    assert new.frequency_hz == pytest.approx(np.divide(old.frequency_hz, 2), rel=0.01)


def test_every_rule_names_a_setting_or_a_reward():
    from qw_jax.recipes.checks import REWARDS

    stored = [config.flatten(config.as_data(recipe)) for recipe in (QUIET_LARGE, named_recipe("multigait"))]
    settings = {scaling.rule_name(name) for values in stored for name in values}
    assert {name for _, names in scaling.SETTING_UNITS for name in names.split()} <= settings
    assert {name for _, names in scaling.REWARD_UNITS for name in names.split()} <= set(REWARDS)


def test_quiet_starts_from_the_version_for_the_robots_size(tmp_path):
    assert (composed("quiet", "aibo"), composed("quiet", "go2")) == (QUIET, QUIET_LARGE)
    dog = composed("quiet", write_dog(tmp_path))
    assert dog.controller.gait.frequency_hz == pytest.approx(1.7 * (0.426 / 0.36) ** 0.5, rel=0.01) and dog.ppo.symmetry
    firm = composed("quiet", write_dog(tmp_path, (' solimp="0.015 1 0.02"', "")))
    assert dog.rewards["low_swing"] < 0 and "low_swing" not in firm.rewards  # soft feet must be drawn out


def test_feet_that_resist_rolling_are_asked_for_more_speed(tmp_path):
    rough = write_dog(tmp_path, ('condim="6"', 'condim="6" friction="0.8 0.02 0.01"'))
    assert composed("quiet", rough).task.speed_lead == 1.1
    assert composed("quiet", write_dog(tmp_path)).task.speed_lead == 1


def test_soft_feet_stay_soft_in_training_only_under_a_gait_clock(tmp_path):
    from qw_jax.recipes.assemble import make_env

    robot = load_robot(file := write_dog(tmp_path))
    quiet, velocity = (make_env(composed(name, file), robot).robot for name in ("quiet", "velocity"))
    assert (quiet.model.geom_solimp[robot.feet[0], 0], velocity.model.geom_solimp[robot.feet[0], 0]) == (0.015, 0.9)


def test_a_lopsided_robot_trains_without_symmetry(tmp_path):
    file = write_dog(tmp_path, ('"LF_hip" pos="0.16', '"LF_hip" pos="0.19'))
    assert not composed("velocity", file).ppo.symmetry


def test_go2_quiet_walks_softly_in_real_steps():
    walk, _ = Judge(open_policy("go2-quiet"), seed=7).walk(0.5, runs=1)
    assert walk["speed_m_s"] == pytest.approx(0.5, rel=0.1) and not walk["falls"]
    assert walk["swing_height_m"] > 0.02 and walk["steps_per_s"] > 1.5 and walk["touchdown_m_s"] < 0.25
