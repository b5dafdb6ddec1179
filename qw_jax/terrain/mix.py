"""Several terrains in one training, each for a stated share of the episodes."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.terrain.ground import Ground, Nearest, Surface, Terrain


class Mixed(Ground):
    """One of several grounds. Every robot computes all of them, and keeps the answer of its own."""

    chosen: jax.Array  # 0 for `usual`, and then the others' numbers from 1
    usual: Ground
    others: tuple[Ground, ...]

    def _of_chosen(self, ask: Callable[[Ground], Any]) -> Any:
        def pick(so_far: Any, numbered: tuple[int, Ground]) -> Any:
            number, ground = numbered
            return jax.tree.map(lambda new, old: jnp.where(self.chosen == number, new, old), ask(ground), so_far)

        return reduce(pick, enumerate(self.others, 1), ask(self.usual))

    def height(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self._of_chosen(lambda ground: ground.height(x, y))

    def surface(self, x: jax.Array, y: jax.Array) -> Surface:
        return self._of_chosen(lambda ground: ground.surface(x, y))

    def nearest(self, x: jax.Array, y: jax.Array, z: jax.Array) -> Nearest:
        return self._of_chosen(lambda ground: ground.nearest(x, y, z))

    def height_scan(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self._of_chosen(lambda ground: ground.height_scan(x, y))

    def datum_m(self, x: jax.Array, y: jax.Array) -> jax.Array:
        return self._of_chosen(lambda ground: ground.datum_m(x, y))

    def incline(self, x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        return self._of_chosen(lambda ground: tuple(ground.incline(x, y)))

    def roughness_m(self) -> jax.Array:
        return self._of_chosen(lambda ground: ground.roughness_m())

    def start_place(self, x: jax.Array, y: jax.Array, yaw: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        return self._of_chosen(lambda ground: ground.start_place(x, y, yaw))


def usual_part(ground: Ground) -> Ground:
    """The recipe's own ground. It has no size in an episode on another."""
    return ground.usual if isinstance(ground, Mixed) else ground


def mix(usual: Terrain, shares: Mapping[Terrain, float]) -> Terrain:
    """`usual` takes the episodes that the others leave."""
    ends = np.cumsum([1 - sum(shares.values()), *shares.values()])

    def draw(key: jax.Array, difficulty: jax.Array) -> Ground:
        kind_key, ground_key = jax.random.split(key)
        chosen = jnp.sum(jax.random.uniform(kind_key) >= ends[:-1], dtype=float)
        others = tuple(other(ground_key, difficulty) for other in shares)
        return Mixed(chosen, usual(ground_key, difficulty * (chosen == 0)), others)

    return draw if shares else usual
