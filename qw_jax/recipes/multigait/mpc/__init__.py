"""The convex MPC baseline (Di Carlo et al., IROS 2018): a trot with no learning in it."""

from qw_jax.recipes.multigait.mpc.controller import ConvexMpc
from qw_jax.recipes.multigait.mpc.settings import MpcSettings

__all__ = ["ConvexMpc", "MpcSettings"]
