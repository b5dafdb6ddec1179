"""Recipes on robots that they were not written for."""

import mujoco
import numpy as np
import pytest
from dogs import write_dog

from qw_jax.evaluation.evaluator import Evaluator
from qw_jax.recipes import scaling
from qw_jax.recipes.catalogue import RECIPES, named_recipe
from qw_jax.recipes.compose import compose
from qw_jax.recipes.policies import open_policy
from qw_jax.recipes.quiet.recipes import QUIET, QUIET_LARGE
from qw_jax.robots.robot import load_robot, robot_from_xml
from qw_jax.robots.size import USUAL_TURN_RAD_S
from qw_jax.runs import config


def composed(name, robot):
    return compose(name, None, {"robot": str(robot)})


def resized(robot, length, mass, strength=1.0):
    spec = mujoco.MjSpec.from_string(robot.xml)
    for part in (*spec.bodies, *spec.geoms):
        part.pos = part.pos * length
    for body in spec.bodies:
        body.mass *= mass
    for servo in spec.actuators:
        servo.forcerange = servo.forcerange * mass * length * strength
        servo.biasprm[1:3] *= mass * length * np.array([1, length**0.5])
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


# From dimensional analysis, for legs 4 times as long, 50 times the mass, and motors that are weak for that size.
METRE, KG, SECOND, WEAKER = 4, 50, 2, 0.4
M_S, NEWTON = METRE / SECOND, KG * METRE / SECOND**2
NM = NEWTON * METRE
SETTING_FACTORS = {
    "commands.only_m_s": M_S,
    "commands.slowest_m_s": M_S,
    "commands.slowest_rad_s": 1 / SECOND,
    "commands.vx": M_S,
    "commands.vy": M_S,
    "commands.yaw_rate": 1 / SECOND,
    "controller.expert_speeds_m_s": M_S,
    "controller.alarm.fade_s": SECOND,
    "controller.alarm.hold_s": SECOND,
    "controller.trim_s": SECOND,
    "controller.longest_stride_m": METRE,
    "controller.joint_speed_rad_s": 1 / SECOND,
    "controller.kd": NM * SECOND,
    "controller.kp": NM,
    "courses.ball_n_s": NEWTON * SECOND * WEAKER,
    "courses.depth_m": METRE * WEAKER,
    "courses.gap_m": METRE,
    "courses.rough_m": METRE,
    "courses.step_m": METRE * WEAKER,
    "courses.tile_m": METRE,
    "gait.frequency_hz": 1 / SECOND,
    "gait.stride_m": METRE,
    "gait.top_m_s": M_S,
    "house.crossing_m_s": M_S,
    "house.shove_m_s": M_S * WEAKER,
    "house.sill_m": METRE * WEAKER,
    "house.step_m": METRE * WEAKER,
    "house.tread_m": METRE,
    "randomisation.bumps_m": METRE,
    "randomisation.roll_friction_m": METRE,
    "randomisation.spin_friction_m": METRE,
    "randomisation.force_n": NEWTON * WEAKER,
    "randomisation.payload_kg": KG * WEAKER,
    "randomisation.push_m_s": M_S * WEAKER,
    "randomisation.tile_m": METRE,
    "randomisation.torque_nm": NM * WEAKER,
    "springs.stiffness_nm_rad": NM,
    "task.air_time_s": SECOND,
    "task.speed_tolerance": M_S**2,
    "task.swing_height_m": METRE,
    "task.yaw_tolerance": 1 / SECOND**2,
    "tolerances.height": METRE**2,
    "tolerances.hold_speed": M_S,
    "tolerances.joint_speed": 1 / SECOND**2,
    "tolerances.smooth_torque": NM**2,
    "tolerances.stance_speed": M_S**2,
    "tolerances.swing_force": NEWTON**2,
}
# How each term grows. The policy's rate stays, so a change from one step to the next goes as a rate.
TERM_FACTORS = {
    "absolute_power": NM / SECOND,
    "action_change": 1 / SECOND**2,
    "alive_at_speed": M_S,
    "approach_speed": M_S**2,
    "contact_speed": M_S**2,
    "drift": M_S**2,
    "fastest_joint": 1 / SECOND,
    "foot_slip": M_S,
    "gain_change": 1 / SECOND**2,
    "joint_acceleration": 1 / SECOND**4,
    "landing_speed": M_S**2 / SECOND,
    "power": NM / SECOND,
    "roll_pitch_rate": 1 / SECOND**2,
    "scuffing": M_S,
    "sidestep_error": M_S,
    "sinking_speed": M_S**2,
    "speed_error": M_S,
    "target_change": 1 / SECOND**2,
    "torque": NM**2,
    "touchdown_speed": M_S**2 / SECOND,
    "trunk_acceleration": 1 / SECOND**4,
    "turn_error": 1 / SECOND,
    "vertical_speed": M_S**2,
}


def test_every_setting_scales_by_its_rule_and_no_other_changes():
    from qw_jax.recipes.checks import REWARDS

    a1, tables = load_robot("a1"), ("rewards", "curriculum.rewards", "choices.rewards")
    giant = resized(a1, METRE, KG, WEAKER)
    # No value is zero, and the commands reach past the protocol's on both robots.
    filled = {f"{table}.{name}": -1.0 for table in tables for name in REWARDS}
    filled |= {"commands.vx": (-2, 3), "commands.vy": (-1, 1), "commands.yaw_rate": (-2, 2), "commands.only_m_s": 1}
    filled |= {"commands.slowest_m_s": 0.2, "controller.expert_speeds_m_s": (1, 2), "controller.gait.frequency_hz": 2}
    filled |= {"springs.stiffness_nm_rad": (1, 2, 3), "randomisation.force_n": 2, "randomisation.torque_nm": 1}
    filled |= {"randomisation.spin_friction_m": (0.01, 0.02), "randomisation.roll_friction_m": (0.01, 0.02)}
    filled |= {
        "controller.alarm.hold_s": 1,
        "controller.trim_s": 1,
        "controller.longest_stride_m": 0.5,
        "house.sill_m": 0.05,
    }
    recipe = config.changed(named_recipe("multigait"), filled)
    old, new = (config.flatten(config.as_data(each)) for each in (recipe, scaling.for_robot(recipe, a1, giant)))
    wanted = SETTING_FACTORS | {f"{table}.{name}": 1 / x for table in tables for name, x in TERM_FACTORS.items()}

    changed = [name for name in old if old[name] != new[name] and name != "task.substeps"]
    assert {scaling.rule_name(name) for name in changed} == set(wanted)
    for name in changed:
        expected = np.multiply(old[name], wanted[scaling.rule_name(name)])
        np.testing.assert_allclose(new[name], expected, rtol=0.005, err_msg=name)


def test_the_shipped_robots_keep_their_usual_speeds():
    speeds = {name: load_robot(name).size.usual_speed_m_s for name in ("aibo", "a1", "go2", "lite3")}
    assert speeds == {"aibo": 0.1, "a1": 0.5, "go2": 0.5, "lite3": 0.5}


@pytest.mark.parametrize("name", RECIPES)
def test_a_scaled_recipe_trains_on_each_command_of_the_protocol_that_it_does_at_home(name):
    def trained(recipe, robot):
        commands, speed = recipe.commands, robot.size.usual_speed_m_s
        judged = np.array([speed, speed, USUAL_TURN_RAD_S])[:, None]
        slowest = np.array([commands.slowest_m_s] * 2 + [commands.slowest_rad_s])[:, None]
        return (slowest <= judged) & (judged <= np.abs(commands.limits))

    recipe, go2 = named_recipe(name), load_robot("go2")
    home = load_robot(recipe.robot)
    for robot in (load_robot("aibo"), go2, resized(go2, 0.6, 0.15), resized(go2, 1.7, 5)):
        assert (trained(scaling.for_robot(recipe, home, robot), robot) >= trained(recipe, home)).all()


def test_a_weaker_robot_is_pushed_and_loaded_less():
    go2 = load_robot("go2")
    strong, weak = (scaling.for_robot(QUIET_LARGE, go2, resized(go2, 1, 2, share)).randomisation for share in (3, 0.5))
    assert (strong.payload_kg, weak.payload_kg, weak.push_m_s) == ((-2, 4), (-1, 2), strong.push_m_s / 2)


def test_a_robot_much_like_the_recipes_own_changes_only_the_gains():
    own, lite3 = (config.flatten(config.as_data(composed("multigait", robot))) for robot in ("a1", "lite3"))
    assert {name for name in own if own[name] != lite3[name]} == {"robot", "controller.kp", "controller.kd"}


def test_every_rule_names_a_setting_or_a_reward():
    from qw_jax.recipes.checks import REWARDS

    stored = [config.flatten(config.as_data(recipe)) for recipe in map(named_recipe, ("home", "multigait"))]
    settings = {scaling.rule_name(name) for values in stored for name in values}
    assert {name for _, names in scaling.SETTING_UNITS for name in names.split()} <= settings
    assert {name for _, names in scaling.REWARD_UNITS for name in names.split()} <= set(REWARDS)


def test_quiet_starts_from_the_version_for_the_robots_size(tmp_path):
    assert (composed("quiet", "aibo"), composed("quiet", "go2")) == (QUIET, QUIET_LARGE)
    dog = composed("quiet", write_dog(tmp_path))
    assert dog.controller.gait.frequency_hz == pytest.approx(1.7 * (0.426 / 0.36) ** 0.5, rel=0.01) and dog.ppo.symmetry
    firm = composed("quiet", write_dog(tmp_path, (' solimp="0.015 1 0.02"', "")))
    assert dog.rewards["low_swing"] < 0 and "low_swing" not in firm.rewards  # soft feet must be drawn out


def test_feet_that_resist_spinning_and_rolling_do_so_in_training(tmp_path):
    rough = write_dog(tmp_path, ('condim="6"', 'condim="6" friction="0.8 0.02 0.01"'))
    ranges = composed("velocity", rough).randomisation
    assert (ranges.spin_friction_m, ranges.roll_friction_m) == ((0, 0.03), (0, 0.015))
    ranges = composed("velocity", write_dog(tmp_path, ('condim="6"', 'condim="3"'))).randomisation
    assert (ranges.spin_friction_m, ranges.roll_friction_m) == ((0, 0), (0, 0))


def test_soft_feet_stay_soft_in_training_only_under_a_gait_clock(tmp_path):
    from qw_jax.recipes.assemble import make_task

    robot = load_robot(file := write_dog(tmp_path))
    quiet, velocity = (make_task(composed(name, file), robot).robot for name in ("quiet", "velocity"))
    assert (quiet.model.geom_solimp[robot.feet[0], 0], velocity.model.geom_solimp[robot.feet[0], 0]) == (0.015, 0.9)


def test_a_lopsided_robot_trains_without_symmetry(tmp_path):
    file = write_dog(tmp_path, ('"LF_hip" pos="0.16', '"LF_hip" pos="0.19'))
    assert not composed("velocity", file).ppo.symmetry


def test_go2_quiet_walks_softly_in_real_steps():
    evaluator = Evaluator(open_policy("go2-quiet"), seed=7)
    walk, _ = evaluator.walk(evaluator.command_for(0.5), runs=1)
    assert walk["speed_m_s"] == pytest.approx(0.5, rel=0.1) and not walk["falls"]
    assert walk["swing_height_m"] > 0.02 and walk["steps_per_s"] > 1.5 and walk["touchdown_m_s"] < 0.25
