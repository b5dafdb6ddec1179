"""The settings of a controller. They are stored in its ONNX file."""

from typing import Annotated

from pydantic import Field

from qw_jax.settings import Count, NonNegativeSpan, Positive, PositiveSpan, Share, Whole, settings


@settings
class Gait:
    frequency_hz: Positive
    """Strides a second."""
    offsets: tuple[Share, Share, Share, Share] = (0.0, 0.5, 0.5, 0.0)
    """Each leg's lead in strides: front right, front left, rear right, rear left."""
    swing_share: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The share of a stride that a foot spends in the air."""


@settings
class ControllerSettings:
    rate_hz: Annotated[Count, Field(le=1000)] = 100
    """How often the policy runs, 1000 at most."""
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)] = (128, 128, 128)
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
    joint_speed_rad_s: Positive = 7.0
    """A brisk joint speed, which the network sees as 1."""

    @property
    def sets_gains(self) -> bool:
        return self.kp[0] < self.kp[1] or self.kd[0] < self.kd[1]
