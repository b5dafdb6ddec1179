"""The settings of a task: what the robot is told, what it meets and what it is paid for."""

from typing import Annotated, Literal

from pydantic import Field

from qw_jax.robots.signals import SENSOR_NOISE
from qw_jax.settings import (
    Count,
    LatencyMs,
    NonNegative,
    NonNegativeSpan,
    Positive,
    PositiveSpan,
    Share,
    Span,
    settings,
)


@settings
class Commands:
    vx: Span = (-0.17, 0.19)
    """Forward speed, m/s."""
    vy: Span = (-0.13, 0.13)
    """Speed to the left, m/s."""
    yaw_rate: Span = (-0.7, 0.7)
    """Turning to the left, rad/s."""
    standing_share: Share = 0.1
    """The share of commands that ask to stand still."""
    straight_share: Share = 0.45
    """The share of commands that are along one axis only."""
    slowest_m_s: Positive = 0.1
    """A command to move is stretched until it reaches this speed, or the next turning rate."""
    slowest_rad_s: Positive = 0.3
    """Below these, standing still would pay as well as walking."""
    every_s: Positive = 3.3
    """Time between commands."""
    only_m_s: NonNegative = 0.0
    """If above 0, the forward speed of every command to move."""

    @property
    def limits(self) -> list[tuple[float, float]]:
        """Training also stands still and moves along single axes, so zero is always within them."""
        return [(min(low, 0), max(high, 0)) for low, high in (self.vx, self.vy, self.yaw_rate)]


@settings
class Randomisation:
    """Domain randomization."""

    payload_kg: Span = (-0.4, 0.4)
    """Mass added to the trunk."""
    friction: PositiveSpan = (0.4, 0.7)
    """Between foot and ground."""
    spin_friction_m: NonNegativeSpan = (0.0, 0.0)
    """The torque that resists a foot's spinning on the ground, for each newton of load: MuJoCo's torsional friction."""
    roll_friction_m: NonNegativeSpan = (0.0, 0.0)
    """Likewise for its rolling."""
    bumps_m: NonNegativeSpan = (0.002, 0.01)
    """Height of the tallest floor tile over the lowest."""
    tile_m: Positive = 0.09
    """Width of a floor tile."""
    slope_deg: Annotated[float, Field(ge=0, le=45)] = 0.0
    """The steepest ground."""
    push_m_s: NonNegative = 0.2
    """The largest sudden change of the trunk's velocity, along x and along y."""
    push_every_s: Positive = 4.0
    """Time between pushes."""
    force_n: NonNegative = 0.4
    """The largest steady force on the trunk."""
    torque_nm: NonNegative = 0.1
    """The largest steady torque on the trunk."""
    calm_share: Share = 0.4
    """The share of episodes with no steady force, torque, sensor noise or offset, so that no policy relies on them."""


@settings
class Hardware:
    latency_ms: tuple[LatencyMs, LatencyMs] = (0.0, 30.0)
    """Age of the sensor readings."""
    chatter: Share = 0.02
    """The chance that a paw switch reads wrong, at each reading."""
    motor_strength: PositiveSpan = (0.8, 1.1)
    """Multiplies every motor's torque."""
    gain_factor: PositiveSpan = (1.0, 1.0)
    """Multiplies every kp and kd."""
    encoder_offset_rad: NonNegative = 0.01
    """The largest error in a joint's zero. It lasts for an episode, and misleads the motor's servo as well."""
    joint_pos_noise: NonNegative = SENSOR_NOISE["joint_pos"]
    """Half the width of uniform noise on the joint angles, rad."""
    joint_vel_noise: NonNegative = SENSOR_NOISE["joint_vel"]
    """Likewise on the joint speeds, rad/s."""
    gravity_noise: NonNegative = SENSOR_NOISE["gravity"]
    """Likewise on the direction of gravity."""
    gyro_noise: NonNegative = SENSOR_NOISE["gyro"]
    """Likewise on the gyroscope, rad/s."""


@settings
class Curriculum:
    rewards: dict[str, float] = Field(default_factory=dict)
    """Weights that replace those of `rewards` in the second phase."""
    threshold: NonNegative = 1.5
    """The second phase starts when the two tracking rewards, each at most 1, add up to this."""
    ramp_iterations: Count = 1
    """Iterations over which the weights move to their new values."""
    least_following: Share = 0.3
    """They move on only while the robot makes this share of every kind of command, and otherwise back; 0 is no gate."""


@settings
class Courses:
    """Each episode has one kind of ground, at most this hard. They replace `randomisation`'s tiles and slope."""

    flat_share: Share = 0.35
    """The share of episodes on level ground, with no projectiles."""
    rough_m: NonNegative = 0.14
    """Fractal ground, from peak to peak."""
    slope_deg: Annotated[float, Field(ge=0, le=45)] = 20.0
    """Ramps up and down."""
    step_m: NonNegative = 0.085
    """Height of the platforms."""
    depth_m: NonNegative = 0.125
    """Depth of the gaps."""
    gap_m: PositiveSpan = (0.06, 0.11)
    """Their width."""
    tile_m: PositiveSpan = (0.35, 0.9)
    """Width of a platform, and the distance from gap to gap."""
    ball_n_s: NonNegative = 13.0
    """The momentum that a projectile gives the trunk, N s."""
    least_tracking: NonNegative = 1.2
    """Ground and commands get harder while the two tracking rewards add up to this,"""
    most_falls_per_s: Positive = 0.06
    """and each robot falls less often than this."""
    ramp_iterations: Count = 150
    """Such iterations, from level ground to the hardest."""


@settings
class House:
    """Sills, steps and stairs, at most this tall, and shoves. The other episodes have the recipe's usual ground."""

    obstacle_share: Share = 0.33
    """The share of episodes that start before a sill, a step or stairs."""
    sill_m: NonNegative = 0.07
    """Height of a sill."""
    step_m: NonNegative = 0.18
    """Height of a step or a stair."""
    tread_m: PositiveSpan = (0.26, 0.36)
    """Depth of a stair."""
    crossing_m_s: PositiveSpan = (0.35, 0.8)
    """The speed at which the robot is steered over them."""
    shove_m_s: NonNegativeSpan = (0.9, 2.0)
    """A sudden change of the trunk's velocity."""
    shove_every_s: Positive = 7.0
    """Mean time between shoves."""
    least_tracking: NonNegative = 0.9
    """The obstacles grow while the two tracking rewards add up to this,"""
    most_falls_per_s: Positive = 0.08
    """and each robot falls less often than this."""
    ramp_iterations: Count = 400
    """Such iterations, from a level floor to the tallest."""


@settings
class Sturdy:
    """How the task differs with the dial at 0 from the task at 1. Factors change geometrically in between."""

    rewards: dict[str, Positive] = Field(default_factory=dict)
    """Factors on the rewards' weights, with the dial at 0."""
    swing_height: Positive = 1.0
    """Likewise on task.swing_height_m."""
    ground: Positive = 1.0
    """Likewise on the ground's bumps, slopes and edges."""
    noise: Positive = 1.0
    """Likewise on the noise with which the learner explores."""


@settings
class Choices:
    """How a selector is trained."""

    rewards: dict[str, float] = Field(default_factory=dict)
    """Weights of the selector's rewards, per second."""
    fall: NonNegative = 5.0
    """What a fall costs the selector."""
    change: NonNegative = 0.01
    """What a change of the clock's pattern costs it, for each unit of its size."""
    blind: Share = 1.0
    """It goes without a map in this times `task.blind_share` of its episodes. Those teach it nothing of the lift."""
    steps_share: Positive = 0.5
    """The selector's stage takes this times `steps`."""
    optimiser: Literal["adam", "muon"] = "muon"
    """That stage's, in place of `ppo.optimiser`."""
    survey_s: Positive = 3.0
    """How long each choice is measured at each speed, before that stage."""
    survey_crossings: Count = 10
    """How many times it is also measured on the hardest courses."""
    train_gaits: bool = True
    """Otherwise, take the gaits' policies from --init-from as they are."""


@settings
class Tolerances:
    """Each of these rewards pays exp(-error / tolerance)."""

    level: Positive = 0.03
    """Of the squared tilt, rad²."""
    height: Positive = 0.003
    """Of the trunk's squared miss of its standing height, m²."""
    swing_force: Positive = 2000.0
    """Of the squared force on swinging feet, N²."""
    stance_speed: Positive = 1.0
    """Of the squared speed of standing feet, m²/s²."""
    energy: Positive = 0.7
    """Of the cost of transport."""
    smooth_torque: Positive = 200.0
    """Of the squared change of torque, N² m²."""
    joint_speed: Positive = 300.0
    """Of the squared joint speeds, rad²/s²."""
    hold_speed: Positive = 0.12
    """Of the miss of the forward speed, m/s."""


@settings
class TaskSettings:
    substeps: Count = 4
    """Physics steps for each step of the policy: the decimation."""
    episode_s: Positive = 10.0
    """Length of an episode."""
    speed_tolerance: Positive = 0.06
    """`track_speed` pays exp(-error² / this)."""
    speed_lead: Positive = 1.0
    """`track_speed` aims at this times the command, to make up for the lag that penalties on motion cause."""
    yaw_tolerance: Positive = 0.06
    """`track_yaw` pays exp(-error² / this)."""
    air_time_s: NonNegative = 0.2
    """`air_time` pays for swings longer than this, and charges for shorter ones."""
    swing_height_m: Positive = 0.008
    """A usual swing's height, and the top of the arc that `swing_arc` asks for."""
    clip_reward: bool = True
    """A step's total reward is never below zero, so that falling never pays."""
    blind_share: Share = 0.15
    """The share of episodes in which a gait goes without its height map."""
    terminations: tuple[str, ...] = ("tilted", "sunk")
    """What ends an episode as a fall: tilted, sunk, chin_down, or terms that your own code registers."""
    tolerances: Tolerances = Tolerances()
