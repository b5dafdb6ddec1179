"""The two papers joined: gaits with variable impedance and the dial, under a selector that weighs noise and energy."""

from dataclasses import replace

from qw_jax.control.settings import DialSettings, EncoderSettings, SelectorSettings
from qw_jax.recipes.multigait.recipes import CHOICE_REWARDS, GAITS, MULTIGAIT, OUR_REWARDS, PAPER_REWARDS
from qw_jax.tasks.settings import Choices, Courses, Curriculum, Sturdy

NOISE = {"touchdown_speed": -65.0, "approach_speed": -18.0, "sinking_speed": -10.0, "motor_noise": -0.004}
# Standing is silent, so each kind of command must pay for its steps.
OBEDIENCE = {"track_speed": 4.5, "hold_speed": 2.5, "speed_error": -5.0, "track_yaw": 3.0, "drift": -3.0}
# The quiet arc sinks slowly. A sturdy foot keeps high for as long as it can, as those of `multigait` do.
HIGH_STEPPING = {"swing_arc": 0.1, "low_swing": 100.0, "action_change": 0.3}

MULTIGAIT_DIAL = replace(
    MULTIGAIT,
    recipe="multigait-dial",
    protocol="quiet",
    steps=10_000_000,
    controller=replace(
        MULTIGAIT.controller,
        kp=(16.0, 40.0),
        kd=(0.5, 0.9),
        switches=True,
        gaits={
            "walk": GAITS["walk"],
            "trot": replace(GAITS["trot"], frequency_hz=(1.4, 2.0), stride_m=0.6, top_m_s=1),
        },
        encoder=EncoderSettings(history=10, hidden=(128, 64)),
        selector=SelectorSettings(table=True, frequencies=3, speeds=8),
        dial=DialSettings(),
        trim_s=0.0,
    ),
    task=replace(MULTIGAIT.task, speed_tolerance=0.1, swing_height_m=0.021, clip_reward=False, blind_share=0.15),
    commands=replace(MULTIGAIT.commands, vx=(-0.5, 1.0), vy=(-0.3, 0.3), yaw_rate=(-0.8, 0.8)),
    randomisation=replace(
        MULTIGAIT.randomisation, payload_kg=(-1.0, 2.0), friction=(0.5, 1.5), push_m_s=0.1, calm_share=0.6
    ),
    hardware=replace(MULTIGAIT.hardware, motor_strength=(0.8, 1.1)),
    courses=Courses(
        flat_share=0.55, rough_m=0.012, slope_deg=3.5, step_m=0.005, depth_m=0, ball_n_s=1, least_tracking=1
    ),
    rewards={name: weight for name, weight in (PAPER_REWARDS | OUR_REWARDS).items() if name != "low_over_obstacles"}
    | OBEDIENCE
    | {"swing_arc": -1.2, "low_swing": -0.02, "gain_change": -0.01}
    | {name: weight / 45 for name, weight in NOISE.items()},
    curriculum=Curriculum(rewards=NOISE, threshold=1.1, ramp_iterations=200),
    sturdy=Sturdy(rewards=dict.fromkeys(NOISE, 0.001) | HIGH_STEPPING, swing_height=3.8, ground=6.0),
    choices=Choices(
        rewards=CHOICE_REWARDS | {"transport_cost": -0.2, "easy_ground_cost": -2.5} | NOISE, steps_share=0.3
    ),
    ppo=replace(
        MULTIGAIT.ppo, discount=0.98, first_discount=0.97, gae_lambda=0.95, entropy=0.003, std_learning_rate=2.2e-3
    ),
)

RECIPES = {
    MULTIGAIT_DIAL.recipe: (MULTIGAIT_DIAL, "Ours: walk and trot on the A1, with variable impedance and the dial.")
}
