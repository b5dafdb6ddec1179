"""A small quadruped of our own, written in the ways in which people's files differ."""

from pathlib import Path

import numpy as np

LEGS = {"LH": (-1, 1), "RF": (1, -1), "LF": (1, 1), "RH": (-1, -1)}  # in no usual order
PARTS = ("roll", "pitch", "knee")
FOOT = '<geom name="{leg}_paw" class="paw" size="0.02" pos="0 0 -0.18"/>'
SHANK = '<geom type="capsule" size="0.008" fromto="0 0 0 0 0 -0.15"/>'
MOTOR = '<motor joint="{joint}" gear="4" ctrlrange="-5 5"/>'
HOME = '<key name="home" qpos="0 0 0.25 1 0 0 0' + " 0 0.8 -1.6" * 4 + '"/>'
LEG = """
<body name="{leg}_hip" pos="{x} {y} 0" euler="0 0 1.5707963267949">
  <joint name="{leg}_roll" axis="0 -1 0" range="-0.7 0.7"/>
  <geom type="cylinder" size="0.03 0.015" euler="1.5707963267949 0 0" mass="0.4"/>
  <body name="{leg}_thigh" pos="{out} 0 -0.09" euler="0 0 -1.5707963267949">
    <joint name="{leg}_pitch" pos="0 0 0.09" axis="0 1 0" range="-1 2.5"/>
    <geom type="box" size="0.012 0.01 0.08" mass="0.6"/>
    <body name="{leg}_calf" pos="0 0 -0.09" euler="0 -1 0">
      <joint name="{leg}_knee" axis="0 1 0" ref="-1" range="-2.6 -0.5"/>
      <inertial mass="0.15" pos="0 0 -0.08" diaginertia="5e-4 5e-4 2e-5"/>
      <body name="{leg}_lower">{lower}</body>
    </body>
  </body>
</body>"""
DOG = """
<mujoco model="pup">
  <compiler angle="radian" meshdir="meshes"/>
  <option cone="elliptic" impratio="100"/>
  <default>
    <joint damping="1.5"/>
    <geom density="300"/>
    <default class="paw"><geom priority="1" condim="6" solimp="0.015 1 0.02" margin="0.001"/></default>
  </default>
  <asset>
    <mesh name="shell" file="ball.obj" scale="0.18 0.07 0.04"/>
    <mesh name="paw" file="ball.obj" scale="0.02 0.02 0.02"/>
    <mesh name="shin" file="ball.obj" scale="0.02 0.02 0.1"/>
  </asset>
  <worldbody>
    <body name="root" pos="0 0 0.5" {placed}>
      <freejoint/>
      <frame {turned}>
        <body name="chest">
          <geom type="mesh" mesh="shell" mass="4"/>
          <geom type="mesh" mesh="shell" contype="0" conaffinity="0" mass="0.1"/>
          <body name="lidar" pos="0.12 0 0.06" euler="0 0.4 0">
            <geom type="box" size="0.03 0.02 0.01" mass="0.3"/>
          </body>
          {legs}
        </body>
      </frame>
    </body>
  </worldbody>
  <actuator>{motors}</actuator>
  <keyframe>{keys}</keyframe>
</mujoco>"""
SCENE = """
<mujoco model="pup scene">
  <include file="pup.xml"/>
  <worldbody><geom name="floor" type="plane" size="0 0 1"/></worldbody>
</mujoco>"""


def write_dog(folder: Path, *edits, legs=LEGS, lower=SHANK + FOOT, motor=MOTOR, keys=HOME, placed="", turned=""):
    """The scene file. Each edit is a pair of an old and a new text, for either file."""
    (folder / "meshes").mkdir(parents=True, exist_ok=True)
    height = np.linspace(-1, 1, 400)
    around, radius = 2.399963 * np.arange(400), np.sqrt(1 - height**2)
    points = zip(radius * np.cos(around), radius * np.sin(around), height, strict=True)
    (folder / "meshes/ball.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in points))
    bodies = [
        LEG.format(leg=leg, x=0.16 * x, y=0.05 * y, out=0.07 * y, lower=lower.format(leg=leg))
        for leg, (x, y) in legs.items()
    ]
    motors = [motor.format(joint=f"{leg}_{part}") for part in reversed(PARTS) for leg in sorted(legs)]
    dog = DOG.format(legs="".join(bodies), motors="".join(motors), keys=keys, placed=placed, turned=turned)
    for name, text in (("pup.xml", dog), ("scene.xml", SCENE)):
        for old, new in edits:
            text = text.replace(old, new)
        (folder / name).write_text(text)
    return folder / "scene.xml"


def said(robot, words):
    return any(words in change for change in robot.changes)


MOMENTS = ("xx", "yy", "zz", "xy", "xz", "yz")


def urdf_link(name, mass, shape="", at="0 0 0"):
    moments = " ".join(f'i{axes}="{0.004 * mass * (axes[0] == axes[1])}"' for axes in MOMENTS)
    collision = shape and f'<collision name="shape"><origin xyz="{at}"/><geometry>{shape}</geometry></collision>'
    return f"""
  <link name="{name}">
    <inertial><mass value="{mass}"/><inertia {moments}/></inertial>
    <visual>
      <geometry><mesh filename="package://pup_description/lost/{name}.glb"/></geometry>
      <material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>
    </visual>
    {collision}
  </link>"""


def urdf_joint(name, parent, child, at, axis=None, limit=""):
    turning = f'<axis xyz="{axis}"/><limit {limit}/>' if axis else ""
    return f"""
  <joint name="{name}" type="{"revolute" if axis else "fixed"}">
    <parent link="{parent}"/><child link="{child}"/><origin xyz="{at}"/>{turning}
  </joint>"""


TRUNK_BOX = '<box size="0.34 0.1 0.08"/>'
HIP_LIMIT = 'lower="-0.8" upper="0.8" effort="20" velocity="28"'
THIGH_LIMIT = 'lower="-2" upper="2.5" effort="21" velocity="27"'
KNEE_LIMIT = 'lower="-2.7" upper="2.7" effort="38" velocity="14"'


def write_urdf(file: Path, *edits, toe_out_m=0.0):
    """An 11.8 kg dog as makers ship one: no floating joint, a bare root link, and visuals that nothing can read."""
    parts = ['<link name="base"/>', urdf_joint("mount", "base", "trunk", "0 0 0"), urdf_link("trunk", 5, TRUNK_BOX)]
    parts += ['<material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>'] * 2
    for leg, (x, y) in LEGS.items():
        hip, thigh, calf, foot = (f"{leg}_{part}" for part in ("hip", "thigh", "calf", "foot"))
        parts += [
            urdf_joint(f"{leg}_roll", "trunk", hip, f"{0.18 * x} {0.05 * y} 0", "1 0 0", HIP_LIMIT),
            urdf_link(hip, 0.6),
            urdf_joint(f"{leg}_pitch", hip, thigh, f"0 {0.08 * y} 0", "0 1 0", THIGH_LIMIT),
            urdf_link(thigh, 0.9, '<box size="0.02 0.02 0.2"/>', "0 0 -0.1"),
            urdf_joint(f"{leg}_knee", thigh, calf, "0 0 -0.2", "0 1 0", KNEE_LIMIT),
            urdf_link(calf, 0.15),
            urdf_joint(f"{leg}_ankle", calf, foot, f"{toe_out_m * x} 0 -0.2"),
            urdf_link(foot, 0.05, '<sphere radius="0.02"/>'),
        ]
    text = f'<?xml version="1.0"?>\n<robot name="pup">{"".join(parts)}\n</robot>\n'
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file
