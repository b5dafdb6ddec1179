"""Finding each foot: one small, named geom at the end of a lower leg."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from qw_jax.errors import InputError
from qw_jax.sim.importer.overrides import Overrides
from qw_jax.sim.importer.shapes import GEOM, Shape, hull
from qw_jax.sim.importer.skeleton import Skeleton, listed

LONGEST_FOOT_SHARE = 0.4  # of the lower leg; a longer geom is a shank that ends in a foot
TIP_SHARE = 0.15  # of the lower leg: the foot that is cut from such a geom
CALVES = (2, 5, 8, 11)


def find_feet(skeleton: Skeleton, shapes: list[Shape], given: Overrides, changes: list[str]) -> list[Shape]:
    """The feet, in the file's order of legs. They are renamed, or cut from their shanks, in `shapes`."""
    feet, cut, named = [], [], []
    for calf in CALVES:
        knee = skeleton.joint_names[calf]
        options = [s for s in shapes if s.link == calf and s.on_ground and (not given.feet or s.name in given.feet)]
        if not options and given.feet:
            raise InputError(f"feet in its TOML names no colliding geom below {knee}; name one on each lower leg")
        if not options:
            raise InputError(f"nothing below {knee} collides with the floor; give that leg a foot geom")
        # A sphere wins a near tie, as with the capsule that ends inside it.
        whole = max(options, key=lambda s: _reach_m(s) * (1.02 if s.kind == GEOM.mjGEOM_SPHERE else 1))
        foot, *shank = _parts(whole)
        if not foot.name:
            foot = replace(foot, name=f"{knee}_foot")
            named.append(foot.name)
        cut += [knee] * len(shank)
        at = shapes.index(whole)
        shapes[at : at + 1] = [*shank, foot]
        feet.append(foot)
    if cut:
        changes.append(
            f"Split the geoms below {listed(cut)} into shank and foot, so that feet sense their own contact."
        )
    if named:
        changes.append(f"Named the feet {listed(named)}.")
    if given.feet:
        changes.append(f"Took {listed(given.feet)} as the feet, from the TOML.")
    return feet


def _reach_m(shape: Shape) -> float:
    return float(np.linalg.norm(shape.surface, axis=1).max())


def _parts(shape: Shape) -> list[Shape]:
    """A foot as it is, or a long geom as a foot and a shank that together have its shape."""
    points, reach_m = shape.surface, _reach_m(shape)
    along = points @ shape.pos / max(float(np.linalg.norm(shape.pos)), 1e-9)
    if shape.kind == GEOM.mjGEOM_SPHERE or np.ptp(along) < LONGEST_FOOT_SHARE * reach_m:
        return [shape]
    if shape.kind == GEOM.mjGEOM_CAPSULE:
        (radius, half_length, _), axis = shape.size, shape.turn.apply([0, 0, 1])
        axis *= np.sign(axis @ shape.pos)
        back = min(radius / 2, half_length / 2)
        foot = replace(shape, kind=GEOM.mjGEOM_SPHERE, pos=shape.pos + axis * half_length, size=shape.size * [1, 0, 0])
        return [foot, replace(shape, name="", pos=shape.pos - axis * back, size=shape.size - [0, back, 0])]

    beyond = along - (along.max() - TIP_SHARE * reach_m)
    tip, rest = np.flatnonzero(beyond > 0), np.flatnonzero(beyond <= 0)
    a, b = np.array(list(itertools.product(tip, rest))).T
    on_cut = points[a] + (points[b] - points[a]) * (beyond[a] / (beyond[a] - beyond[b]))[:, None]
    mesh = replace(shape, kind=GEOM.mjGEOM_MESH, pos=np.zeros(3), turn=Rotation.identity())
    return [
        replace(mesh, name=name, vertices=hull(np.concatenate([points[side], on_cut])))
        for name, side in ((shape.name, tip), ("", rest))
    ]
