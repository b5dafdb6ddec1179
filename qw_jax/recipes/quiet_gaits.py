"""The two papers joined: gaits with variable impedance and the dial, under a selector that weighs noise and energy."""

from dataclasses import replace

from qw_jax.control.settings import DialSettings, EncoderSettings, SelectorSettings
from qw_jax.recipes.multigait import GAITS, MULTIGAIT
from qw_jax.tasks.settings import Choices, Courses, Curriculum, Sturdy

NOISE = {"touchdown_speed": -25.0, "approach_speed": -8.0, "sinking_speed": -6.0, "motor_noise": -0.004}

MULTIGAIT_DIAL = replace(
    MULTIGAIT,
    recipe="multigait-dial",
    protocol="quiet",
    steps=7_000_000,
    controller=replace(
        MULTIGAIT.controller,
        kp=(16.0, 40.0),
        kd=(0.5, 0.9),
        gaits={"walk": GAITS["walk"], "trot": replace(GAITS["trot"], stride_m=0.7, top_m_s=1.25)},
        encoder=EncoderSettings(history=10, hidden=(128, 64)),
        selector=SelectorSettings(frequencies=3, speeds=10),
        dial=DialSettings(),
    ),
    task=replace(MULTIGAIT.task, speed_tolerance=0.1, swing_height_m=0.032, clip_reward=False),
    commands=replace(MULTIGAIT.commands, vx=(-0.5, 1.25), vy=(-0.3, 0.3), yaw_rate=(-0.8, 0.8)),
    randomisation=replace(MULTIGAIT.randomisation, payload_kg=(-1.0, 2.0), friction=(0.5, 1.5), calm_share=0.6),
    hardware=replace(MULTIGAIT.hardware, latency_ms=(0, 10), motor_strength=(0.9, 1.1)),
    courses=Courses(flat_share=0.55, rough_m=0.03, slope_deg=7, step_m=0.012, depth_m=0, ball_n_s=3, least_tracking=1),
    rewards={name: weight for name, weight in MULTIGAIT.rewards.items() if not name.startswith("low_")}
    | {"track_speed": 2.5, "swing_arc": -1.2, "gain_change": -0.01}
    | {name: weight / 20 for name, weight in NOISE.items()},
    curriculum=Curriculum(rewards=NOISE, threshold=1.1, ramp_iterations=200),
    sturdy=Sturdy(rewards=dict.fromkeys(NOISE, 0.01), swing_height=2.4, ground=3.0),
    choices=Choices(
        rewards=MULTIGAIT.choices.rewards | {"touchdown_speed": -10.0, "motor_noise": -0.002}, steps_share=0.3
    ),
    ppo=replace(MULTIGAIT.ppo, discount=0.98, std_learning_rate=2.2e-3),
)

RECIPES = {
    MULTIGAIT_DIAL.recipe: (MULTIGAIT_DIAL, "Ours: walk and trot on the A1, with variable impedance and the dial.")
}
