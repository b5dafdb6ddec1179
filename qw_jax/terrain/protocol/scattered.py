"""The protocol's field of low platforms, which is crossed without a map."""

from qw_jax.terrain.protocol.platforms import Platforms

HEIGHTS_M = (0.02, 0.05)


class Scattered(Platforms):
    """The platforms' tiles, each of a random height."""

    heights_m = HEIGHTS_M
