"""A policy in MuJoCo's viewer, steered from the keyboard."""

import queue
import subprocess
import sys
import time

import mujoco
import mujoco.viewer
import numpy as np
from glfw import KEY_BACKSPACE, KEY_COMMA, KEY_DOWN, KEY_LEFT, KEY_PERIOD, KEY_RIGHT, KEY_SPACE, KEY_UP

from qw_jax.errors import InputError
from qw_jax.recipes.policy import Policy
from qw_jax.studies.camera import follow
from qw_jax.studies.protocols import Judge

FRAME_S = 0.02
PRESSES_TO_LIMIT = 4
NUDGES = {
    KEY_UP: (1, 0, 0),
    KEY_DOWN: (-1, 0, 0),
    KEY_COMMA: (0, 1, 0),
    KEY_PERIOD: (0, -1, 0),
    KEY_LEFT: (0, 0, 1),
    KEY_RIGHT: (0, 0, -1),
}
CAN_OPEN_WINDOW = (
    "import glfw; glfw.init(); glfw.window_hint(glfw.VISIBLE, 0); assert glfw.create_window(9, 9, '', None, None)"
)


def steered(command: np.ndarray, key: int, limits: np.ndarray) -> np.ndarray:
    if key in (KEY_SPACE, KEY_BACKSPACE):
        return np.zeros(3)
    nudge = np.array(NUDGES.get(key, (0, 0, 0))) * np.abs(limits).max(axis=1) / PRESSES_TO_LIMIT
    return np.clip(command + nudge, *limits.T)


def play(policy: Policy, command: tuple[float, float, float] | None) -> None:
    # Without a display or GL, the viewer ends the whole process, so another process tries first.
    if subprocess.run([sys.executable, "-c", CAN_OPEN_WINDOW], capture_output=True, check=False).returncode:
        raise InputError(
            "No window can be opened; use --video FILE.mp4, or on a Linux desktop run `sudo apt-get install libgl1`."
        )
    judge, limits = Judge(policy), np.array(policy.controller.metadata["command_limits"])
    simulation, keys = judge.simulation([0]), queue.SimpleQueue[int]()
    wanted, data = np.array(command or (judge.usual_speed_m_s, 0, 0)), mujoco.MjData(simulation.model)
    try:
        window = mujoco.viewer.launch_passive(
            simulation.model, data, key_callback=keys.put, show_left_ui=False, show_right_ui=False
        )
    except RuntimeError as error:  # on macOS
        raise InputError(f"{error}; run `mjpython -m qw_jax play {policy.name}`.") from None
    with window:
        follow(window.cam, simulation.model)
        while window.is_running():
            began = time.perf_counter()
            while not keys.empty():
                wanted = steered(wanted, key := keys.get(), limits)
                if key == KEY_BACKSPACE:
                    simulation.reset()
            trace = simulation.run(wanted, FRAME_S)
            with window.lock():
                data.qpos = simulation.qpos[0]
                mujoco.mj_forward(simulation.model, data)
            labels = "Forward (up, down)\nSideways (comma, full stop)\nTurn (left, right)\nStand\nRestart"
            window.set_texts(
                (None, None, labels, "{:+.2f} m/s\n{:+.2f} m/s\n{:+.2f} rad/s\nspace\nbackspace".format(*wanted))
            )
            window.sync()
            time.sleep(max(0.0, trace.seconds - (time.perf_counter() - began)))
