"""The pose in which the robot stands: a keyframe's if one fits, else one that puts each foot under its hip."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from qw_jax.errors import InputError
from qw_jax.robots.importer.overrides import Overrides, overridden
from qw_jax.robots.importer.shapes import Shape
from qw_jax.robots.importer.skeleton import Skeleton, listed

LEG_LENGTHS_M = (0.02, 3)
STANDING_SHARES = (0.45, 0.95)  # of the leg length, from hip down to foot: neither lying nor on straight legs
LEAST_BEND_RAD = 0.5  # a straighter knee can hardly lift its foot
SOLVED_SHARES = (0.68, 0.76, 0.6, 0.84, 0.52)  # the first that the ranges allow
INWARD_SHARE = 0.8  # before those: any lower, and knees that point at each other meet in a trot
UNEVEN_SHARE = 0.1  # of the leg length, between the highest foot and the lowest
OFF_CENTRE_SHARE = 0.25  # of the leg length, between the middle of the feet and that of the hips
MIRRORED_SHARE = 0.02  # of the leg length: feet set off this far, forward in front and backward behind
DEGREES = (13, 360)  # as radians, a limit between these would be over two turns; a larger one stands for none
NARROWEST_RAD = 0.2  # a robot with no wider range has radians that were read as degrees
FREE_JOINT_RAD = 1.5  # each way from the pose, for a joint with no range


@dataclass(frozen=True, eq=False)
class Leg:
    offsets: np.ndarray  # (3, 3) of each joint from the link before
    axes: np.ndarray  # (3, 3)
    foot: np.ndarray  # its surface, in the last link's frame

    @property
    def hip(self) -> np.ndarray:
        """Where the thigh turns, in the trunk's frame."""
        return self.offsets[:2].sum(axis=0)

    @property
    def foot_centre(self) -> np.ndarray:
        return (self.foot.min(axis=0) + self.foot.max(axis=0)) / 2

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm([self.offsets[2], self.foot_centre], axis=1).sum())

    def bend_rad(self, knee_angle: float) -> float:
        """Between thigh and lower leg, seen along the knee's axis."""
        axis = self.axes[2]
        thigh, lower = np.cross(
            axis, [self.offsets[2], Rotation.from_rotvec(axis * knee_angle).apply(self.foot_centre)]
        )
        return float(np.arctan2(np.linalg.norm(np.cross(thigh, lower)), thigh @ lower))

    def placed(self, angles: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Points of the last link, in the trunk's frame."""
        turns = Rotation.from_rotvec(self.axes * angles[:, None]).as_matrix()
        for offset, turn in zip(self.offsets[::-1], turns[::-1], strict=True):
            points = offset + points @ turn.T
        return points


def legs_of(skeleton: Skeleton, feet: list[Shape]) -> list[Leg]:
    anchors, axes = skeleton.data.xanchor[skeleton.joints], skeleton.data.xaxis[skeleton.joints] @ skeleton.axes.T
    parents = [link - 1 if link % 3 else -1 for link in range(12)]
    offsets = np.array([skeleton.place(parent, anchor) for parent, anchor in zip(parents, anchors, strict=True)])
    legs = [Leg(offsets[3 * i : 3 * i + 3], axes[3 * i : 3 * i + 3], foot.surface) for i, foot in enumerate(feet)]
    shortest_m, longest_m = LEG_LENGTHS_M
    for leg in legs:
        if not shortest_m <= leg.length_m <= longest_m:
            raise InputError(
                f"it has a leg of {leg.length_m:.3g} m, outside {shortest_m} to {longest_m} m; give lengths in metres"
            )
    return legs


def find_stance(
    skeleton: Skeleton, legs: list[Leg], given: Overrides, changes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The pose and the joint limits, in the file's order of joints."""
    model, names = skeleton.model, skeleton.joint_names
    limits = np.where(model.jnt_limited[skeleton.joints, None], model.jnt_range[skeleton.joints], [-np.inf, np.inf])
    limits = overridden(limits, given.joint_limits, "joint_limits", names)
    if given.joint_limits is not None:
        changes.append("Took joint_limits from the TOML.")
    _refuse_wrong_units(limits, names, given.joint_limits is not None)
    limits[(np.abs(limits) > DEGREES[1]).all(axis=1)] = -np.inf, np.inf
    if (locked := limits[:, 0] >= limits[:, 1]).any():
        raise InputError(f"the range of {listed(np.array(names)[locked])} is empty; widen it")

    pose = overridden(np.full(12, np.nan), given.pose, "pose", names)
    if (np.abs(pose) > 2 * np.pi).any():
        raise InputError("pose in its TOML seems to be in degrees; give it in radians")
    if np.isnan(pose).any():
        pose = np.where(np.isnan(pose), _own_pose(skeleton, legs, limits, given.keyframe, changes), pose)
    if given.pose is not None:
        changes.append("Took pose from the TOML.")
    if (outside := ~_within(pose, limits)).any():
        raise InputError(f"its pose is outside the range of {listed(np.array(names)[outside])}; correct its TOML")
    if (free := np.isinf(limits[:, 0])).any():
        changes.append(
            f"Limited {listed(np.array(names)[free])} to {FREE_JOINT_RAD} rad from the pose: the file gives no range."
        )
    return pose, np.where(free[:, None], pose[:, None] + [-FREE_JOINT_RAD, FREE_JOINT_RAD], limits)


def _refuse_wrong_units(limits: np.ndarray, names: list[str], from_toml: bool) -> None:
    ends = np.abs(limits)
    if (wide := ((DEGREES[0] < ends) & (ends <= DEGREES[1])).any(axis=1)).any():
        remedy = "give joint_limits in its TOML in radians" if from_toml else "give radians, there or in its TOML"
        low, high = limits[first := wide.argmax()]
        raise InputError(f"the range of {names[first]}, {low:g} to {high:g}, seems to be in degrees; {remedy}")
    if np.ptp(limits, axis=1).max() < NARROWEST_RAD:
        raise InputError(
            f"no joint can turn {NARROWEST_RAD} rad, as if radians were read as degrees; "
            'widen the ranges, or add <compiler angle="radian"/>'
        )


def _within(pose: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (limits[:, 0] <= pose) & (pose <= limits[:, 1])


def _stands(legs: list[Leg], pose: np.ndarray, limits: np.ndarray) -> bool:
    posed, length_m = list(zip(legs, pose.reshape(4, 3), strict=True)), legs[0].length_m
    feet = np.array([leg.placed(angles, leg.foot_centre) - leg.hip for leg, angles in posed]) / length_m
    lowest = np.array([leg.placed(angles, leg.foot)[:, 2].min() for leg, angles in posed]) / length_m
    bent = STANDING_SHARES[0] < -feet[:, 2].max() and -feet[:, 2].min() < STANDING_SHARES[1]
    bent &= min(leg.bend_rad(angles[2]) for leg, angles in posed) > LEAST_BEND_RAD
    balanced = np.ptp(lowest) < UNEVEN_SHARE and np.linalg.norm(feet[:, :2].mean(axis=0)) < OFF_CENTRE_SHARE
    return bool(bent and balanced and _within(pose, limits).all())


def _own_pose(
    skeleton: Skeleton, legs: list[Leg], limits: np.ndarray, wanted: str | None, changes: list[str]
) -> np.ndarray:
    model, at = skeleton.model, skeleton.model.jnt_qposadr[skeleton.joints]
    keys = {model.key(key).name or f"number {key}": model.key_qpos[key, at] for key in range(model.nkey)}
    if wanted and wanted not in keys:
        raise InputError(f"it has no keyframe '{wanted}', which its TOML names; correct the name")

    ranked = sorted(keys, key=lambda name: (name != "home", "stand" not in name.lower()))
    if chosen := wanted or next((name for name in ranked if _stands(legs, keys[name], limits)), None):
        if chosen != "home":
            changes.append(f"Took the standing pose from the keyframe '{chosen}'.")
        return keys[chosen]
    if _stands(legs, model.qpos0[at], limits):
        changes.append("Took the pose in which the file draws the robot, since no keyframe stands.")
        return model.qpos0[at]
    inward = _has_inward_knees(legs)
    for share in (INWARD_SHARE, *SOLVED_SHARES) if inward else SOLVED_SHARES:
        floor_z = float(np.mean([leg.hip[2] - share * leg.length_m for leg in legs]))
        solved = [
            _solved(leg, bounds, floor_z, knee_forward=inward and leg.hip[0] < 0)
            for leg, bounds in zip(legs, limits.reshape(4, 3, 2), strict=True)
        ]
        if not np.isnan(solved).any():
            knees = ", with the rear legs as mirror images of the front ones" if inward else ""
            changes.append(
                f"Put each foot under its hip, at {share:.0%} of the leg's length{knees}, since no keyframe stands."
            )
            return np.concatenate(solved)
    raise InputError("its feet cannot reach the floor under its hips; give a standing pose in its TOML")


def _has_inward_knees(legs: list[Leg]) -> bool:
    """The maker drew the rear legs as the front ones turned round: their feet are set off the other way."""
    outward = [leg.foot_centre[0] * np.sign(leg.hip[0]) / leg.length_m for leg in legs]
    return bool(min(outward) > MIRRORED_SHARE)


def _solved(leg: Leg, limits: np.ndarray, floor_z: float, knee_forward: bool) -> np.ndarray:
    """Of the angles that put the foot in place, those with the knee as wanted and the least turning; else NaNs."""
    target = [leg.hip[0], leg.placed(np.zeros(3), leg.foot_centre)[1], floor_z]

    def miss(angles: np.ndarray) -> np.ndarray:
        return (leg.placed(angles, leg.foot_centre) - target) / leg.length_m

    starts = [np.clip([0, a, b], *limits.T) for a, b in itertools.product((-1.0, 1.0), repeat=2)]
    fits = [least_squares(miss, start, bounds=limits.T, max_nfev=40) for start in starts]
    if not (found := [fit.x for fit in fits if np.linalg.norm(fit.fun) < 0.02]):
        return np.full(3, np.nan)

    def awkwardness(angles: np.ndarray) -> float:
        knee = leg.placed(angles, np.zeros(3))
        return np.abs(angles).sum() + 10 * (knee[2] > leg.hip[2]) + 3 * ((knee[0] > target[0]) != knee_forward)

    return np.clip(min(found, key=awkwardness).round(3), *limits.T)
