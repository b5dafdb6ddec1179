"""Left-right symmetry, as signed permutations of a vector's entries."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qw_jax.robots.anatomy import OTHER_SIDE, Anatomy


class Mirror(NamedTuple):
    """The mirror image of `x` is `sign * x[source]`."""

    source: np.ndarray
    sign: np.ndarray

    @property
    def size(self) -> int:
        return len(self.sign)


class Features(NamedTuple):
    """Some of a network's inputs, and what the mirror does to them."""

    values: jax.Array
    mirror: Mirror


def flips(*signs: float) -> Mirror:
    return Mirror(np.arange(len(signs)), np.array(signs, np.float32))


def swaps(source: np.ndarray) -> Mirror:
    return Mirror(source, np.ones(len(source), np.float32))


SCALAR, VECTOR, ROTATION, COMMAND = flips(1), flips(1, -1, 1), flips(-1, 1, -1), flips(1, -1, -1)
FEET = swaps(OTHER_SIDE)
GAINS = swaps(np.arange(12).reshape(4, 3)[OTHER_SIDE].ravel())


def joints(anatomy: Anatomy) -> Mirror:
    return Mirror(GAINS.source, anatomy.mirror_signs.astype(np.float32))


def actions(anatomy: Anatomy, with_gains: bool) -> Mirror:
    return chain([joints(anatomy), GAINS]) if with_gains else joints(anatomy)


def unchanged(values: jax.Array) -> Features:
    """Numbers that are the same for a robot and for its mirror image."""
    return Features(values, flips(*[1] * len(values)))


def chain(mirrors: Iterable[Mirror]) -> Mirror:
    """The mirror of several vectors laid end to end."""
    sources, signs = zip(*mirrors, strict=True)
    starts = np.cumsum([0, *map(len, sources)])
    return Mirror(np.concatenate([s + at for s, at in zip(sources, starts, strict=False)]), np.concatenate(signs))


def join(*parts: Features) -> Features:
    return Features(jnp.concatenate([part.values for part in parts], axis=-1), chain(part.mirror for part in parts))


def of(build: Callable[[], Features]) -> Mirror:
    """The mirror of the features that `build` makes, found without computing them."""
    found: list[Mirror] = []
    jax.eval_shape(lambda: found.append(build().mirror))
    return found[0]
