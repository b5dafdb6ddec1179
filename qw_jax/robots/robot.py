"""A quadruped, read from an MJCF in the plain form of those in mjcf/. `importer` brings others into that form."""

import json
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import mujoco
import numpy as np

from qw_jax.errors import InputError
from qw_jax.robots.anatomy import OTHER_SIDE, Anatomy
from qw_jax.robots.importer.bulk import check_bulk, read_robot_text
from qw_jax.robots.importer.overrides import Overrides, read_overrides
from qw_jax.robots.shipped import robot_file, robot_names
from qw_jax.robots.size import Size

SYMMETRY_SHARE = 0.01  # of the leg length: how far a link may be from its mirror image


@dataclass(frozen=True, eq=False)
class Robot:
    """Ids refer to `model`, and are in the order of `Anatomy`, whatever the order in the file."""

    xml: str
    model: mujoco.MjModel
    trunk: int
    links: np.ndarray  # (4, 3) body ids
    feet: np.ndarray  # (4,) geom ids
    origin: Literal["shipped", "imported", "stored"] = "stored"  # the last, if a run or a policy holds it

    @property
    def name(self) -> str:
        return self.model.names.split(b"\0")[0].decode()

    @property
    def joints(self) -> np.ndarray:
        return self.model.body_jntadr[self.links.ravel()]

    @property
    def mass_kg(self) -> float:
        return float(self.model.body_subtreemass[self.trunk])

    @property
    def weight_n(self) -> float:
        return self.mass_kg * -float(self.model.opt.gravity[2])

    @property
    def leg_length_m(self) -> float:
        """Thigh plus calf."""
        offsets = self.model.body_pos[self.links[0, 2]], self.model.geom_pos[self.feet[0]]
        return float(np.linalg.norm(offsets, axis=1).sum())

    @property
    def size(self) -> Size:
        return Size(self.mass_kg, self.leg_length_m)

    @property
    def has_own_stops(self) -> bool:
        """Training takes its joints' `solreflimit` and `solimplimit`. A stored robot keeps what it was trained with."""
        return _numbers(self.model, "qw_own_stops") is not None

    @property
    def foot_radius_m(self) -> float:
        """Of the spheres that are the feet, or that stand in for them in training."""
        stored = _numbers(self.model, "qw_foot_radius")
        return float(self.model.geom_size[self.feet[0], 0] if stored is None else stored[0])

    @property
    def changes(self) -> list[str]:
        """What the importer changed in the user's file, and why."""
        return _stored(self.model, "qw_changes") or []

    @property
    def standing_height_m(self) -> float:
        return float(self.model.key("home").qpos[2])

    @cached_property
    def _servos(self) -> np.ndarray:
        return np.array([list(self.model.actuator_trnid[:, 0]).index(joint) for joint in self.joints])

    @property
    def usual_gains(self) -> tuple[float, float]:
        """The kp and kd of the file's position servos."""
        kp, kd = -self.model.actuator_biasprm[self._servos, 1:3].mean(axis=0)
        return float(kp), float(kd)

    @property
    def joint_friction_nm(self) -> np.ndarray:
        return self.model.dof_frictionloss[self.model.jnt_dofadr[self.joints]]

    @cached_property
    def speed_limits_rad_s(self) -> np.ndarray | None:
        stored = _numbers(self.model, "speed_limits")
        return None if stored is None else np.resize(stored, 12)

    @cached_property
    def anatomy(self) -> Anatomy:
        axes = self.model.jnt_axis[self.joints].reshape(4, 3, 3)
        return Anatomy(
            joint_names=tuple(self.model.joint(joint).name for joint in self.joints),
            foot_names=tuple(self.model.geom(foot).name for foot in self.feet),
            default_pose=self.model.key("home").qpos[self.model.jnt_qposadr[self.joints]],
            joint_limits=self.model.jnt_range[self.joints],
            torque_limits=self.model.actuator_forcerange[self._servos, 1],
            mirror_signs=np.sign((axes * [-1, 1, -1] * axes[OTHER_SIDE]).sum(axis=-1)).ravel(),
        )

    @property
    def is_symmetric(self) -> bool:
        """Each leg, in its default pose, is the mirror image of the one across."""
        offsets, pose = self.model.body_pos[self.links], self.anatomy.default_pose.reshape(4, 3)
        same_shape = np.allclose(offsets * [1, -1, 1], offsets[OTHER_SIDE], atol=SYMMETRY_SHARE * self.leg_length_m)
        return same_shape and np.allclose(pose * self.anatomy.mirror_signs.reshape(4, 3), pose[OTHER_SIDE], atol=0.02)


def load_robot(name_or_file: str | Path, *, as_stored: bool = False) -> Robot:
    """A shipped robot by its name, or any other by its file, which is imported unless it is taken `as_stored`."""
    file, shipped = robot_file(name_or_file), name_or_file in robot_names()
    text, given = read_robot_text(file), Overrides() if as_stored or shipped else read_overrides(file)
    try:
        if as_stored or shipped:
            return replace(robot_from_xml(text), origin="shipped" if shipped else "stored")
        return replace(_imported(text, file, given), origin="imported")
    except ValueError as error:
        reason = "".join(filter(str.isprintable, " ".join(str(error).split()))).rstrip(".")
        raise InputError(f"Cannot use the robot in {file}: {reason}.") from None


def _imported(text: str, file: Path, given: Overrides) -> Robot:
    check_bulk(text, file)
    _refuse_control_characters(given.name or "")
    if 'name="qw_changes"' not in text or given != Overrides():
        from qw_jax.robots.importer.plain import plain_mjcf  # SciPy takes a second to load

        text = plain_mjcf(text, file, given)
    robot = robot_from_xml(text)
    _refuse_control_characters(*robot.model.names.decode().split("\0"), *robot.changes)
    return robot


def _refuse_control_characters(*names: str) -> None:
    """They would reach terminals, reports and the ONNX file."""
    for name in names:
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise InputError(f"there is a control character in {name!r}; remove it")


def robot_from_xml(xml: str) -> Robot:
    model = mujoco.MjModel.from_xml_string(xml)
    kinds = list(model.jnt_type)
    _require(kinds == [mujoco.mjtJoint.mjJNT_FREE] + [mujoco.mjtJoint.mjJNT_HINGE] * 12, "a free trunk and 12 hinges")
    trunk = int(model.jnt_bodyid[0])
    links = np.arange(trunk + 1, trunk + 13).reshape(4, 3)
    parents = np.column_stack([np.full(4, trunk), links[:, :2]])
    _require(
        model.nbody == 14 and (model.body_parentid[links] == parents).all() and (model.body_jntnum[links] == 1).all(),
        "four legs of three bodies with one hinge each, and no other body",
    )
    hips = model.body_pos[links[:, 0]]
    _require(len({(x > 0, y > 0) for x, y, _ in hips}) == 4, "a hip at each corner of a trunk that faces +x")
    links = links[np.lexsort((hips[:, 1] > 0, hips[:, 0] < 0))]
    robot = Robot(xml, model, trunk, links, np.array([_foot(model, calf) for calf in links[:, 2]]))
    _check_details(robot)
    return robot


def _foot(model: mujoco.MjModel, calf: int) -> int:
    """The one that the importer chose, or else the colliding sphere that is farthest from the knee."""
    for name in _stored(model, "qw_feet") or ():
        if model.geom(name).bodyid == calf:
            return model.geom(name).id
    spheres = np.flatnonzero(
        (model.geom_bodyid == calf)
        & (model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE)
        & (model.geom_contype | model.geom_conaffinity > 0)
    )
    _require(len(spheres) > 0, "a sphere as the foot of each leg")
    return int(spheres[np.linalg.norm(model.geom_pos[spheres], axis=1).argmax()])


def _check_details(robot: Robot) -> None:
    model, joints = robot.model, robot.joints
    _require(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home") >= 0, "a keyframe named 'home'")
    _require(
        sorted(model.actuator_trnid[:, 0]) == sorted(joints)
        and (model.actuator_biasprm[:, 1] < 0).all()
        and (model.actuator_gear[:, 0] == 1).all()
        and model.actuator_forcelimited.all(),
        "one position servo with a forcerange and no gear on each hinge",
    )
    _require(model.jnt_limited[joints].all(), "a range on each hinge")
    _require(all(robot.anatomy.joint_names + robot.anatomy.foot_names), "a name on each hinge and foot")
    _require(
        (model.body_quat[robot.links, 0] == 1).all() and not model.jnt_pos.any() and not model.qpos0[7:].any(),
        "unrotated leg bodies, each with its hinge at its origin and no ref",
    )
    _require(not (model.neq or model.ntendon), "no tendons or equalities")
    one_size = np.ptp(model.geom_size[robot.feet, 0]) == 0 or _numbers(model, "qw_foot_radius") is not None
    _require(one_size, "feet of one size")


def _numbers(model: mujoco.MjModel, name: str) -> np.ndarray | None:
    return model.numeric(name).data if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, name) >= 0 else None


def _stored(model: mujoco.MjModel, name: str) -> Any:
    """The JSON in one of the model's custom texts, or None."""
    text = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT, name)
    return json.loads(model.text_data[model.text_adr[text] :].split(b"\0")[0]) if text >= 0 else None


def _require(holds: object, need: str) -> None:
    if not holds:
        raise InputError(f"it needs {need}")
