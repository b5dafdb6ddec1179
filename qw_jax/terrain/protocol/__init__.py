"""The evaluation's fixed terrains. Every published figure was measured on them, so their geometry must not change."""

from qw_jax.terrain.protocol.fractal import Fractal
from qw_jax.terrain.protocol.gaps import Gaps
from qw_jax.terrain.protocol.platforms import Platforms
from qw_jax.terrain.protocol.projectiles import Projectiles
from qw_jax.terrain.protocol.slope import Slope

COURSES = {"fractal": Fractal, "slope": Slope, "platforms": Platforms, "gaps": Gaps, "projectiles": Projectiles}
