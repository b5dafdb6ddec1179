"""Terrains by name: the protocol's, and those registered with `@terrain`. Only the latter load JAX."""

from collections.abc import Callable
from typing import Any

from qw_jax.errors import InputError, unknown
from qw_jax.terrain.geometry import Geometry
from qw_jax.terrain.level import LEVEL
from qw_jax.terrain.protocol import COURSES
from qw_jax.terrain.protocol.house import HOUSE
from qw_jax.terrain.protocol.mixed import MixedCourse
from qw_jax.terrain.protocol.scattered import Scattered

LAID_OUT = COURSES | {"scattered": Scattered, "mixed": MixedCourse}  # the paper's five, and ours
TERRAINS: dict[str, Callable[[Any, Any], Any]] = {}  # each draws a `Ground` from a key and a difficulty


def check_terrain_name(name: str | None) -> None:
    if name in LAID_OUT and name in TERRAINS:
        raise InputError(f"Your terrain '{name}' has the name of one of the protocol's; rename it to evaluate on it.")
    if name is not None and name not in (known := [*LAID_OUT, *HOUSE, *TERRAINS]):
        raise unknown("terrain", name, known)


def lay_out(name: str | None, seed: int, number: int, scale: float = 1.0) -> Geometry:
    """The terrain of one try, at full difficulty. Without a name, it is a level floor.

    `scale` is the size of a house's terrains. A user's own "stairs" go before the house's.
    """
    if name is None:
        return LEVEL
    if name in LAID_OUT:
        return LAID_OUT[name](seed=(seed, number))
    if name not in TERRAINS:
        return HOUSE[name].scaled(scale)
    import jax

    key = jax.random.fold_in(jax.random.PRNGKey(seed), number)
    return TERRAINS[name](key, jax.numpy.ones(()))
