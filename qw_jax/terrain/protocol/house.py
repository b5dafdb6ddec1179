"""The field test's terrains: a carpet, a sill, steps and stairs. Lengths are a Go2's, and `scale` multiplies them."""

from dataclasses import dataclass
from itertools import pairwise

import mujoco
import numpy as np

from qw_jax.terrain.geometry import THICKNESS_M, Geom, Geometry, plane
from qw_jax.terrain.level import Level
from qw_jax.terrain.protocol.layout import FAR_M, SLAB_HALF_WIDTH_M

RUN_UP_M = 1.2  # from the trunk's start to the first edge, which leaves the front feet a metre
SILL_M, SILL_WIDTH_M = 0.05, 0.1
RISER_M, HIGH_RISER_M, TREAD_M, STAIRS = 0.12, 0.17, 0.3, 5
LANDING_M = 1.2
PILE_M = 0.01
TREAD_TINTS = ([0.88, 0.84, 0.8, 1], [0.74, 0.66, 0.6, 1])  # in turn, so that a picture shows each edge


@dataclass(frozen=True)
class Carpet(Level):
    """A soft, grippy floor. A contact takes its properties from the foot, so `arena` puts them there."""

    scale: float = 1.0

    def soften(self, foot: mujoco.MjsGeom) -> None:
        """The pile's give adds to the foot's own, and it holds a foot that spins or rolls."""
        foot.priority, foot.condim = max(foot.priority, 1), 6
        foot.solimp[0] = min(foot.solimp[0], 0.015)
        foot.solimp[2] += PILE_M * self.scale
        foot.friction[0] *= 1.4
        foot.friction[1:] = np.maximum(foot.friction[1:], np.array([0.03, 0.01]) * self.scale)


@dataclass(frozen=True)
class Steps(Geometry):
    """Solid, level treads along +x, with square edges. There is one more height than there are edges."""

    edges_m: tuple[float, ...]
    heights_m: tuple[float, ...]

    def scaled(self, scale: float) -> "Steps":
        return Steps(tuple(scale * x for x in self.edges_m), tuple(scale * z for z in self.heights_m))

    @property
    def riser_m(self) -> float:
        return abs(self.heights_m[1] - self.heights_m[0])

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.array(self.heights_m)[np.searchsorted(self.edges_m, x)]

    def geoms(self, spec: mujoco.MjSpec) -> list[Geom]:
        spans = pairwise((-FAR_M, *self.edges_m, self.edges_m[-1] + FAR_M))
        blocks = [
            {
                "type": mujoco.mjtGeom.mjGEOM_BOX,
                "size": [(end - start) / 2, SLAB_HALF_WIDTH_M, (top + THICKNESS_M) / 2],
                "pos": [(start + end) / 2, 0, (top - THICKNESS_M) / 2],
                "rgba": TREAD_TINTS[number % 2],
            }
            for number, ((start, end), top) in enumerate(zip(spans, self.heights_m, strict=True))
            if top > 0
        ]
        return [plane(), *blocks]


def _up(riser_m: float, count: int) -> Steps:
    return Steps(tuple(RUN_UP_M + TREAD_M * i for i in range(count)), tuple(riser_m * i for i in range(count + 1)))


def _down(riser_m: float, count: int) -> Steps:
    up = _up(riser_m, count)
    return Steps(up.edges_m, up.heights_m[::-1])


def _up_and_down(riser_m: float, count: int, landing_m: float = LANDING_M) -> Steps:
    up = _up(riser_m, count)
    down_edges_m = (up.edges_m[-1] + landing_m + TREAD_M * i for i in range(count))
    return Steps((*up.edges_m, *down_edges_m), up.heights_m + up.heights_m[-2::-1])


# What `--terrain` and `--ground` name: each leads back down to the floor.
HOUSE = {
    "sill": _up_and_down(SILL_M, 1, SILL_WIDTH_M),
    "step": _up_and_down(RISER_M, 1),
    "stairs": _up_and_down(RISER_M, STAIRS),
}
# The field test's rows, each met from a level run-up.
OBSTACLES = {
    "sill": HOUSE["sill"],
    "step_up": _up(RISER_M, 1),
    "step_down": _down(RISER_M, 1),
    "stairs_up": _up(RISER_M, STAIRS),
    "stairs_down": _down(RISER_M, STAIRS),
    "high_step_up": _up(HIGH_RISER_M, 1),
    "high_step_down": _down(HIGH_RISER_M, 1),
    "high_stairs_up": _up(HIGH_RISER_M, STAIRS),
    "high_stairs_down": _down(HIGH_RISER_M, STAIRS),
}
