"""Rendering frames. This runs as a process of its own, since MuJoCo picks its GL back end once, on import."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from qw_jax.errors import InputError

NO_GL = (
    "No OpenGL was found to draw with; on Debian, Ubuntu or Colab, install it with `sudo apt-get install libosmesa6`."
)


class View(NamedTuple):
    heights: float  # the camera's distance, in standing heights
    azimuth_deg: float
    elevation_deg: float


FRONT_RIGHT = View(2.9, 115, -12)
SIDE = View(4.2, 90, -14)  # along the edges of steps, so that none hides the feet


def frames(
    model: mujoco.MjModel, poses: np.ndarray, width: int, height: int, view: View = FRONT_RIGHT
) -> Iterator[np.ndarray]:
    """An RGB image for each `qpos`, from the first back end that works."""
    usual = ["egl", "osmesa", "glfw"] if sys.platform == "linux" else [""]
    for backend in [os.environ["MUJOCO_GL"]] if "MUJOCO_GL" in os.environ else usual:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            [sys.executable, "-m", __name__], env=os.environ | {"MUJOCO_GL": backend}, **pipes
        ) as child:  # type: ignore[call-overload]
            try:
                pickle.dump((model, poses, width, height, tuple(view)), child.stdin)
                child.stdin.close()
            except BrokenPipeError:
                continue
            drawn = 0
            while len(pixels := child.stdout.read(width * height * 3)) == width * height * 3:
                drawn += 1
                yield np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
        if drawn == len(poses):
            return
        if drawn:
            raise InputError(f"Drawing with {backend} stopped part-way; choose another back end with MUJOCO_GL.")
    raise InputError(NO_GL)


def follow(camera: mujoco.MjvCamera, model: mujoco.MjModel, view: View = FRONT_RIGHT) -> None:
    """Aim a camera at the robot."""
    camera.type, camera.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, model.jnt_bodyid[0]
    camera.distance = 0.15 + view.heights * model.key("home").qpos[2]
    camera.azimuth, camera.elevation = view.azimuth_deg, view.elevation_deg


def _draw() -> None:
    model, poses, width, height, view = pickle.load(sys.stdin.buffer)
    model.vis.global_.offwidth, model.vis.global_.offheight = width, height
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    follow(camera, model, View(*view))
    with mujoco.Renderer(model, height, width) as renderer:
        for data.qpos in poses:
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, camera)
            sys.stdout.buffer.write(renderer.render().tobytes())


if __name__ == "__main__":
    _draw()
