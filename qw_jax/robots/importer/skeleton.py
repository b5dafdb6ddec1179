"""Finding the trunk, the legs and the front in a compiled model."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from qw_jax.errors import InputError
from qw_jax.robots.importer.overrides import Overrides

TRUNK = -1  # among the links, which are otherwise numbered 0 to 11 as their joints come in the file
SNAP_COSINE = 0.94  # a direction within 20 degrees of one of the trunk's axes is taken to mean that axis
FRONT_NAME = re.compile(r"(?i)front|fore|(?<![a-z])(f[lr]|[lr]f)(?![a-z])")
_FREE, _HINGE = mujoco.mjtJoint.mjJNT_FREE, mujoco.mjtJoint.mjJNT_HINGE
_NEEDED = "qw-jax needs a free trunk with four legs of three hinges each"


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The user's model with every joint at zero, where each link's plain frame is parallel to the trunk's."""

    model: mujoco.MjModel
    data: mujoco.MjData
    trunk: int
    joints: np.ndarray  # (12,) ids, leg by leg in the file's order
    axes: np.ndarray  # forward, left and up as rows, in the world's frame
    centre: np.ndarray  # the plain trunk's origin, in the world's frame

    @cached_property
    def joint_names(self) -> list[str]:
        return [self.model.joint(joint).name or f"joint_{link}" for link, joint in enumerate(self.joints)]

    @cached_property
    def bodies(self) -> dict[int, int]:
        """The link to which each of the robot's bodies is fixed."""
        last = {int(self.model.jnt_bodyid[joint]): link for link, joint in enumerate(self.joints)} | {self.trunk: TRUNK}
        for body, parent in enumerate(self.model.body_parentid.tolist()):  # parents come first
            if body not in last and parent in last:
                last[body] = last[parent]
        return dict(sorted(last.items()))

    @property
    def free_at(self) -> int | None:
        """Where the trunk's free joint is in `qpos`, if the file gives it one."""
        return _free_at(self.model, self.trunk)

    def place(self, link: int, world_point: np.ndarray) -> np.ndarray:
        """A point in a link's plain frame."""
        return self.axes @ (world_point - (self.centre if link == TRUNK else self.data.xanchor[self.joints[link]]))


def listed(names: Iterable[str]) -> str:
    first = list(dict.fromkeys(names))
    return ", ".join(first[:4]) + (f" and {len(first) - 4} more" if len(first) > 4 else "")


def find_skeleton(model: mujoco.MjModel, given: Overrides, changes: list[str]) -> Skeleton:
    trunk, joints = _find_legs(model)
    _refuse_couplings(model, trunk)
    if _free_at(model, trunk) is None:
        changes.append("Gave the trunk a free joint, since the file fixes it in place.")
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[joints]] = 0
    mujoco.mj_kinematics(model, data)
    own = data.xmat[trunk].reshape(3, 3)
    hips = (data.xanchor[joints[::3]] - data.xpos[trunk]) @ own
    up = _axis(given.up) if given.up else _up(model, trunk, hips)
    names = [f"{model.joint(joint).name} {model.body(model.jnt_bodyid[joint]).name}" for joint in joints[::3]]
    forward = _axis(given.forward) if given.forward else _forward(hips, up, names, own[0])
    if abs(forward @ up) > 0.5:
        raise InputError("its forward and up are the same axis; set both in its TOML")
    forward = _unit(forward - up * (forward @ up))
    turn = np.array([forward, np.cross(up, forward), up])
    if not np.allclose(turn, np.eye(3)):
        changes.append(
            f"Turned the trunk's frame, whose {_named(forward)} points forward and {_named(up)} up, to face +x with "
            "+z up. Give the controller gravity and gyro in the new frame."
        )

    middle, thigh_m = turn @ hips.mean(axis=0), np.linalg.norm(data.xanchor[joints[2]] - data.xanchor[joints[1]])
    off_centre = np.linalg.norm(middle) > thigh_m / 2 or abs(middle[1]) > thigh_m / 200
    if off_centre:
        changes.append(f"Moved the trunk's origin {np.linalg.norm(middle):.3f} m, to between the hips.")
    shift = hips.mean(axis=0) * off_centre
    if len({(x > 0, y > 0) for x, y, _ in (hips - shift) @ turn.T}) < 4:
        raise InputError("its hips are not at the four corners of its trunk; check forward and up in its TOML")
    return Skeleton(model, data, trunk, joints, turn @ own.T, data.xpos[trunk] + own @ shift)


def _free_at(model: mujoco.MjModel, trunk: int) -> int | None:
    return int(model.jnt_qposadr[model.body_jntadr[trunk]]) if model.body_jntnum[trunk] else None


def _find_legs(model: mujoco.MjModel) -> tuple[int, np.ndarray]:
    """The robot is the tree with the most joints; whatever else moves is scenery."""
    if not model.njnt:
        raise InputError(f"it has no joints, and {_NEEDED}")
    roots = model.body_rootid[model.jnt_bodyid]
    own = np.flatnonzero(roots == np.bincount(roots).argmax())
    free = model.jnt_type[own[0]] == _FREE
    joints = own[int(free) :]
    above = {int(joint): model.dof_parentid[model.jnt_dofadr[joint]] for joint in joints}
    limbs: list[list[int]] = []
    for joint, dof in above.items():  # a limb's joints come one after another
        if dof < 0 or model.dof_jntid[dof] not in above:
            limbs.append([])
        limbs[-1].append(joint)

    def names(ids: Iterable[int]) -> str:
        return listed(model.joint(i).name or f"joint {i}" for i in ids)

    sizes = [len(limb) for limb in limbs]
    if not free and np.bincount(roots).tolist().count(3) == 4:
        raise InputError("its legs hang from the world, so its trunk is lost; give the URDF, or put them in one body")
    if not free and len(limbs) == 1 and model.jnt_type[joints[0]] == _HINGE and len(joints) < 12:
        raise InputError(f"it is an arm, with {sizes[0]} joints on a fixed base, and {_NEEDED}")
    if not free and (len(limbs) == 1 or model.body_jntnum[roots[own[0]]]):
        raise InputError("its trunk is not free to move; give that body a <freejoint/> and no other joint")
    if len(limbs) == 2:
        raise InputError(f"it is a biped, with two limbs, and {_NEEDED}")
    turns_freely = ~model.jnt_limited[joints].astype(bool) | (np.ptp(model.jnt_range[joints], axis=1) > 2 * np.pi)
    if sizes == [4] * 4 and turns_freely[3::4].all():
        raise InputError(f"it has wheels ({names(joints[3::4])}), and qw-jax trains only robots that walk on feet")
    if sizes.count(3) == 4 and len(limbs) > 4:
        extra = names(joint for limb in limbs if len(limb) != 3 for joint in limb)
        raise InputError(f"it has joints besides those of its legs ({extra}); remove them, or make them fixed")
    if sizes != [3] * 4:
        shape = f"{len(limbs)} limbs, of {', '.join(map(str, sizes))} joints" if limbs else "no limbs"
        raise InputError(f"it has {shape}, and {_NEEDED}")
    if len(others := joints[model.jnt_type[joints] != _HINGE]):
        raise InputError(f"it has joints that are not hinges ({names(others)}), and {_NEEDED}")
    if any(model.dof_jntid[above[last]] != middle for _, middle, last in limbs):
        raise InputError(f"its limbs fork, and {_NEEDED} in a row")
    return int(roots[own[0]]), joints


def _refuse_couplings(model: mujoco.MjModel, trunk: int) -> None:
    if model.ntendon or model.eq_active0.any():
        raise InputError("it has tendons or equality constraints, which training cannot reproduce; remove them")
    if model.body_gravcomp[model.body_rootid == trunk].any():
        raise InputError("it has bodies with gravcomp, which training cannot reproduce; remove that")


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def _axis(name: str) -> np.ndarray:
    return np.eye(3)["xyz".index(name[1])] * (1 if name[0] == "+" else -1)


def _nearest_axis(direction: np.ndarray) -> str:
    index = np.abs(direction).argmax()
    return "-+"[int(direction[index] > 0)] + "xyz"[index]


def _snapped(direction: np.ndarray) -> np.ndarray:
    axis = _axis(_nearest_axis(direction))
    return axis if axis @ _unit(direction) > SNAP_COSINE else _unit(direction)


def _named(direction: np.ndarray) -> str:
    return _nearest_axis(direction) if np.abs(direction).max() > 0.9999 else f"direction {direction.round(3).tolist()}"


def _up(model: mujoco.MjModel, trunk: int, hips: np.ndarray) -> np.ndarray:
    """The normal of the hips' plane, on the side that is up where the file or a keyframe places the robot."""
    normal, at = np.linalg.svd(hips - hips.mean(axis=0))[2][2], _free_at(model, trunk)
    for turn in [model.body_quat[trunk], *([] if at is None else model.key_qpos[:, at + 3 : at + 7])]:
        down = np.empty(3)
        mujoco.mju_rotVecQuat(down, _unit(model.opt.gravity), turn * [1, -1, -1, -1])
        if abs(down @ normal) > 0.5:
            return _snapped(-np.sign(down @ normal) * normal)
    raise InputError('it lies on its side or has no gravity; name its upward axis in its TOML, as in up = "+z"')


def _forward(hips: np.ndarray, up: np.ndarray, names: list[str], world_x: np.ndarray) -> np.ndarray:
    """Towards the two legs named as front ones; else along the trunk, the way that its +x or the world's goes."""
    level = hips - hips.mean(axis=0)
    level -= np.outer(level @ up, up)
    front = [bool(FRONT_NAME.search(name)) for name in names]
    if sum(front) == 2:
        return _snapped(level[front].mean(axis=0))
    _, (length, _, _), (along, _, _) = np.linalg.svd(level)
    if np.linalg.norm(level[:, 0]) > 0.85 * length:  # nearly square trunks too
        return _axis("+x")
    lean = next(x for x in (along @ world_x, along[1], along[2], along[0]) if abs(x) > 0.5)
    return _snapped(np.sign(lean) * along)
