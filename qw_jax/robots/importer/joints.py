"""The joints' limits, friction and motors, with figures sized for the robot where the file has none that are real."""

from dataclasses import dataclass

import mujoco
import numpy as np

from qw_jax.errors import InputError
from qw_jax.robots.importer.overrides import Overrides, overridden
from qw_jax.robots.importer.skeleton import Skeleton, listed
from qw_jax.robots.size import Size

DAMPING_PER_KD = 0.02  # the A1's
SLOW_SHARE = 0.1  # of the speed limit for its size
# How many times the figure for the robot's size a file's own may be, or for gains also how many times less.
PLACEHOLDER_TORQUE, PLACEHOLDER_SPEED, FAR_KP, FAR_KD = 4, 5, 3, 5


@dataclass(frozen=True, eq=False)
class Joints:
    """Arrays are in the file's order of joints."""

    kp: float
    kd: float
    torque_limits: np.ndarray
    speed_limits: np.ndarray
    damping: np.ndarray
    friction: np.ndarray
    armature: np.ndarray


def figures(values: np.ndarray | float) -> str:
    """One number, or the least and the greatest."""
    return " to ".join(dict.fromkeys(f"{x:.4g}" for x in (np.min(values), np.max(values))))


def find_joints(skeleton: Skeleton, size: Size, speeds: np.ndarray, given: Overrides, changes: list[str]) -> Joints:
    """`speeds` are the file's limits, and infinite where it has none."""
    model, names = skeleton.model, skeleton.joint_names
    dofs = model.jnt_dofadr[skeleton.joints]

    def settled(
        key: str, found: np.ndarray, unreal: np.ndarray | bool = False, sized: float = 0, why: str = ""
    ) -> np.ndarray:
        values = overridden(np.where(unreal, np.nan, found), getattr(given, key), key, names)
        if getattr(given, key) is not None:
            changes.append(f"Took {key} from the TOML.")
        if (open_ := np.isnan(values)).any():
            sized = float(f"{sized:.2g}")
            where = "every joint" if open_.all() else listed(np.array(names)[open_])
            changes.append(f"Set {key} of {where} to {sized:g}, for its size: {why.format(figures(found[open_]))}.")
        return np.where(open_, sized, values)

    def limit(key: str, found: np.ndarray, sized: float, placeholder_factor: float, unit: str) -> np.ndarray:
        why = f"the file's {{}} {unit} is no real motor's limit" if np.isfinite(found).all() else "the file has none"
        return settled(key, found, found > placeholder_factor * sized, sized, why)

    kp, kd, torque, motor_damping, motor_armature = _motors(skeleton, changes).T
    damping, armature = model.dof_damping[dofs] + motor_damping, model.dof_armature[dofs] + motor_armature
    stands_in = damping > size.kd
    why = "the file's {} stands in for a servo's kd, which the real joint lacks; set damping in the TOML to keep it"
    damping = settled("damping", damping, stands_in, DAMPING_PER_KD * size.kd, why)
    why = "the file has none, and real rotors have inertia"
    armature = settled("armature", armature, armature == 0, size.armature, why)
    torque = limit("torque_limits", torque, size.torque_limit_nm, PLACEHOLDER_TORQUE, "Nm")
    speeds = limit("speed_limits", speeds, size.speed_limit_rad_s, PLACEHOLDER_SPEED, "rad/s")
    if given.speed_limits is None and speeds.min() < SLOW_SHARE * size.speed_limit_rad_s:
        changes.append(
            f"Kept speed limits of {figures(speeds)} rad/s, which may be too low to walk; set speed_limits in the "
            "TOML if the motors are faster."
        )
    friction = settled("friction", model.dof_frictionloss[dofs])
    gains = _usual_gains(kp, kd, bool(stands_in.any()), size, given, changes)
    return Joints(*gains, torque, speeds, damping, friction, armature)


def _usual_gains(
    kp: np.ndarray, kd: np.ndarray, damping_stands_in: bool, size: Size, given: Overrides, changes: list[str]
) -> tuple[float, float]:
    """Those of the file's servos, if they are real and suit its size."""
    real = (kp > 0).all() and (kd > 0).all() and not damping_stands_in
    suited = real and 1 / FAR_KP < kp.mean() / size.kp < FAR_KP and 1 / FAR_KD < kd.mean() / size.kd < FAR_KD
    usual_kp = given.kp or float(kp.mean() if suited else f"{size.kp:.2g}")
    usual_kd = given.kd or float(kd.mean() if suited else f"{usual_kp * size.kd / size.kp:.2g}")
    if given.kp or given.kd or not suited or np.ptp(kp) or np.ptp(kd):
        source = "from the TOML" if given.kp or given.kd else "the mean" if suited else "for its size"
        before = f"servos of kp {figures(kp)} and kv {figures(kd)}" if kp.any() else "no position servos"
        before += ", far from what suits it" if real and not suited else ""
        changes.append(
            f"Set the usual gains to kp {usual_kp:.3g} and kd {usual_kd:.3g}, {source}: the file has {before}."
        )
    return usual_kp, usual_kd


def _motors(skeleton: Skeleton, changes: list[str]) -> np.ndarray:
    """The kp, kd, torque limit, damping and armature that each joint gets from the actuators on it."""
    model, rows, reshaped = skeleton.model, [], skeleton.model.nu != 12
    on_joints = np.isin(model.actuator_trntype, [mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT])
    driving = [np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == joint)) for joint in skeleton.joints]
    for joint, name, actuators in zip(skeleton.joints, skeleton.joint_names, driving, strict=True):
        if not len(actuators) and any(map(len, driving)):
            raise InputError(f"its joint {name} has no actuator, and qw-jax drives all twelve; add one")
        kp, kd, limits = 0.0, 0.0, []
        for actuator in map(model.actuator, actuators):
            gear, biased = abs(actuator.gear[0]), actuator.biastype[0] != mujoco.mjtBias.mjBIAS_NONE
            kp, kd = np.array([kp, kd]) - biased * actuator.biasprm[1:3] * gear**2
            bounds = [np.abs(actuator.forcerange).max()] * bool(actuator.forcelimited[0])
            bounds += [np.abs(actuator.ctrlrange * actuator.gainprm[0]).max()] * bool(
                actuator.ctrllimited[0] and not biased
            )
            limits.append(gear * min(bounds, default=np.inf))
            reshaped |= actuator.gear[0] != 1 or not actuator.forcelimited[0] or actuator.dyntype[0] != 0
        limit = max(limits, default=np.inf)
        if model.jnt_actfrclimited[joint]:
            limit, reshaped = min(limit, np.abs(model.jnt_actfrcrange[joint]).max()), True
        squared_gears = model.actuator_gear[actuators, 0] ** 2
        passive = model.actuator_damping[actuators] @ squared_gears, model.actuator_armature[actuators] @ squared_gears
        reshaped |= any(passive)
        rows.append((kp, kd, limit, *passive))
    if reshaped:
        changes.append(
            "Gave each joint one ideal position servo with its torque limit, since controllers give targets."
        )
    return np.array(rows)
