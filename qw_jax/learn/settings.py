"""The learner's settings. On a CPU learning costs more than simulating, so the batch is small and little reused."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from qw_jax.settings import Count, NonNegative, Positive, Share, settings


@settings
class PPOSettings:
    robots: Count = 512
    """Robots simulated at once, over all devices: num_envs."""
    horizon: Count = 24
    """Steps that each robot takes in one iteration: the unroll length."""
    epochs: Count = 1
    """Passes over an iteration's steps."""
    minibatches: Count = 8
    """Updates in each pass."""
    learning_rate: Positive = 1e-3
    """The first learning rate; it then adapts to `kl`."""
    critic_learning_rate: Positive = 3e-3
    """The critic's, which stays fixed."""
    std_learning_rate: Positive = 1.8e-3
    """That of the exploration noise's logarithm, which stays fixed too."""
    optimiser: Literal["adam", "muon"] = "muon"
    """muon, on whitened layer inputs, or legged_gym's adam."""
    kl: Positive = 0.02
    """How far an iteration should move the policy."""
    clip: Positive = 0.2
    """PPO's limit on the probability ratio."""
    discount: Share = 0.99
    """Gamma."""
    first_discount: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """If above 0, gamma starts here, where learning is quicker, and rises to `discount` as `entropy` falls."""
    gae_lambda: Share = 0.95
    """Lambda of the advantage estimate."""
    entropy: NonNegative = 0.004
    """Weight of the bonus for exploring."""
    initial_std: Positive = 0.5
    """The first noise on the actions."""
    reward_scale: Positive = 2.0
    """Multiplies the rewards that the critic learns."""
    anneal_share: Share = 0.7
    """Over this last share of training, `entropy` falls to zero and `kl` to a quarter."""
    symmetry: bool = True
    """Keep actor and critic left-right symmetric, so that each step also teaches its mirror image."""
    encoder_learning_rate: Positive = 1e-3
    """The history encoder's."""
    encoder_updates: Count = 6
    """Its updates in an iteration, each on one window from every robot."""
    imitation: NonNegative = 1.0
    """Weight of a student's squared distance from its experts' actions. It falls to zero over training."""

    @property
    def steps_per_iteration(self) -> int:
        return self.robots * self.horizon


@dataclass(frozen=True)
class Cluster:
    """Where the other hosts are. JAX finds what is left out, under Slurm and on TPU pods."""

    coordinator: str | None = None
    processes: int | None = None
    process_id: int | None = None
