"""The evaluation scene for C MuJoCo: the robot with all its collision geometry, on real terrain geoms."""

import mujoco

from qw_jax.robots.robot import Robot
from qw_jax.terrain.geometry import Geometry
from qw_jax.terrain.protocol.house import Carpet
from qw_jax.terrain.protocol.projectiles import BALL_KG, BALL_RADIUS_M, Projectiles

TIMESTEP_S = 0.001
_OBJECT, _SENSOR, _GEOM = mujoco.mjtObj, mujoco.mjtSensor, mujoco.mjtGeom
_EVERYTHING = 2**31 - 1  # as a collision mask: whichever bits a robot's own file uses
_FOUND, _FORCE = 1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE)
_STRONGEST = 2  # MuJoCo's `reduce="maxforce"`
# Where things are in the scene's sensor data: 13 numbers for each foot, then 1 for the trunk.
TOUCHING, LOAD, POSITION, VELOCITY, SPIN = 0, 1, slice(4, 7), slice(7, 10), slice(10, 13)
FOOT_SENSORS = 13
PAYLOAD_ABOVE_SHARE, PAYLOAD_RADIUS_SHARE = 0.2, 0.15  # of the leg's length


def _add_ground(spec: mujoco.MjSpec, ground: Geometry, friction: float) -> None:
    checks = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_CHECKER, "rgb1": [0.82, 0.72, 0.58], "rgb2": [0.76, 0.66, 0.52]}
    spec.add_texture(name="qw_floor", type=mujoco.mjtTexture.mjTEXTURE_2D, width=64, height=64, **checks)
    material = spec.add_material(name="qw_floor", texuniform=True, texrepeat=[10, 10])
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "qw_floor"
    sky = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_GRADIENT, "rgb1": [0.62, 0.72, 0.84], "rgb2": [0.8, 0.85, 0.9]}
    spec.add_texture(name="qw_sky", type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, width=32, height=192, **sky)
    spec.visual.headlight.ambient = [0.5] * 3
    spec.visual.quality.shadowsize = 2048  # the default is slow without a GPU
    frictions = [friction, 0.005, 0.0001]  # sliding, spinning and rolling
    shared = {"material": "qw_floor", "friction": frictions, "contype": _EVERYTHING, "conaffinity": _EVERYTHING}
    for geom in ground.geoms(spec):
        spec.worldbody.add_geom(**geom, **shared)


def _add_ball(spec: mujoco.MjSpec) -> None:
    """Add the ball that is thrown at the robot. It comes last in `qpos` and `qvel`, and waits out of the way."""
    ball = spec.worldbody.add_body(name="qw_ball", pos=[0, -20, BALL_RADIUS_M])
    ball.add_freejoint()
    inertia = [0.4 * BALL_KG * BALL_RADIUS_M**2] * 3
    ball.mass, ball.inertia, ball.ipos, ball.explicitinertial = BALL_KG, inertia, [0, 0, 0], True
    solid = {"contype": _EVERYTHING, "conaffinity": _EVERYTHING, "mass": BALL_KG}
    ball.add_geom(type=_GEOM.mjGEOM_SPHERE, size=[BALL_RADIUS_M, 0, 0], rgba=[0.8, 0.25, 0.2, 1], **solid)
    for key in spec.keys:
        if len(key.qpos):
            key.qpos = [*key.qpos, *ball.pos, 1, 0, 0, 0]
        key.qvel = []


def _add_payload(trunk: mujoco.MjsBody, robot: Robot, payload_kg: float) -> None:
    """Add a solid ball above the trunk's centre of mass. Without a payload it is weightless, so that runs with and
    without one have models of one layout."""
    centre = robot.model.body_ipos[robot.trunk] + [0, 0, PAYLOAD_ABOVE_SHARE * robot.leg_length_m]
    inertia = [0.4 * payload_kg * (PAYLOAD_RADIUS_SHARE * robot.leg_length_m) ** 2] * 3
    trunk.add_body(pos=centre, mass=payload_kg, inertia=inertia, ipos=[0, 0, 0], explicitinertial=True)


def arena(robot: Robot, ground: Geometry, friction: float = 1.0, payload_kg: float | None = None) -> mujoco.MjModel:
    """The robot on a terrain, as a model for C MuJoCo.

    The robot's joints, bodies and keyframe keep their ids. Its actuators are off: motors apply joint torques.
    """
    spec = mujoco.MjSpec.from_string(robot.xml)
    for element in [*spec.worldbody.geoms, *spec.worldbody.lights, *spec.sensors]:
        spec.delete(element)
    _add_ground(spec, ground, friction)
    if isinstance(ground, Projectiles):
        _add_ball(spec)
    spec.option.timestep, spec.option.iterations, spec.option.tolerance = TIMESTEP_S, 100, 1e-8
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION

    world = {"objtype": _OBJECT.mjOBJ_BODY, "objname": "world", "type": _SENSOR.mjSENS_CONTACT}
    for name in robot.anatomy.foot_names:
        spec.geom(name).friction[0] = friction  # MuJoCo takes the larger friction, or that of a priority geom
        if isinstance(ground, Carpet):
            ground.soften(spec.geom(name))
        fields = [_FOUND | _FORCE, _STRONGEST, 1]
        spec.add_sensor(reftype=_OBJECT.mjOBJ_GEOM, refname=name, intprm=fields, **world)
        for kind in (_SENSOR.mjSENS_FRAMEPOS, _SENSOR.mjSENS_FRAMELINVEL, _SENSOR.mjSENS_FRAMEANGVEL):
            spec.add_sensor(type=kind, objtype=_OBJECT.mjOBJ_GEOM, objname=name)
    trunk = spec.bodies[robot.trunk]
    if payload_kg is not None:
        _add_payload(trunk, robot, payload_kg)
    sun = {"type": mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, "dir": [-0.15, 0.25, -1], "diffuse": [0.4] * 3}
    trunk.add_light(mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM, pos=[0.3, -0.5, 2], **sun)
    spec.stat.extent = 4.0  # shadows are drawn over this, which would otherwise grow with the terrain
    trunk.name = trunk.name or "qw_trunk"
    spec.add_sensor(reftype=_OBJECT.mjOBJ_BODY, refname=trunk.name, intprm=[_FOUND, 0, 1], **world)
    return spec.compile()
