"""The convex MPC baseline (Di Carlo et al., IROS 2018): a trot with no learning in it."""

from qw_jax.studies.mpc.controller import ConvexMpc
from qw_jax.studies.mpc.settings import MpcSettings

__all__ = ["ConvexMpc", "MpcSettings"]
