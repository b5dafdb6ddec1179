"""The controllers of "Learning Quiet Walking for a Small Home Robot" (Watanabe et al., ICRA 2025), and one of ours."""

from dataclasses import replace

from qw_jax.control.settings import ControllerSettings, Gait
from qw_jax.learn.settings import PPOSettings
from qw_jax.recipes.recipe import Recipe
from qw_jax.tasks.settings import Curriculum, Randomisation, TaskSettings

WALKING = {
    "track_speed": 1.0,
    "track_yaw": 1.0,
    "torque": -0.015,
    "vertical_speed": -3.0,
    "tilt": -5.0,
    "roll_pitch_rate": -0.05,
    "foot_slip": -0.15,
    "collisions": -10.0,
    "air_time": 2.0,
    "target_change": -0.02,
    "gain_change": -0.005,
}
MILD = {"contact_speed": -5.0, "joint_acceleration": -2e-7, "trunk_acceleration": -5e-5}
STRICT = {"contact_speed": -25.0, "joint_acceleration": -4e-7, "trunk_acceleration": -1e-4}
FIXED_GAINS = ControllerSettings(kp=(5.0, 5.0), kd=(0.04, 0.04))

QUIET = Recipe(
    recipe="quiet",
    robot="aibo",
    steps=20_000_000,
    rewards=WALKING | MILD,
    curriculum=Curriculum(rewards=STRICT),
    ppo=PPOSettings(symmetry=True, anneal_share=0.3, reward_scale=5),
)

BASELINE = replace(
    QUIET,
    recipe="baseline",
    controller=FIXED_GAINS,
    rewards={name: weight for name, weight in WALKING.items() if name != "gain_change"},
    curriculum=None,
)

WHISPER = replace(
    QUIET,
    recipe="whisper",
    controller=ControllerSettings(gyro=True, gait=Gait(frequency_hz=1.3)),
    task=TaskSettings(clip_reward=False),
    randomisation=Randomisation(slope_deg=10),
)

RECIPES = {
    QUIET.recipe: (QUIET, "The quiet-walking paper's proposed controller."),
    BASELINE.recipe: (BASELINE, "Its RL baseline: fixed gains, no noise terms, no curriculum."),
    WHISPER.recipe: (WHISPER, "Ours: quieter than the paper's, and sure-footed on ramps."),
}
