"""A picture of a robot as qw-jax takes it: in its pose, with only what collides, and its feet marked."""

import io
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from qw_jax.errors import InputError
from qw_jax.evaluation.arena import arena
from qw_jax.files import refuse_to_replace, write_whole
from qw_jax.report import camera
from qw_jax.robots.robot import Robot
from qw_jax.terrain.level import LEVEL

WIDTH, HEIGHT = 640, 480  # of each view
VIEWS_DEG = {"From its right": 0, "From its front right": -45, "From the front": -90}  # how far it turns to the camera
FOOT_RGBA, SHAPE_RGBA = (1, 0.3, 0, 1), (0.25, 0.45, 0.8, 0.6)
LEGEND = "Orange: feet. Blue: the other collision shapes."
HIDDEN_GROUP = 5
FIELD_OF_VIEW_DEG = 56  # wide enough for the near feet of a broad robot


def save_picture(robot: Robot, file: Path, force: bool) -> None:
    if file.suffix.lower() != ".png":
        raise InputError(f"The picture is a PNG file, which {file} is not; end its name in .png.")
    refuse_to_replace(file, force)
    model = _painted(robot)
    views = camera.frames(model, _turned_poses(model), WIDTH, HEIGHT)
    picture = Image.fromarray(np.concatenate(list(views), axis=1))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(18)
    for number, title in enumerate(VIEWS_DEG):
        pen.text((number * WIDTH + 12, 10), title, "black", font)
    pen.text((12, 34), LEGEND, "black", font)
    picture.save(png := io.BytesIO(), "PNG")
    write_whole(file, png.getvalue())


def _painted(robot: Robot) -> mujoco.MjModel:
    model = arena(robot, LEVEL)
    own, collides = model.geom_bodyid > 0, (model.geom_contype | model.geom_conaffinity) > 0
    collides[[*model.pair_geom1, *model.pair_geom2]] = True
    model.geom_matid[own], model.geom_rgba[own] = -1, SHAPE_RGBA
    model.geom_rgba[[model.geom(name).id for name in robot.anatomy.foot_names]] = FOOT_RGBA
    model.geom_group[own] = np.where(collides[own], 0, HIDDEN_GROUP)
    model.vis.global_.fovy = FIELD_OF_VIEW_DEG
    return model


def _turned_poses(model: mujoco.MjModel) -> np.ndarray:
    """The camera stays where it is, so the robot turns."""
    lens = mujoco.MjvCamera()
    camera.follow(lens, model)
    half_turns = np.radians(lens.azimuth - 90 + np.array(list(VIEWS_DEG.values()))) / 2
    poses = np.tile(model.key("home").qpos, (len(VIEWS_DEG), 1))
    poses[:, 3], poses[:, 6] = np.cos(half_turns), np.sin(half_turns)
    return poses
