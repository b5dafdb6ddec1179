"""The learner's settings. The defaults are legged_gym's, but for the two that set exploration."""

from qw_jax.settings import Count, NonNegative, Positive, Share, settings


@settings
class PPOSettings:
    robots: Count = 4096
    """Robots simulated at once, over all devices."""
    horizon: Count = 24
    """Steps that each robot takes in one iteration."""
    epochs: Count = 5
    """Passes over an iteration's steps."""
    minibatches: Count = 4
    """Updates in each pass."""
    learning_rate: Positive = 1e-3
    """The first learning rate; it then adapts to `kl`."""
    kl: Positive = 0.01
    """How far an iteration should move the policy."""
    clip: Positive = 0.2
    """PPO's limit on the probability ratio."""
    discount: Share = 0.99
    """Gamma."""
    gae_lambda: Share = 0.95
    """Lambda of the advantage estimate."""
    entropy: NonNegative = 0.003
    """Weight of the bonus for exploring."""
    initial_std: Positive = 0.5
    """The first noise on the actions."""
    reward_scale: Positive = 1.0
    """Multiplies the rewards that the critic learns."""
    anneal_share: Share = 0.0
    """Over this last share of training, `kl` and `entropy` fall to a tenth."""
    symmetry: bool = False
    """Keep actor and critic left-right symmetric, so that each step also teaches its mirror image."""

    @property
    def steps_per_iteration(self) -> int:
        return self.robots * self.horizon
