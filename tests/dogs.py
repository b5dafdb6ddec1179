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
