"""Plain command tracking, with legged_gym's rewards for the A1 on level ground."""

from qw_jax.control.settings import ControllerSettings
from qw_jax.learn.settings import PPOSettings
from qw_jax.runs.recipe import Recipe
from qw_jax.tasks.settings import Commands, Randomisation, TaskSettings

VELOCITY = Recipe(
    recipe="velocity",
    robot="a1",
    steps=6_000_000,
    controller=ControllerSettings(
        rate_hz=50, kp=(28.0, 28.0), kd=(0.7, 0.7), switches=False, gyro=True, impatience=False, joint_speed_rad_s=12.0
    ),
    task=TaskSettings(episode_s=20.0, speed_tolerance=0.25, yaw_tolerance=0.25, air_time_s=0.15, swing_height_m=0.06),
    commands=Commands(vx=(-1.0, 1.0), vy=(-0.6, 0.6), yaw_rate=(-1.0, 1.0), slowest_m_s=0.4, every_s=5.0),
    randomisation=Randomisation(
        payload_kg=(-1.0, 2.0),
        friction=(0.5, 1.25),
        bumps_m=(0.0, 0.04),
        tile_m=0.4,
        push_m_s=0.5,
        push_every_s=7.0,
        force_n=0.0,
        torque_nm=0.0,
    ),
    rewards={
        "track_speed": 1.0,
        "track_yaw": 0.5,
        "vertical_speed": -2.0,
        "roll_pitch_rate": -0.05,
        "tilt": -2.0,
        "torque": -1e-5,
        "joint_acceleration": -2.5e-7,
        "air_time": 1.0,
        "collisions": -1.0,
        "action_change": -0.01,
    },
    ppo=PPOSettings(initial_std=0.8, entropy=0.01, std_learning_rate=1e-3),
)

RECIPES = {VELOCITY.recipe: (VELOCITY, "Plain command tracking with legged_gym's rewards.")}
