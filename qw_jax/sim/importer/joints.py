"""The joints' limits, friction and motors, with figures sized for the robot where the file has none that are real."""

from dataclasses import dataclass

import mujoco
import numpy as np

from qw_jax.errors import InputError
from qw_jax.sim.importer.overrides import Overrides, overridden
from qw_jax.sim.importer.skeleton import Skeleton, listed

# The A1's figures, in units of its weight times its leg length, or of its mass times that length squared.
KP_PER_LOAD, TORQUE_PER_LOAD, ARMATURE_PER_INERTIA = 0.37, 0.62, 0.0045
KD_PER_KP_S, A1_LEG_M, DAMPING_PER_KD = 0.025, 0.4, 0.02
PLACEHOLDER_PER_LOAD = 2.5


@dataclass(frozen=True, eq=False)
class Joints:
    """Arrays are in the file's order of joints."""

    kp: float
    kd: float
    torque_limits: np.ndarray
    speed_limits: np.ndarray | None
    damping: np.ndarray
    friction: np.ndarray
    armature: np.ndarray


def figures(values: np.ndarray | float) -> str:
    """One number, or the least and the greatest."""
    return " to ".join(dict.fromkeys(f"{x:.4g}" for x in (np.min(values), np.max(values))))


def find_joints(
    skeleton: Skeleton, leg_length_m: float, speed_limits: np.ndarray | None, given: Overrides, changes: list[str]
) -> Joints:
    model, names = skeleton.model, skeleton.joint_names
    mass_kg, dofs = model.body_subtreemass[skeleton.trunk], model.jnt_dofadr[skeleton.joints]
    load_nm = 9.81 * mass_kg * leg_length_m
    sized_kp = KP_PER_LOAD * load_nm
    kd_per_kp = KD_PER_KP_S * np.sqrt(leg_length_m / A1_LEG_M)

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

    kp, kd, torque, motor_damping, motor_armature = _motors(skeleton, changes).T
    damping, armature = model.dof_damping[dofs] + motor_damping, model.dof_armature[dofs] + motor_armature
    stands_in = damping > sized_kp * kd_per_kp
    why = "the file's {} stands in for a servo's kd, which the real joint lacks; set damping in the TOML to keep it"
    damping = settled("damping", damping, stands_in, DAMPING_PER_KD * sized_kp * kd_per_kp, why)
    why = "the file has none, and real rotors have inertia"
    armature = settled("armature", armature, armature == 0, ARMATURE_PER_INERTIA * mass_kg * leg_length_m**2, why)
    why = "the file's {} Nm is no real motor's limit" if np.isfinite(torque).all() else "the file has none"
    torque = settled("torque_limits", torque, torque > PLACEHOLDER_PER_LOAD * load_nm, TORQUE_PER_LOAD * load_nm, why)
    if given.speed_limits is not None:
        speed_limits = settled("speed_limits", np.full(12, 1e3) if speed_limits is None else speed_limits)
    friction = settled("friction", model.dof_frictionloss[dofs])

    real_servos = (kp > 0).all() and (kd > 0).all() and not stands_in.any()
    usual_kp = given.kp or float(kp.mean() if real_servos else f"{sized_kp:.2g}")
    usual_kd = given.kd or float(kd.mean() if real_servos else f"{usual_kp * kd_per_kp:.2g}")
    if given.kp or given.kd or not real_servos or np.ptp(kp) or np.ptp(kd):
        source = "from the TOML" if given.kp or given.kd else "the mean" if real_servos else "for its size"
        before = f"servos of kp {figures(kp)} and kv {figures(kd)}" if kp.any() else "no position servos"
        changes.append(
            f"Set the usual gains to kp {usual_kp:.3g} and kd {usual_kd:.3g}, {source}: the file has {before}."
        )
    return Joints(usual_kp, usual_kd, torque, speed_limits, damping, friction, armature)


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
