"""The controllers of "Learning Quiet Walking for a Small Home Robot" (Watanabe et al., ICRA 2025), and one of ours."""

from dataclasses import replace

from qw_jax.control.settings import ControllerSettings, Gait
from qw_jax.learn.settings import PPOSettings
from qw_jax.runs.recipe import Recipe
from qw_jax.tasks.settings import Commands, Curriculum, Randomisation, TaskSettings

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
MILD = {"touchdown_speed": -5.0, "joint_acceleration": -2e-7, "trunk_acceleration": -5e-5}
STRICT = {"touchdown_speed": -25.0, "joint_acceleration": -4e-7, "trunk_acceleration": -1e-4}
# Ours. The paper's rewards pay nearly as well for standing, and some seeds settle for that. The second phase drops it.
NUDGE, NO_NUDGE = {"command_miss": -0.6}, {"command_miss": 0.0}
FIXED_GAINS = ControllerSettings(kp=(5.0, 5.0), kd=(0.04, 0.04))  # the middle of the proposed policy's range

QUIET = Recipe(
    recipe="quiet",
    robot="aibo",
    steps=16_000_000,
    task=TaskSettings(speed_lead=1.18),
    commands=Commands(yaw_rate=(-0.5, 0.5)),
    rewards=WALKING | MILD | NUDGE,
    curriculum=Curriculum(rewards=STRICT | NO_NUDGE),
    ppo=PPOSettings(kl=0.012),
)
# Tuned for tracking and the ramp alone, by benchmarks/tune_baseline.py.
BASELINE = replace(
    QUIET,
    recipe="baseline",
    controller=replace(FIXED_GAINS, kp=(7.0, 7.0)),
    task=TaskSettings(speed_tolerance=0.015),
    rewards=WALKING | {"air_time": 5.0, "torque": -0.005},
    curriculum=Curriculum(),
)
FIXED_PD = replace(QUIET, recipe="fixed-pd", controller=FIXED_GAINS)
MILD_ONLY = replace(QUIET, recipe="mild", curriculum=Curriculum(rewards=NO_NUDGE))
# The paper says that two ablations never walk. Our standstill timer, speed lead, nudge and gate on following work
# against standing, so these and their control go without them. All three have a shorter horizon, which learns faster.
UNAIDED = replace(
    QUIET,
    recipe="unaided",
    controller=ControllerSettings(impatience=False),
    task=TaskSettings(),
    rewards=WALKING | MILD,
    curriculum=Curriculum(rewards=STRICT, least_following=0),
    ppo=replace(QUIET.ppo, discount=0.985, gae_lambda=0.88),
)
STRICT_ONLY = replace(UNAIDED, recipe="strict", rewards=WALKING | STRICT, curriculum=Curriculum())
NO_SWITCHES = replace(UNAIDED, recipe="no-switches", controller=replace(UNAIDED.controller, switches=False))
WIDE_FRICTION = replace(QUIET, recipe="wide-friction", randomisation=Randomisation(friction=(0.2, 0.9)))
HIGH_BUMPS = replace(QUIET, recipe="high-bumps", randomisation=Randomisation(bumps_m=(0.002, 0.03)))

# A clock keeps it stepping, so that the penalties can be far stricter than the paper's without making it stand.
WHISPER = replace(
    QUIET,
    recipe="whisper",
    steps=24_000_000,
    controller=ControllerSettings(gyro=True, impatience=False, gait=Gait(frequency_hz=1.6, swing_share=0.45)),
    task=TaskSettings(
        speed_tolerance=0.01, speed_lead=1.15, yaw_tolerance=0.2, swing_height_m=0.0062, clip_reward=False
    ),
    commands=Commands(vx=(-0.12, 0.15), vy=(-0.1, 0.1), yaw_rate=(-0.5, 0.5), slowest_m_s=0.04, slowest_rad_s=0.15),
    randomisation=Randomisation(
        bumps_m=(0.0, 0.002), tile_m=0.15, calm_share=0.6, slope_deg=7.5, push_m_s=0.1, force_n=0.2, torque_nm=0.03
    ),
    rewards={name: weight for name, weight in (WALKING | MILD).items() if name != "air_time"}
    | {"alive": 2.0, "track_speed": 3.0, "tilt": -2.0, "pose": -0.1, "gain_change": -0.02, "stand_still": -0.1}
    | {"swing_arc": -0.7, "touchdown_speed": -10.0, "sinking_speed": -5.0},
    curriculum=Curriculum(
        rewards=STRICT | {"touchdown_speed": -400.0, "approach_speed": -80.0, "sinking_speed": -70.0},
        threshold=1.4,
        ramp_iterations=250,
    ),
    ppo=PPOSettings(discount=0.98, std_learning_rate=2.2e-3),
)

# For its size, a dog of 15 kg at 0.5 m/s walks three times as fast as the aibo does, so it has its own values.
# It reads no foot switches: most such dogs have none that can be trusted, and its clock tells it when a foot is due.
QUIET_LARGE = Recipe(
    recipe="quiet",
    robot="go2",
    steps=14_000_000,
    controller=ControllerSettings(
        rate_hz=50,
        kp=(20.0, 46.0),
        kd=(0.6, 1.0),
        switches=False,
        gyro=True,
        impatience=False,
        gait=Gait(frequency_hz=1.7, swing_share=0.45),
        joint_speed_rad_s=10.0,
    ),
    task=TaskSettings(speed_tolerance=0.09, yaw_tolerance=0.1, swing_height_m=0.045, clip_reward=False),
    commands=Commands(vx=(-0.6, 0.8), vy=(-0.5, 0.5), yaw_rate=(-0.8, 0.8), slowest_m_s=0.2, every_s=4.0),
    randomisation=Randomisation(
        payload_kg=(-1.0, 2.0),
        friction=(0.5, 1.25),
        spin_friction_m=(0.0, 0.03),
        roll_friction_m=(0.0, 0.015),
        bumps_m=(0.0, 0.01),
        tile_m=0.4,
        slope_deg=7.5,
        push_m_s=0.3,
        push_every_s=6.0,
        force_n=2.0,
        torque_nm=0.5,
        calm_share=0.6,
    ),
    rewards={
        "alive": 5.0,
        "track_speed": 3.0,
        "track_yaw": 1.5,
        "command_miss": -3.0,  # the tracking rewards are flat at a standstill, and this is not
        "swing_arc": -0.8,
        "stand_still": -0.3,
        "pose": -0.2,
        "tilt": -5.0,
        "vertical_speed": -1.0,
        "roll_pitch_rate": -0.05,
        "torque": -1e-4,
        "foot_slip": -0.1,
        "collisions": -3.0,
        "target_change": -0.05,
        "gain_change": -0.02,
        "touchdown_speed": -0.5,
        "joint_acceleration": -2e-7,
        "trunk_acceleration": -5e-5,
    },
    curriculum=Curriculum(
        rewards={
            "command_miss": -1.5,
            "touchdown_speed": -35.0,
            "approach_speed": -6.0,
            "sinking_speed": -2.5,
            "joint_acceleration": -4e-7,
            "trunk_acceleration": -1e-4,
        },
        threshold=1.3,
        ramp_iterations=250,
        least_following=0.7,
    ),
    ppo=PPOSettings(discount=0.97, std_learning_rate=2.2e-3),
)

RECIPES = {
    recipe.recipe: (recipe, about)
    for recipe, about in [
        (QUIET, "The quiet-walking paper's proposed controller."),
        (BASELINE, "Its RL baseline, tuned for walking alone: fixed gains, no noise terms, no curriculum."),
        (FIXED_PD, "quiet with fixed gains."),
        (MILD_ONLY, "quiet with only the first phase's penalties."),
        (UNAIDED, "quiet without our aids against standing still."),
        (STRICT_ONLY, "unaided, with the second phase's penalties from the start."),
        (NO_SWITCHES, "unaided, without paw switches."),
        (WIDE_FRICTION, "quiet with friction from 0.2 to 0.9."),
        (HIGH_BUMPS, "quiet with bumps up to 3 cm."),
        (WHISPER, "Ours: quieter than the paper's, and sure-footed on ramps."),
    ]
}
