"""Both papers joined for a Go2 in a house: quiet on the floor, and sturdy on stairs, from its joints and IMU alone."""

from qw_jax.control.settings import AlarmSettings, ControllerSettings, DialSettings, EncoderSettings, Gait
from qw_jax.learn.settings import PPOSettings
from qw_jax.runs.recipe import Recipe
from qw_jax.tasks.settings import Commands, Curriculum, Hardware, House, Randomisation, Sturdy, TaskSettings

NOISE = {"landing_speed": -280.0, "sinking_speed": -1.5}
# These grow with the noise terms, or dragging a foot, lagging, a false alarm or a fall would be a way out of them.
NO_WAY_OUT = {
    "loudness": -1.5,
    "low_step": -36.0,
    "foot_slip": -1.0,
    "swing_arc": -2.5,
    "command_miss": -8.0,
    "alive": 15.0,
}

# Factors with the dial at 0. The quiet arc sinks slowly, and a sturdy foot keeps high for as long as it can.
HIGH_STEPPING = {"swing_arc": 0.02, "low_step": 0.08, "foot_slip": 0.1, "command_miss": 0.6, "low_swing": 30.0}
FREE_TO_MOVE = {
    "tilt": 0.04,
    "vertical_speed": 0.3,
    "stand_still": 0.3,
    "joint_acceleration": 0.3,
    "target_change": 0.4,
    "pose": 0.3,
}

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
        gait=Gait(frequency_hz=1.4, swing_share=0.48),
        longest_stride_m=0.62,
        joint_speed_rad_s=10.0,
        encoder=EncoderSettings(history=10, hidden=(128, 64), latent=8),
        dial=DialSettings(),
        alarm=AlarmSettings(),
        acceleration_m_s2=2.5,
        trim_s=0.7,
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
        vx=(-0.8, 1.7),
        vy=(-0.75, 0.75),
        yaw_rate=(-1.0, 1.0),
        standing_share=0.07,
        straight_share=0.65,
        slowest_m_s=0.2,
        every_s=4.0,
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
        "swing_arc": -1.5,
        "low_step": -6.0,
        "low_chin": -8.0,
        "low_swing": -0.1,
        "contact_match": 1.0,
        "stand_still": -0.3,
        "posture": -25.0,
        "pose": -0.1,
        "splay": -1.0,
        "tilt": -25.0,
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
    curriculum=Curriculum(rewards=NOISE | NO_WAY_OUT, threshold=1.0, ramp_iterations=1000, least_following=0.5),
    sturdy=Sturdy(rewards=dict.fromkeys(NOISE, 0.01) | HIGH_STEPPING | FREE_TO_MOVE, swing_height=5.4, noise=2.5),
    ppo=PPOSettings(
        discount=0.98,
        gae_lambda=0.9,
        initial_std=0.4,
        entropy=0.0025,
        std_learning_rate=2.2e-3,
        reward_scale=1.0,
        encoder_updates=8,
    ),
)
RECIPES = {HOME.recipe: (HOME, "Ours: a Go2 that is quiet on a floor, and turns sturdy for stairs and shoves.")}
