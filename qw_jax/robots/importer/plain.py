"""Writing the plain MJCF: a trunk and twelve links with parallel frames, each with its hinge at its origin."""

import json
from pathlib import Path

import mujoco
import numpy as np

from qw_jax.errors import InputError
from qw_jax.robots.importer.clearance import bare_feet, exclude, exclude_overlaps
from qw_jax.robots.importer.feet import find_feet
from qw_jax.robots.importer.joints import Joints, find_joints
from qw_jax.robots.importer.overrides import Overrides
from qw_jax.robots.importer.shapes import GEOM, Shape, find_shapes, robot_pairs
from qw_jax.robots.importer.skeleton import TRUNK, Skeleton, find_skeleton, listed
from qw_jax.robots.importer.source import Source, read_source
from qw_jax.robots.importer.stance import Leg, find_stance, legs_of
from qw_jax.robots.size import Size

KEPT_OPTIONS: tuple[str, ...] = ("timestep", "cone", "impratio", "integrator", "noslip_iterations", "solmix", "fricmix")
KEPT_OPTIONS += ("disableflags", "enableflags", "o_friction", "o_margin", "o_solimp", "o_solref")
PAIR_FIELDS = ("friction", "solref", "solreffriction", "solimp", "margin", "gap")
SUNK_SHARE = 0.01  # of the leg length: a keyframe this near the floor is left as it is
Links = dict[int, mujoco.MjsBody]


def plain_mjcf(text: str, file: Path, given: Overrides) -> str:
    """The file's own text, if it needs no change. Otherwise the changes are stored in the text `qw_changes`."""
    changes: list[str] = []
    source = read_source(text, file, given, changes)
    skeleton = find_skeleton(source.model, given, changes)
    shapes = find_shapes(skeleton, changes)
    feet = find_feet(skeleton, shapes, given, changes)
    legs = legs_of(skeleton, feet)
    pose, limits = find_stance(skeleton, legs, given, changes)
    bare_feet(shapes, feet, legs, pose, changes)
    corners = [2 * (leg.offsets[0, 0] < 0) + (leg.offsets[0, 1] > 0) for leg in legs]
    ours = np.arange(12).reshape(4, 3)[np.argsort(corners)].ravel()  # `Anatomy`'s order, which speed_limits is in
    size = Size(float(source.model.body_subtreemass[skeleton.trunk]), legs[0].length_m)
    joints = find_joints(skeleton, size, _speed_limits(source, skeleton, ours), given, changes)

    spec = _scene(skeleton, file, given, changes)
    links = _add_links(spec, skeleton, legs, changes)
    _add_joints(spec, links, skeleton, legs, joints, limits)
    _add_shapes(spec, links, skeleton, shapes)
    _mark_stops(spec, skeleton, changes)
    spec.add_numeric(name="speed_limits", data=joints.speed_limits[ours], size=12)
    _add_home(spec, links[TRUNK], skeleton, legs, pose, changes)
    _mark_feet(spec, feet, legs, pose, given, changes)
    exclude_overlaps(spec, size.leg_length_m, changes)
    if not changes:
        return text
    spec.add_text(name="qw_changes", data=_json(changes))
    return spec.to_xml()


def _speed_limits(source: Source, skeleton: Skeleton, ours: np.ndarray) -> np.ndarray:
    if mujoco.mj_name2id(source.model, mujoco.mjtObj.mjOBJ_NUMERIC, "speed_limits") >= 0:
        return np.resize(source.model.numeric("speed_limits").data, 12)[np.argsort(ours)]
    return np.array([source.speed_limits.get(name, np.inf) for name in skeleton.joint_names])


def _scene(skeleton: Skeleton, file: Path, given: Overrides, changes: list[str]) -> mujoco.MjSpec:
    model, spec = skeleton.model, mujoco.MjSpec()
    own_name = model.names.split(b"\0")[0].decode()
    spec.modelname = given.name or (file.stem if own_name == "MuJoCo Model" else own_name.removesuffix(" scene"))
    if given.name:
        changes.append("Took name from the TOML.")
    spec.compiler.degree = False
    for name in KEPT_OPTIONS:
        setattr(spec.option, name, getattr(model.opt, name))
    spec.option.gravity = [0, 0, -np.linalg.norm(model.opt.gravity) or -9.81]
    if (spec.option.gravity != model.opt.gravity).any():
        changes.append("Made gravity point along -z.")
    if model.opt.density or model.opt.viscosity:
        changes.append("Left out the air's drag, which training does not model.")
    scenery = [geom for geom, body in enumerate(model.geom_bodyid) if body not in skeleton.bodies]
    if (model.geom_type[scenery] != GEOM.mjGEOM_PLANE).any() or model.nbody > len(skeleton.bodies) + 1:
        changes.append("Left out the scenery, since training and evaluation bring their own ground.")
    spec.worldbody.add_light(pos=[0, 0, 2], type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
    spec.worldbody.add_geom(type=GEOM.mjGEOM_PLANE, size=[0, 0, 0.05])
    return spec


def _add_links(spec: mujoco.MjSpec, skeleton: Skeleton, legs: list[Leg], changes: list[str]) -> Links:
    model = skeleton.model
    links = {TRUNK: spec.worldbody.add_body(name=model.body(skeleton.trunk).name)}
    links[TRUNK].add_freejoint()
    owners = model.jnt_bodyid[skeleton.joints]
    for link, (body, offset) in enumerate(zip(owners, np.concatenate([leg.offsets for leg in legs]), strict=True)):
        name = model.body(body).name if skeleton.bodies[body] == link else ""
        links[link] = links[link - 1 if link % 3 else TRUNK].add_body(name=name, pos=offset)
    for link, body in links.items():
        _set_inertia(body, skeleton, link)

    if fixed := [body for body in skeleton.bodies if not model.body_jntnum[body] and body != skeleton.trunk]:
        names = listed(model.body(body).name or f"body {body}" for body in fixed)
        changes.append(f"Folded fixed bodies into their parents, with their mass and geoms: {names}.")
    if len(set(owners)) < 12:
        changes.append("Gave each joint a body of its own, with no mass to speak of.")
    moved = model.jnt_pos[skeleton.joints].any() or model.qpos0[model.jnt_qposadr[skeleton.joints]].any()
    if moved or (model.body_quat[owners, 0] != 1).any():
        changes.append("Put each link's frame at its hinge, parallel to the trunk's. Joint angles mean what they did.")
    if unnamed := [skeleton.joint_names[i] for i, joint in enumerate(skeleton.joints) if not model.joint(joint).name]:
        changes.append(f"Named the joints {listed(unnamed)}.")
    return links


def _set_inertia(body: mujoco.MjsBody, skeleton: Skeleton, link: int) -> None:
    """That of all the bodies fixed to the link."""
    model, data = skeleton.model, skeleton.data
    parts = [part for part, owner in skeleton.bodies.items() if owner == link]
    body.explicitinertial, body.mass, body.ipos, body.inertia = True, 1e-6, np.zeros(3), np.full(3, 1e-10)
    if (masses := model.body_mass[parts]).sum() > 0:
        centres = np.array([skeleton.place(link, data.xipos[part]) for part in parts])
        frames = skeleton.axes @ data.ximat[parts].reshape(-1, 3, 3)
        body.mass, body.ipos = masses.sum(), masses @ centres / masses.sum()
        spread = np.einsum("b,bi,bj->ij", masses, centres - body.ipos, centres - body.ipos)
        own = np.einsum("bik,bk,bjk->ij", frames, model.body_inertia[parts], frames)
        moments, frame = np.linalg.eigh(own + np.trace(spread) * np.eye(3) - spread)
        body.inertia = moments + 1e-5 * moments.max()  # so that a flat body stays valid when its figures are rounded
        mujoco.mju_mat2Quat(body.iquat, (frame * np.linalg.det(frame)).ravel())


def _add_joints(
    spec: mujoco.MjSpec, links: Links, skeleton: Skeleton, legs: list[Leg], joints: Joints, limits: np.ndarray
) -> None:
    axes = np.concatenate([leg.axes for leg in legs]).round(9)
    for link, name in enumerate(skeleton.joint_names):
        own = skeleton.model.joint(skeleton.joints[link])
        links[link].add_joint(
            name=name,
            axis=axes[link],
            range=limits[link],
            damping=joints.damping[link],
            frictionloss=joints.friction[link],
            armature=joints.armature[link],
            stiffness=own.stiffness[0],
            springref=own.qpos_spring[0],
            solref_limit=skeleton.model.jnt_solref[own.id],
            solimp_limit=skeleton.model.jnt_solimp[own.id],
        )
        forces = joints.torque_limits[link] * np.array([-1, 1])
        servo = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=forces)
        servo.set_to_position(kp=joints.kp, kv=joints.kd)


def _add_shapes(spec: mujoco.MjSpec, links: Links, skeleton: Skeleton, shapes: list[Shape]) -> None:
    model = skeleton.model
    for number, shape in enumerate(shapes):
        geom = links[shape.link].add_geom(name=shape.name, type=shape.kind, pos=shape.pos, **shape.fields)
        geom.quat = shape.turn.as_quat()[[3, 0, 1, 2]].round(9)
        if shape.vertices is None:
            geom.size = shape.size
        else:
            geom.meshname = spec.add_mesh(name=f"hull_{number}", uservert=shape.vertices.round(6).ravel()).name
    for pair in robot_pairs(skeleton):
        first, second = (model.geom(geoms[pair]).name for geoms in (model.pair_geom1, model.pair_geom2))
        fields = {name: getattr(model, f"pair_{name}")[pair] for name in PAIR_FIELDS}
        spec.add_pair(geomname1=first, geomname2=second, condim=model.pair_dim[pair], **fields)
    excluded = [divmod(int(signature), 1 << 16) for signature in model.exclude_signature]
    # A body with two joints became two, and MuJoCo would no longer see it as its parent's child.
    excluded += [(body, model.body_parentid[body]) for body in skeleton.bodies if model.body_jntnum[body] > 1]
    apart = {tuple(sorted({skeleton.bodies[b] for b in both if b in skeleton.bodies})) for both in excluded}
    for both in sorted(both for both in apart if len(both) == 2):
        exclude(spec, *(links[link] for link in both))


def _mark_stops(spec: mujoco.MjSpec, skeleton: Skeleton, changes: list[str]) -> None:
    """Tell training to take the joints' own `solreflimit` and `solimplimit`, if they have any."""
    model, joints, usual = skeleton.model, skeleton.joints, spec.default.joint
    if (model.jnt_solref[joints] != usual.solref_limit).any() or (model.jnt_solimp[joints] != usual.solimp_limit).any():
        spec.add_numeric(name="qw_own_stops", data=[1], size=1)
        changes.append("Kept the joints' own solreflimit and solimplimit, for training too.")
    if model.jnt_margin[joints].any():
        changes.append("Left out the joints' margins, so that their stops are at the ends of their ranges.")


def _add_home(
    spec: mujoco.MjSpec,
    trunk: mujoco.MjsBody,
    skeleton: Skeleton,
    legs: list[Leg],
    pose: np.ndarray,
    changes: list[str],
) -> None:
    height_m = -min(
        leg.placed(angles, leg.foot)[:, 2].min() for leg, angles in zip(legs, pose.reshape(4, 3), strict=True)
    )
    if height_m <= 0:
        raise InputError("its pose has the feet above the trunk; correct pose or up in its TOML")
    trunk.pos = [0, 0, round(height_m, 4)]
    placed = [*trunk.pos, 1, 0, 0, 0]
    spec.add_key(name="home", qpos=[*placed, *pose], ctrl=pose)
    model = skeleton.model
    if skeleton.free_at is not None and mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home") >= 0:
        own = model.key("home").qpos[skeleton.free_at :][:7]
        if not np.allclose(own, placed, atol=SUNK_SHARE * legs[0].length_m):
            changes.append(
                f"Stood the trunk upright at {height_m:.3f} m, where the feet just touch the floor; "
                f"the keyframe 'home' has it at {own[2]:.3f} m."
            )


def _mark_feet(
    spec: mujoco.MjSpec, feet: list[Shape], legs: list[Leg], pose: np.ndarray, given: Overrides, changes: list[str]
) -> None:
    """Store the feet's names, and the radius of the spheres that stand in for them if they are not equal spheres."""
    spec.add_text(name="qw_feet", data=_json([foot.name for foot in feet]))
    spheres = all(foot.kind == GEOM.mjGEOM_SPHERE and foot.size[0] == feet[0].size[0] for foot in feet)
    if spheres and not given.foot_radius_m:
        return
    model = spec.compile()  # which finds the meshes' centres
    depths = [
        leg.placed(angles, model.geom(foot.name).pos)[2] - leg.placed(angles, leg.foot)[:, 2].min()
        for foot, leg, angles in zip(feet, legs, pose.reshape(4, 3), strict=True)
    ]
    radius_m = given.foot_radius_m or float(np.mean(depths))
    spec.add_numeric(name="qw_foot_radius", data=[radius_m], size=1)
    changes.append(
        f"Training takes each foot as a sphere of radius {1000 * radius_m:.1f} mm. Evaluation keeps its shape."
    )


def _json(texts: list[str]) -> str:
    return json.dumps(texts).replace(">", "\\u003e")  # or a user's name could end the CDATA that MuJoCo writes
