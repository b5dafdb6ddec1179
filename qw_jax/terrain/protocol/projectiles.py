"""The protocol's level course with thrown balls."""

from qw_jax.terrain.level import Level
from qw_jax.terrain.protocol.layout import ProtocolCourse

BALL_KG = 2.0
BALL_RADIUS_M = 0.1
BALL_M_S = 4.0
BALL_EVERY_S = 2.0


class Projectiles(Level, ProtocolCourse):
    """A level floor, on which the simulation throws a ball at the trunk."""
