"""The robot's geoms in its links' plain frames: all that collide, with their contact parameters, and no mesh files."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.transform import Rotation

from qw_jax.errors import InputError
from qw_jax.robots.importer.skeleton import Skeleton

GEOM = mujoco.mjtGeom
HULL_VERTICES = 200  # at most, for each mesh: about 6 kB
CONTACT_FIELDS = ("condim", "friction", "solref", "solimp", "margin", "gap", "priority", "adhesion")
_PRIMITIVES = (GEOM.mjGEOM_SPHERE, GEOM.mjGEOM_CAPSULE, GEOM.mjGEOM_ELLIPSOID, GEOM.mjGEOM_CYLINDER, GEOM.mjGEOM_BOX)


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    link: int
    kind: mujoco.mjtGeom
    pos: np.ndarray
    turn: Rotation
    size: np.ndarray
    vertices: np.ndarray | None  # of a mesh's hull, in the shape's frame
    on_ground: bool  # it collides with the floor
    fields: dict[str, Any]  # the rest of the geom, as `add_geom` takes it

    @property
    def surface(self) -> np.ndarray:
        """Points whose hull is the shape, within 1% if it is round, in the link's frame."""
        if self.vertices is not None:
            return self.pos + self.turn.apply(self.vertices)
        around, rise = np.meshgrid(np.linspace(0, 2 * np.pi, 24, endpoint=False), np.linspace(-0.5, 0.5, 13) * np.pi)
        ball = np.stack([np.cos(around) * np.cos(rise), np.sin(around) * np.cos(rise), np.sin(rise)], axis=-1)
        radius, ends = self.size[0], np.array([[[0, 0, 1]], [[0, 0, -1]]]) * self.size[1]
        points = {
            GEOM.mjGEOM_SPHERE: ball * radius,
            GEOM.mjGEOM_ELLIPSOID: ball * self.size,
            GEOM.mjGEOM_CAPSULE: ball.reshape(-1, 3) * radius + ends,
            GEOM.mjGEOM_CYLINDER: ball[6] * radius + ends,
            GEOM.mjGEOM_BOX: np.array(list(itertools.product((-1, 1), repeat=3))) * self.size,
        }[self.kind]
        return self.pos + self.turn.apply(points.reshape(-1, 3))


def hull(points: np.ndarray, most_vertices: int | None = HULL_VERTICES) -> np.ndarray:
    """The corners of the convex hull. Qhull adds the most outstanding first, and stops at `most_vertices`."""
    return points[ConvexHull(points, qhull_options=most_vertices and f"Qt Q9 TA{most_vertices - 4}").vertices]


def clipped(points: np.ndarray, direction: np.ndarray, reach_m: float) -> np.ndarray:
    """The corners of what is left of the points' hull up to `reach_m` along `direction`. There may be none."""
    beyond = points @ direction - reach_m
    kept, cut = np.flatnonzero(beyond <= 0), np.flatnonzero(beyond > 0)
    a, b = (ends.ravel() for ends in np.meshgrid(kept, cut))
    on_cut = points[a] + (points[b] - points[a]) * (beyond[a] / (beyond[a] - beyond[b]))[:, None]
    try:
        return hull(np.concatenate([points[kept], on_cut])) if len(kept) else points[kept]
    except QhullError:  # a sliver with no volume
        return points[:0]


def as_mesh(shape: Shape, corners: np.ndarray) -> Shape:
    """The same geom with another form, whose corners are in the link's frame."""
    return replace(shape, kind=GEOM.mjGEOM_MESH, pos=np.zeros(3), turn=Rotation.identity(), vertices=corners)


def floors_of(model: mujoco.MjModel) -> np.ndarray:
    return np.flatnonzero((model.body_weldid[model.geom_bodyid] == 0) & (model.geom_type == GEOM.mjGEOM_PLANE))


def robot_pairs(skeleton: Skeleton) -> list[int]:
    """The explicit contact pairs between two of the robot's own geoms."""
    model = skeleton.model
    bodies = model.geom_bodyid[[model.pair_geom1, model.pair_geom2]].T if model.npair else []
    return [pair for pair, both in enumerate(bodies) if all(body in skeleton.bodies for body in both)]


def find_shapes(skeleton: Skeleton, changes: list[str]) -> list[Shape]:
    model, data = skeleton.model, skeleton.data
    own = [geom for geom, body in enumerate(model.geom_bodyid) if body in skeleton.bodies]
    contacts = _contacts(skeleton, own, changes)
    shapes, dropped, losses_m = [], 0, []
    for geom, (on_ground, fields) in zip(own, contacts, strict=True):
        kind, link = GEOM(model.geom_type[geom]), skeleton.bodies[model.geom_bodyid[geom]]
        collides = fields["contype"] or fields["conaffinity"] or geom in (*model.pair_geom1, *model.pair_geom2)
        if kind not in _PRIMITIVES and not collides:
            dropped += 1
            continue
        if kind not in (*_PRIMITIVES, GEOM.mjGEOM_MESH):
            raise InputError(f"its geom {model.geom(geom).name or geom} is no primitive or mesh; make it one")
        vertices = None
        if kind == GEOM.mjGEOM_MESH:
            first, count = model.mesh_vertadr[model.geom_dataid[geom]], model.mesh_vertnum[model.geom_dataid[geom]]
            points = model.mesh_vert[first : first + count].astype(float)
            vertices = hull(points)
            losses_m.append(max((points @ face[:3]).max() + face[3] for face in ConvexHull(vertices).equations))
        material = model.geom_matid[geom]
        fields["rgba"] = model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom]
        fields["group"] = 0 if collides else model.geom_group[geom]  # videos show what collides
        pos = skeleton.place(link, data.geom_xpos[geom])
        turn = Rotation.from_matrix(skeleton.axes @ data.geom_xmat[geom].reshape(3, 3))
        size = model.geom_size[geom]
        shapes.append(Shape(model.geom(geom).name, link, kind, pos, turn, size, vertices, on_ground, fields))
    if dropped:
        changes.append(f"Left out the visual meshes ({dropped}), for size. Videos show the collision shapes.")
    if losses_m:
        changes.append(
            f"Stored the collision meshes ({len(losses_m)}) as the convex hulls that MuJoCo collides, "
            f"to within {1000 * max(losses_m):.1f} mm."
        )
    return shapes


def _contacts(skeleton: Skeleton, own: list[int], changes: list[str]) -> list[tuple[bool, dict[str, Any]]]:
    """Whether each geom collides with the user's floor, and the fields with which it will meet ours in the same way."""
    model = skeleton.model
    floors = floors_of(model)
    paired = {}
    for pair, (a, b) in enumerate(zip(model.pair_geom1, model.pair_geom2, strict=True)):
        if a in floors or b in floors:
            paired[b if a in floors else a] = pair
    types, affinities = model.geom_contype[own], model.geom_conaffinity[own]
    on_ours = (types | affinities) & 1 > 0  # our ground has contype and conaffinity 1
    on_theirs = (types & np.bitwise_or.reduce(model.geom_conaffinity[floors]) > 0) | np.isin(own, list(paired))
    on_theirs |= affinities & np.bitwise_or.reduce(model.geom_contype[floors]) > 0
    if not on_theirs.any():  # the file has no floor
        on_theirs = on_ours if on_ours.any() else types | affinities > 0
    if (on_theirs != on_ours).any():
        types, affinities = types << 1 | on_theirs, affinities << 1
        changes.append("Renumbered contype and conaffinity, so that the same geoms collide on any floor.")
    if paired:
        changes.append(f"Moved the contact parameters of {len(paired)} pairs with the floor onto the robot's geoms.")

    contacts = []
    for i, geom in enumerate(own):
        fields = {name: getattr(model, f"geom_{name}")[geom] for name in CONTACT_FIELDS}
        if geom in paired:
            pair = paired[geom]
            fields |= {name: getattr(model, f"pair_{name}")[pair] for name in ("solref", "solimp", "margin", "gap")}
            fields |= {"condim": model.pair_dim[pair], "friction": model.pair_friction[pair, [0, 2, 3]], "priority": 1}
        contacts.append((bool(on_theirs[i]), fields | {"contype": types[i], "conaffinity": affinities[i]}))
    return contacts
