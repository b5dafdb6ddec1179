"""The multi-gait paper's controllers (Wang et al., FITEE 2025): three gaits, their selector, and its baselines."""

from dataclasses import replace

from qw_jax.control.settings import ControllerSettings, EncoderSettings, GaitRange, SelectorSettings
from qw_jax.learn.settings import PPOSettings
from qw_jax.runs.recipe import Recipe, Springs
from qw_jax.tasks.settings import Choices, Commands, Courses, Curriculum, Hardware, Randomisation, TaskSettings


def gait_stage(recipe: Recipe, name: str) -> Recipe:
    """The recipe of one of a selector's gaits."""
    gait = recipe.controller.gaits[name]
    controller = replace(recipe.controller, gaits={name: replace(gait, steps_share=1.0)}, selector=None)
    return replace(recipe, recipe=name, controller=controller, steps=max(1, round(gait.steps_share * recipe.steps)))


GAITS = {
    "walk": GaitRange(
        offsets=(0, 0.25, 0.75, 0.5), swing_share=0.25, frequency_hz=(0.8, 1.6), stride_m=0.55, top_m_s=1
    ),
    "trot": GaitRange(offsets=(0, 0.5, 0.5, 0), swing_share=0.5, frequency_hz=(1.2, 2.4), stride_m=1.08, top_m_s=2.6),
    "gallop": GaitRange(
        offsets=(0, 0.8, 0.4, 0.2), swing_share=0.75, frequency_hz=(2, 3.2), stride_m=1.3, top_m_s=2.75, roughness=0.7
    ),
}
PAPER_REWARDS = {
    "track_speed": 1.5,
    "level": 0.3,
    "height": 0.6,
    "swing_force": 0.4,
    "stance_speed": 0.4,
    "energy": 0.6,
    "smooth_torque": 0.1,
    "joint_speed": 0.1,
}
OUR_REWARDS = {
    "track_yaw": 0.8,
    "hold_speed": 1.2,
    "contact_match": 1.5,
    "easy_ground_mismatch": -2.5,
    "tilt": -4.0,
    "roll_pitch_rate": -0.04,
    "low_swing": -0.6,
    "low_over_obstacles": -1.0,
    "drift": -0.5,
    "shortfall": -2.0,
    "alive": 7.0,
    "collisions": -1.0,
    "splay": -0.5,
    "action_change": -0.005,
}
# From the start, so that the legs never learn to crouch, fling their feet or drag them.
POSTURE = {"height": 0.0, "easy_ground_crouch": -15.0, "high_swing": -0.5, "snagged": -15.0, "scuffing": -6.0}
# Once the robot walks. The paper's `energy` lets joints cancel, so absolute work takes its place.
THRIFT = {
    "energy": 0.0,
    "easy_ground_absolute_cost": -14.5,
    "absolute_cost": -1.0,
    # Or thrift would win over the command and the clock.
    "easy_ground_headway": 6.0,
    "hold_speed": 2.0,
    "speed_error": -7.0,
    "sidestep_error": -17.0,
    "turn_error": -4.5,
    "track_yaw": 1.5,
    "drift": -1.0,
    "easy_ground_mismatch": -6.5,
    "flight_mismatch": -28.0,
    "splay": -1.0,
    "far_splay": -6.0,
    "close_feet": -50.0,
    # Or it would leave no margin for an edge that it cannot see.
    "low_swing": -3.0,
    "low_over_obstacles": -2.0,
    "snagged": -30.0,
    "scuffing": -9.0,
    "tilt": -8.0,
    "alive": 25.0,
}
CHOICE_REWARDS = {
    "track_speed": 1.0,
    "alive": 1.0,
    "hold_speed": 0.02,
    "shortfall": -2.0,
    "fastest_joint": -0.001,
    "drift": -0.3,
}
SELECTOR = SelectorSettings(lifts=(0.2, 0.45, 0.9))
STEPS_SHARES = {"walk": 0.75, "trot": 5.0, "gallop": 1.5}  # the trot crosses the obstacles, which is slow to learn

MULTIGAIT = Recipe(
    recipe="multigait",
    robot="a1",
    protocol="gaits",
    steps=8_000_000,
    controller=ControllerSettings(
        rate_hz=50,
        hidden=(256, 128),
        kp=(20.0, 20.0),
        kd=(0.5, 0.5),
        switches=False,
        gyro=True,
        impatience=False,
        joint_speed_rad_s=10.0,
        gaits={name: replace(gait, steps_share=STEPS_SHARES[name]) for name, gait in GAITS.items()},
        encoder=EncoderSettings(),
        selector=SELECTOR,
        acceleration_m_s2=2.5,
        trim_s=1.5,
    ),
    task=TaskSettings(episode_s=8.0, speed_tolerance=0.25, yaw_tolerance=0.25, swing_height_m=0.04, blind_share=0.5),
    commands=Commands(
        vx=(-0.6, 2.75), vy=(-0.6, 0.6), yaw_rate=(-1.0, 1.0), standing_share=0.07, straight_share=0.55, every_s=4.0
    ),
    randomisation=Randomisation(
        payload_kg=(-2.0, 4.0), friction=(0.3, 1.7), push_m_s=0.2, push_every_s=5.0, force_n=0.0, torque_nm=0.0
    ),
    hardware=Hardware(motor_strength=(0.8, 1.2), gain_factor=(0.9, 1.1), joint_vel_noise=0.5, gyro_noise=0.1),
    courses=Courses(flat_share=0.25, most_falls_per_s=0.12),
    rewards=PAPER_REWARDS | OUR_REWARDS | POSTURE,
    curriculum=Curriculum(rewards=THRIFT, threshold=1.25, ramp_iterations=200, least_following=0.1),
    choices=Choices(
        rewards=CHOICE_REWARDS
        | {"absolute_cost": -9.0, "headway": 6.5, "easy_ground_absolute_cost": -13.0, "easy_ground_headway": 2.0}
        | {"speed_error": -24.0, "sidestep_error": -6.0, "turn_error": -1.5, "alive": 10.0}
        | {"snagged": -60.0, "tilt": -8.0},  # the signs of a fall to come, which are far less noisy than falls
        fall=60.0,
        change=0.05,
        blind=0.3,
        steps_share=3.0,
        optimiser="adam",  # Muon's whitening fits the noise, and the choices then chatter
    ),
    ppo=PPOSettings(discount=0.975, gae_lambda=0.88, initial_std=0.6, entropy=0.005, reward_scale=1.0),
)
FSM = replace(
    MULTIGAIT,
    recipe="fsm",
    controller=replace(MULTIGAIT.controller, selector=replace(SELECTOR, learned=False, frequencies=2)),
)
TABLE = replace(
    MULTIGAIT,
    recipe="table",
    controller=replace(MULTIGAIT.controller, selector=replace(SELECTOR, learned=False, table=True)),
)
SPRINGS = replace(MULTIGAIT, recipe="springs", springs=Springs(stiffness_nm_rad=(0, 0, 6)))

# Fu et al. (2021): no gait is asked for, so whichever is cheapest at each expert's speed emerges.
# Like our gaits, it pays for absolute power only once it walks. Charged from the start, its slower experts stand.
EG = replace(
    MULTIGAIT,
    recipe="eg",
    steps=6_000_000,
    controller=replace(
        MULTIGAIT.controller,
        hidden=(128, 128, 128),
        kp=(28.0, 28.0),
        kd=(0.6, 0.6),
        encoder=EncoderSettings(history=10, hidden=(128, 64)),
        gaits={},
        selector=None,
        expert_speeds_m_s=(0.375, 0.9, 1.5),
    ),
    task=replace(MULTIGAIT.task, clip_reward=False),
    commands=Commands(vx=(0.2, 1.6), vy=(0, 0), yaw_rate=(-0.4, 0.4), standing_share=0, straight_share=0, every_s=4.0),
    courses=Courses(flat_share=0, rough_m=0.06, slope_deg=0, step_m=0, depth_m=0, ball_n_s=0),
    rewards={"speed_error": -20.0, "drift": -1.0, "power": -0.1, "alive_at_speed": 20.0, "alive": 7.0},
    curriculum=Curriculum(
        rewards={"power": 0.0, "absolute_power": -0.08, "turn_error": -3.0},
        threshold=1.3,
        ramp_iterations=250,
        least_following=0,
    ),
    ppo=PPOSettings(
        discount=0.995, first_discount=0.97, initial_std=0.8, entropy=0.003, reward_scale=0.1, imitation=3.0
    ),
)

RECIPES = {
    recipe.recipe: (recipe, about)
    for recipe, about in [
        (MULTIGAIT, "The multi-gait paper's controller: walk, trot and gallop under a learned selector."),
        *((gait_stage(MULTIGAIT, name), f"Its {name} alone, at a frequency that you choose.") for name in GAITS),
        (FSM, "Its baseline: the same gaits, switched at speed thresholds."),
        (TABLE, "Our baseline: the same gaits, picked from a table of what each earned."),
        (EG, "Its baseline with emergent gaits: three experts trained on energy, and their student."),
        (SPRINGS, "multigait, with a spring beside each knee's motor."),
    ]
}
