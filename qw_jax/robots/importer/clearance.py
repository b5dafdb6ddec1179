"""Clearing what a standing robot would touch only because its collision shapes are rough."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from qw_jax.robots.importer.shapes import Shape, as_mesh, clipped
from qw_jax.robots.importer.skeleton import listed
from qw_jax.robots.importer.stance import Leg

NEAR_SHARE = 0.005  # of the leg length: shapes this close count as touching
LEAN_RAD, STRIDE_RAD = 0.15, 0.6  # of a lower leg, each way from the pose: under load, and through a step
SOFT_IMPEDANCE = 0.5  # a foot whose solimp starts lower sinks by about half of solimp's width
TRIM_SHARE = 0.025  # of the leg length: how far above the sole a trimmed shape ends


def bare_feet(shapes: list[Shape], feet: list[Shape], legs: list[Leg], pose: np.ndarray, changes: list[str]) -> None:
    """Trim, in `shapes`, whatever else on a lower leg would meet the floor with the foot or before it."""
    wrapped = []
    for foot, leg, angles in zip(feet, legs, pose.reshape(4, 3), strict=True):
        first_impedance, _, width_m, *_ = foot.fields["solimp"]
        near_m = NEAR_SHARE * leg.length_m + (first_impedance < SOFT_IMPEDANCE) * width_m / 2
        standing, stepping = _downs(leg, angles, LEAN_RAD), _downs(leg, angles, STRIDE_RAD)
        for shape in [s for s in shapes if s.link == foot.link and s.on_ground and s is not foot]:
            if (_reach_m(shape, standing) < _reach_m(foot, standing) - near_m).all():
                continue
            points = shape.surface
            for down, sole_m in zip(stepping, _reach_m(foot, stepping), strict=True):
                points = clipped(points, down, sole_m - near_m - TRIM_SHARE * leg.length_m)
            at = shapes.index(shape)
            shapes[at : at + 1] = [as_mesh(shape, points)] if len(points) else []
            wrapped.append(foot.name)
    if wrapped:
        changes.append(f"Trimmed the shapes that wrap {listed(wrapped)}, so that the feet meet the floor first.")


def _downs(leg: Leg, angles: np.ndarray, lean_rad: float) -> np.ndarray:
    """Straight down in the lower leg's frame: in the pose, and leaning forward and back."""
    frame = leg.placed(angles, np.eye(3)) - leg.placed(angles, np.zeros(3))
    return Rotation.from_rotvec(np.outer([-lean_rad, 0, lean_rad], [0, 1, 0])).apply([0, 0, -1]) @ frame.T


def _reach_m(shape: Shape, directions: np.ndarray) -> np.ndarray:
    return (shape.surface @ directions.T).max(axis=0)


def exclude_overlaps(spec: mujoco.MjSpec, leg_length_m: float, changes: list[str]) -> None:
    """No real links overlap in the standing pose, but the hulls of hollow ones do."""
    model = spec.compile()
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_OVERRIDE
    model.opt.o_margin = NEAR_SHARE * leg_length_m
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    mujoco.mj_fwdPosition(model, data)
    pairs = sorted({tuple(sorted(both)) for both in model.geom_bodyid[data.contact.geom].tolist() if all(both)})
    names = [exclude(spec, spec.bodies[first], spec.bodies[second]) for first, second in pairs]
    if names:
        changes.append(f"Excluded contacts between links that overlap in the standing pose: {listed(names)}.")


def exclude(spec: mujoco.MjSpec, *both: mujoco.MjsBody) -> str:
    """Let two bodies pass through each other, and say which."""
    for body in both:
        body.name = body.name or f"link_{spec.bodies.index(body)}"
    spec.add_exclude(bodyname1=both[0].name, bodyname2=both[1].name)
    return f"{both[0].name} with {both[1].name}"
