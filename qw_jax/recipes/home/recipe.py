"""Both papers joined for a Go2 in a house: quiet on the floor, and sturdy on stairs, from its joints and IMU alone."""

from qw_jax.control.settings import AlarmSettings, ControllerSettings, DialSettings, EncoderSettings, Gait
from qw_jax.learn.settings import PPOSettings
from qw_jax.runs.recipe import Recipe
from qw_jax.tasks.settings import Commands, Curriculum, Hardware, House, Randomisation, Sturdy, TaskSettings

NOISE = {"landing_speed": -250.0, "sinking_speed": -1.5}

HOME = Recipe(
    recipe="home",
    robot="go2",
    steps=40_000_000,
    protocol="field",
    controller=ControllerSettings(
        rate_hz=50,
        hidden=(256, 128),
        action_scale_rad=0.35,
        kp=(20.0, 46.0),
        kd=(0.6, 1.1),
        switches=False,
        gyro=True,
        impatience=False,
        gait=Gait(frequency_hz=1.5, swing_share=0.47),
        longest_stride_m=0.65,
        joint_speed_rad_s=10.0,
        encoder=EncoderSettings(history=10, hidden=(128, 64), latent=8),
        dial=DialSettings(),
        alarm=AlarmSettings(),
        acceleration_m_s2=2.5,
        trim_s=1.0,
        observations=("turn_lag",),
    ),
    task=TaskSettings(
        speed_tolerance=0.1,
        yaw_tolerance=0.15,
        swing_height_m=0.03,
        clip_reward=False,
        terminations=("tilted", "sunk", "chin_down"),
    ),
    commands=Commands(
        vx=(-0.8, 1.7), vy=(-0.75, 0.75), yaw_rate=(-1.0, 1.0), standing_share=0.07, slowest_m_s=0.2, every_s=4.0
    ),
    randomisation=Randomisation(
        payload_kg=(-1.0, 3.0),
        friction=(0.5, 1.5),
        spin_friction_m=(0.0, 0.03),
        roll_friction_m=(0.0, 0.015),
        bumps_m=(0.0, 0.002),
        tile_m=0.4,
        slope_deg=1.5,
        push_m_s=0.1,
        push_every_s=6.0,
        force_n=2.0,
        torque_nm=0.5,
        calm_share=0.25,
    ),
    hardware=Hardware(latency_ms=(0.0, 35.0), motor_strength=(0.85, 1.1)),
    house=House(),
    rewards={
        "alive": 11.0,
        "track_speed": 3.0,
        "track_yaw": 1.5,
        "command_miss": -4.0,
        "swing_arc": -0.7,
        "low_step": -6.0,
        "low_chin": -8.0,
        "low_swing": -0.1,
        "contact_match": 1.0,
        "stand_still": -0.3,
        "crouch": -25.0,
        "pose": -0.1,
        "splay": -0.5,
        "tilt": -5.0,
        "vertical_speed": -1.0,
        "roll_pitch_rate": -0.05,
        "torque": -1e-4,
        "foot_slip": -0.1,
        "collisions": -2.0,
        "target_change": -0.05,
        "gain_change": -0.02,
        "joint_acceleration": -2e-7,
        "landing_speed": -3.0,
    },
    curriculum=Curriculum(
        rewards=NOISE | {"loudness": -2.0, "low_step": -25.0, "command_miss": -7.0, "alive": 13.0},
        threshold=1.0,
        ramp_iterations=500,
        least_following=0.5,
    ),
    sturdy=Sturdy(
        rewards=dict.fromkeys(NOISE, 0.01)
        | {
            "swing_arc": 0.04,
            "low_step": 0.12,
            "command_miss": 0.6,
            "low_swing": 25.0,
            "tilt": 0.2,
            "vertical_speed": 0.3,
            "stand_still": 0.3,
        }
        | {"joint_acceleration": 0.3, "target_change": 0.4, "pose": 0.3},
        swing_height=5.3,
        noise=2.2,
    ),
    ppo=PPOSettings(
        discount=0.98, initial_std=0.4, entropy=0.003, std_learning_rate=2.2e-3, reward_scale=1.0, encoder_updates=8
    ),
)
RECIPES = {HOME.recipe: (HOME, "Ours: a Go2 that is quiet on a floor, and turns sturdy for stairs and shoves.")}
