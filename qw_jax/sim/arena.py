"""The evaluation scene for C MuJoCo: the robot with all its collision geometry, on real terrain geoms."""

from dataclasses import dataclass

import mujoco
import numpy as np

from qw_jax.sim.robot import Robot

TIMESTEP_S = 0.001
RAMP_LENGTH_M = 0.5
_OBJECT, _SENSOR = mujoco.mjtObj, mujoco.mjtSensor
_FOUND, _FORCE = 1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE)
_STRONGEST = 2  # MuJoCo's `reduce="maxforce"`
# Where things are in the scene's sensor data: 13 numbers for each foot, then 1 for the trunk.
TOUCHING, LOAD, POSITION, VELOCITY, SPIN = 0, 1, slice(4, 7), slice(7, 10), slice(10, 13)
FOOT_SENSORS = 13


@dataclass(frozen=True)
class Ground:
    """A level floor; with `ramp_deg`, a ramp rises along +x from `ramp_start_m` to a level platform."""

    friction: float
    ramp_deg: float = 0.0
    ramp_start_m: float = 0.0

    @property
    def ramp_top_m(self) -> tuple[float, float]:
        """The x and z of the ramp's upper edge."""
        angle = np.radians(self.ramp_deg)
        return self.ramp_start_m + RAMP_LENGTH_M * np.cos(angle), RAMP_LENGTH_M * np.sin(angle)


def _add_ground(spec: mujoco.MjSpec, ground: Ground) -> None:
    checks = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_CHECKER, "rgb1": [0.82, 0.72, 0.58], "rgb2": [0.76, 0.66, 0.52]}
    spec.add_texture(name="qw_floor", type=mujoco.mjtTexture.mjTEXTURE_2D, width=64, height=64, **checks)
    material = spec.add_material(name="qw_floor", texuniform=True, texrepeat=[10, 10])
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "qw_floor"
    sky = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_GRADIENT, "rgb1": [0.62, 0.72, 0.84], "rgb2": [0.8, 0.85, 0.9]}
    spec.add_texture(name="qw_sky", type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, width=32, height=192, **sky)
    spec.visual.headlight.ambient = [0.5] * 3
    spec.visual.quality.shadowsize = 2048  # the default is slow without a GPU
    shared = {"material": "qw_floor", "friction": [ground.friction, 0.005, 0.0001], "contype": 1, "conaffinity": 1}
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 0.1], **shared)
    if ground.ramp_deg:
        box, angle, (top_x, top_z) = mujoco.mjtGeom.mjGEOM_BOX, np.radians(ground.ramp_deg), ground.ramp_top_m
        depth, half_width = 0.05, 3.0
        centre = [(ground.ramp_start_m + top_x) / 2 + depth * np.sin(angle), 0, top_z / 2 - depth * np.cos(angle)]
        tilt = [np.cos(angle / 2), 0, -np.sin(angle / 2), 0]
        spec.worldbody.add_geom(type=box, size=[RAMP_LENGTH_M / 2, half_width, depth], pos=centre, quat=tilt, **shared)
        spec.worldbody.add_geom(type=box, size=[10, half_width, depth], pos=[top_x + 10, 0, top_z - depth], **shared)


def arena(robot: Robot, ground: Ground) -> mujoco.MjModel:
    """The robot's joints, bodies and keyframe keep their ids. Its actuators are off: motors apply joint torques."""
    spec = mujoco.MjSpec.from_string(robot.xml)
    for element in [*spec.worldbody.geoms, *spec.worldbody.lights, *spec.sensors]:
        spec.delete(element)
    _add_ground(spec, ground)
    spec.option.timestep, spec.option.iterations, spec.option.tolerance = TIMESTEP_S, 100, 1e-8
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION

    world = {"objtype": _OBJECT.mjOBJ_BODY, "objname": "world", "type": _SENSOR.mjSENS_CONTACT}
    for name in robot.anatomy.foot_names:
        spec.geom(name).friction[0] = ground.friction  # MuJoCo takes the larger friction, or that of a priority geom
        fields = [_FOUND | _FORCE, _STRONGEST, 1]
        spec.add_sensor(reftype=_OBJECT.mjOBJ_GEOM, refname=name, intprm=fields, **world)
        for kind in (_SENSOR.mjSENS_FRAMEPOS, _SENSOR.mjSENS_FRAMELINVEL, _SENSOR.mjSENS_FRAMEANGVEL):
            spec.add_sensor(type=kind, objtype=_OBJECT.mjOBJ_GEOM, objname=name)
    trunk = spec.bodies[robot.trunk]
    trunk.add_light(
        mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM, pos=[0.3, -0.5, 2], dir=[-0.15, 0.25, -1], diffuse=[0.4] * 3
    )
    trunk.name = trunk.name or "qw_trunk"
    spec.add_sensor(reftype=_OBJECT.mjOBJ_BODY, refname=trunk.name, intprm=[_FOUND, 0, 1], **world)
    return spec.compile()
