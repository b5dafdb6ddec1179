"""The settings of a controller. They are stored in its ONNX file."""

from typing import Annotated

from pydantic import Field

from qw_jax.settings import Count, NonNegative, NonNegativeSpan, Positive, PositiveSpan, Share, Whole, settings

SwingShare = Annotated[float, Field(gt=0, lt=1)]
Widths = Annotated[tuple[Count, ...], Field(min_length=1)]


@settings
class Gait:
    """A gait at one frequency. Legs are front right, front left, rear right, rear left."""

    frequency_hz: Positive
    """Strides a second."""
    offsets: tuple[Share, Share, Share, Share] = (0.0, 0.5, 0.5, 0.0)
    """Each leg's lead in strides: front right, front left, rear right, rear left."""
    swing_share: SwingShare = 0.5
    """The share of a stride that a foot spends in the air: 1 minus the duty factor."""

    @property
    def range(self) -> "GaitRange":
        """The same as a range of one frequency, which is the type that clocks take."""
        return GaitRange(offsets=self.offsets, swing_share=self.swing_share, frequency_hz=(self.frequency_hz,) * 2)


@settings
class GaitRange:
    """A gait over a range of frequencies. Legs are front right, front left, rear right, rear left."""

    offsets: tuple[Share, Share, Share, Share]
    """Each leg's lead, in strides."""
    swing_share: SwingShare | tuple[SwingShare, SwingShare, SwingShare, SwingShare] = 0.5
    """The share of its period that a foot spends in the air, 1 minus the duty factor: one number, or one a leg."""
    periods: tuple[Positive, Positive, Positive, Positive] = (1.0, 1.0, 1.0, 1.0)
    """Each leg's period, in strides."""
    frequency_hz: PositiveSpan = (1.2, 2.4)
    """Strides a second."""
    stride_m: Positive = 0.8
    """The longest stride. Commands stop at this times the frequency."""
    top_m_s: Positive = 2.0
    """They also stop here."""
    roughness: Share = 1.0
    """How far up the terrain curriculum this gait goes."""
    steps_share: Positive = 1.0
    """Under a selector, this gait trains for this times `steps`."""

    @property
    def flies(self) -> bool:
        """Its feet mostly swing."""
        return (sum(self.swing_share) / 4 if isinstance(self.swing_share, tuple) else self.swing_share) > 0.5


@settings
class EncoderSettings:
    history: Count = 25
    """Steps of readings and actions that the encoder sees."""
    hidden: Widths = (512, 128)
    """Widths of its hidden layers."""
    latent: Count = 16
    """Size of its latent."""


@settings
class SelectorSettings:
    learned: bool = True
    """A network picks the gait. With neither this nor `table`, speed thresholds do, set where the costs cross."""
    table: bool = False
    """The survey's table of rewards picks the gait; if `learned` too, the network adjusts its picks."""
    rate_hz: Positive = 5.0
    """How often it picks."""
    hidden: Widths = (256, 256, 64)
    """Widths of its hidden layers."""
    frequencies: Annotated[Count, Field(ge=2, le=20)] = 5
    """Evenly spaced frequencies of each gait that it picks from, 2 to 20."""
    lifts: Annotated[tuple[Share, ...], Field(min_length=1, max_length=10)] = (1.0,)
    """Shares of the map's relief that it may tell the gait, which sets how high the feet step. 10 at most."""
    speeds: Annotated[Count, Field(le=100)] = 22
    """Evenly spaced speeds at which each choice is measured first, 100 at most."""
    blend_s: NonNegative = 0.0
    """Time over which one gait's policy fades into the next; 0 switches at once."""


@settings
class DialSettings:
    automatic_deg: NonNegativeSpan = (2.5, 7.0)
    """In automatic mode, the dial falls from 1 to 0 between these slopes."""


@settings
class AlarmSettings:
    threshold: Share = 0.5
    """In automatic mode, the dial falls to 0 once the encoder gives a stumble, a step or a shove this chance."""
    hold_s: NonNegative = 1.2
    """It stays there for this long after the last trouble,"""
    fade_s: Positive = 0.5
    """and rises back to 1 in this time."""
    hurry: NonNegative = 0.4
    """With the dial at 0, the gait clock runs faster by this share."""


@settings
class ControllerSettings:
    rate_hz: Annotated[Count, Field(le=1000)] = 100
    """How often the policy runs, 1000 at most."""
    hidden: Widths = (128, 128, 128)
    """Widths of the hidden layers, of actor and critic alike."""
    action_scale_rad: Positive = 0.25
    """A joint's target is its default angle plus this times the action."""
    kp: PositiveSpan = (3.0, 7.0)
    """Softest and firmest stiffness, Nm/rad. With equal ends in kp and kd, the policy sets no gains."""
    kd: NonNegativeSpan = (0.03, 0.05)
    """Damping at the softest and the firmest, Nm s/rad."""
    switches: bool = True
    """The policy reads the paw switches."""
    gyro: bool = False
    """The policy reads the gyroscope."""
    impatience: bool = True
    """The policy is told when it stands although it should move, so that it sets off without noise."""
    history: Whole = 0
    """Earlier sensor readings that the policy sees beside the newest."""
    gait: Gait | None = None
    """A clock that tells the policy when to swing each leg."""
    longest_stride_m: NonNegative = 0.0
    """If above 0, that clock runs faster where the command would need a longer stride."""
    joint_speed_rad_s: Positive = 7.0
    """A brisk joint speed, which the network sees as 1."""
    gaits: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], GaitRange] = Field(default_factory=dict)
    """Gaits by name, each with a policy of its own. More than one needs a selector."""
    encoder: EncoderSettings | None = None
    """Estimates the velocity from a history of readings."""
    selector: SelectorSettings | None = None
    """Picks among `gaits`."""
    dial: DialSettings | None = None
    """The policy takes a quietness from 0 to 1."""
    alarm: AlarmSettings | None = None
    """The encoder, and not the slope, turns that dial in automatic mode."""
    acceleration_m_s2: NonNegative = 0.0
    """The controller eases into a new command at this rate; 0 takes it at once."""
    trim_s: NonNegative = 0.0
    """If above 0, an integral loop with this time scales the command until the encoder's estimate matches it."""
    expert_speeds_m_s: tuple[Positive, ...] = ()
    """Train an expert at each of these rising speeds and distil them. The policy sees which are nearest."""
    observations: tuple[str, ...] = ()
    """Further observation terms, by the names under which your own code registers them."""

    @property
    def steps_per_choice(self) -> int:
        return max(1, round(self.rate_hz / self.selector.rate_hz)) if self.selector else 1

    @property
    def sets_gains(self) -> bool:
        return self.kp[0] < self.kp[1] or self.kd[0] < self.kd[1]
