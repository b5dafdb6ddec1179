"""Finding each foot: one small, named geom at the end of a lower leg."""

from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from qw_jax.errors import InputError
from qw_jax.robots.importer.overrides import Overrides
from qw_jax.robots.importer.shapes import GEOM, Shape, as_mesh, clipped, floors_of
from qw_jax.robots.importer.skeleton import Skeleton, listed

LONGEST_FOOT_SHARE = 0.4  # of the lower leg; a longer geom is a shank that ends in a foot
TIP_SHARE = 0.15  # of the lower leg: the foot that is cut from such a geom
BALL_PREFERENCE = 1.08  # a sphere is the foot even if the shank around it reaches this much farther
MIXED_FIELDS = ("priority", "condim", "friction", "solref", "solimp")
CALVES = (2, 5, 8, 11)


def find_feet(skeleton: Skeleton, shapes: list[Shape], given: Overrides, changes: list[str]) -> list[Shape]:
    """The feet, in the file's order of legs. They are renamed, or cut from their shanks, in `shapes`."""
    feet, cut, named, mixed = [], [], [], []
    for calf in CALVES:
        knee = skeleton.joint_names[calf]
        options = [s for s in shapes if s.link == calf and s.on_ground and (not given.feet or s.name in given.feet)]
        if not options and given.feet:
            raise InputError(f"feet in its TOML names no colliding geom below {knee}; name one on each lower leg")
        if not options:
            raise InputError(f"nothing below {knee} collides with the floor; give that leg a foot geom")
        whole = max(options, key=lambda s: _reach_m(s) * (BALL_PREFERENCE if s.kind == GEOM.mjGEOM_SPHERE else 1))
        foot, *shank = _parts(whole)
        if not foot.name:
            foot = replace(foot, name=f"{knee}_foot")
            named.append(foot.name)
        if (fields := _floor_contact(skeleton.model, foot)) is not None:
            foot = replace(foot, fields=foot.fields | fields)
            mixed.append(foot.name)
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
    if mixed:
        changes.append(
            f"Gave {listed(mixed)} priority, and the contact that MuJoCo mixes from theirs and the floor's, "
            "so that training and evaluation agree."
        )
    if given.feet:
        changes.append(f"Took {listed(given.feet)} as the feet, from the TOML.")
    return feet


def _floor_contact(model: mujoco.MjModel, foot: Shape) -> dict[str, Any] | None:
    """For a foot that does not outrank the floor, the fields with which it meets any floor as it does the file's."""
    floor = {name: getattr(model, f"geom_{name}")[geom] for geom in floors_of(model)[:1] for name in MIXED_FIELDS}
    if foot.fields["priority"] > max(floor.get("priority", 0), 0):
        return None
    # MuJoCo has several rules for mixing, so it is asked: a ball like the foot, sunk in a floor like the file's.
    spec = mujoco.MjSpec()
    spec.option.solmix, spec.option.fricmix = model.opt.solmix, model.opt.fricmix
    spec.worldbody.add_geom(type=GEOM.mjGEOM_PLANE, size=[0, 0, 1], **floor)
    ball = spec.worldbody.add_body()
    ball.add_freejoint()
    ball.add_geom(size=[1, 0, 0], **{name: foot.fields[name] for name in MIXED_FIELDS})
    data = mujoco.MjData(probe := spec.compile())
    mujoco.mj_fwdPosition(probe, data)
    met = data.contact[0]
    mixed = 1, met.dim, met.friction[[0, 2, 3]], met.solref.copy(), met.solimp.copy()
    return dict(zip(MIXED_FIELDS, mixed, strict=True))


def _reach_m(shape: Shape) -> float:
    return float(np.linalg.norm(shape.surface, axis=1).max())


def _parts(shape: Shape) -> list[Shape]:
    """A foot as it is, or a long geom as a foot and a shank that together have its shape."""
    points, reach_m = shape.surface, _reach_m(shape)
    outward = shape.pos / max(float(np.linalg.norm(shape.pos)), 1e-9)
    along = points @ outward
    if shape.kind == GEOM.mjGEOM_SPHERE or np.ptp(along) < LONGEST_FOOT_SHARE * reach_m:
        return [shape]
    if shape.kind == GEOM.mjGEOM_CAPSULE:
        (radius, half_length, _), axis = shape.size, shape.turn.apply([0, 0, 1])
        axis *= np.sign(axis @ shape.pos)
        back = min(radius / 2, half_length / 2)
        foot = replace(shape, kind=GEOM.mjGEOM_SPHERE, pos=shape.pos + axis * half_length, size=shape.size * [1, 0, 0])
        return [foot, replace(shape, name="", pos=shape.pos - axis * back, size=shape.size - [0, back, 0])]

    cut_m = along.max() - TIP_SHARE * reach_m
    tip, rest = clipped(points, -outward, -cut_m), clipped(points, outward, cut_m)
    return [as_mesh(shape, tip), as_mesh(replace(shape, name=""), rest)]
