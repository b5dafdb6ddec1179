"""A policy in MuJoCo's viewer, steered from the keyboard."""

import queue
import subprocess
import sys
import time

import mujoco
import mujoco.viewer
import numpy as np
from glfw import (
    KEY_BACKSPACE,
    KEY_COMMA,
    KEY_DOWN,
    KEY_ENTER,
    KEY_EQUAL,
    KEY_KP_ADD,
    KEY_KP_SUBTRACT,
    KEY_LEFT,
    KEY_MINUS,
    KEY_PERIOD,
    KEY_RIGHT,
    KEY_SPACE,
    KEY_UP,
)

from qw_jax import runtime
from qw_jax.errors import InputError
from qw_jax.evaluation.evaluator import Evaluator, check_conditions
from qw_jax.evaluation.settings import VideoSettings
from qw_jax.evaluation.simulation import Simulation
from qw_jax.report.camera import FRONT_RIGHT, SIDE, follow
from qw_jax.runs.policy import StoredPolicy
from qw_jax.terrain.names import check_terrain_name
from qw_jax.terrain.protocol.house import Steps

FRAME_S = 0.02
PRESSES_TO_LIMIT, LARGEST_NUDGE = 4, 0.25
NUDGES = {
    KEY_UP: (1, 0, 0),
    KEY_DOWN: (-1, 0, 0),
    KEY_COMMA: (0, 1, 0),
    KEY_PERIOD: (0, -1, 0),
    KEY_LEFT: (0, 0, 1),
    KEY_RIGHT: (0, 0, -1),
}
DIAL_NUDGES = {KEY_EQUAL: 0.25, KEY_KP_ADD: 0.25, KEY_MINUS: -0.25, KEY_KP_SUBTRACT: -0.25}
CAN_OPEN_WINDOW = (
    "import glfw; glfw.init(); glfw.window_hint(glfw.VISIBLE, 0); assert glfw.create_window(9, 9, '', None, None)"
)


def steered(command: np.ndarray, key: int, limits: np.ndarray) -> np.ndarray:
    if key in (KEY_SPACE, KEY_BACKSPACE):
        return np.zeros(3)
    nudge = NUDGES.get(key, 0) * np.minimum(np.abs(limits).max(axis=1) / PRESSES_TO_LIMIT, LARGEST_NUDGE)
    return np.clip(command + nudge, *limits.T)


def dialled(quiet: float, key: int, in_effect: float) -> float:
    """From automatic, a nudge starts where the dial is."""
    if key in DIAL_NUDGES:
        return float(np.clip((in_effect if quiet < 0 else quiet) + DIAL_NUDGES[key], 0, 1))
    return runtime.OPTIONAL["quiet"] if key == KEY_ENTER else quiet


def status(policy: StoredPolicy, simulation: Simulation, command: np.ndarray) -> dict[str, str]:
    """The lines of the overlay."""
    lines, now = {}, {name: values[0] for name, values in simulation.outputs.items()}
    if "gait" in now:
        lines["Gait"] = (
            f"{policy.controller.metadata['gait_names'][now['gait'].argmax()]}, {now['stride_hz'][0]:.1f} Hz"
        )
    if "quietness" in now:
        automatic = ", automatic" if simulation.quiet[0] < 0 else ""
        lines["Quiet (minus, plus, enter)"] = f"{now['quietness'][0]:.2f}{automatic}"
    return lines | {
        "Forward (up, down)": f"{command[0]:+.2f} m/s",
        "Sideways (comma, full stop)": f"{command[1]:+.2f} m/s",
        "Turn (left, right)": f"{command[2]:+.2f} rad/s",
        "Stand": "space",
        "Restart": "backspace",
    }


def play(policy: StoredPolicy, chosen: VideoSettings) -> None:
    policy = policy.on_model(chosen.robot)
    check_conditions(policy, chosen)
    check_terrain_name(chosen.terrain)
    # Without a display or GL, the viewer ends the whole process, so another process tries first.
    if subprocess.run([sys.executable, "-c", CAN_OPEN_WINDOW], capture_output=True, check=False).returncode:
        raise InputError(
            "No window can be opened; use --video FILE.mp4, or on a Linux desktop run `sudo apt-get install libgl1`."
        )
    evaluator = Evaluator(policy, conditions=chosen)
    simulation = evaluator.simulation([0], evaluator.course(chosen.terrain))
    data = mujoco.MjData(simulation.model)
    limits = np.array(policy.controller.metadata["command_limits"])
    wanted = np.array(chosen.command or (evaluator.usual_speed_m_s, 0, 0))
    keys = queue.SimpleQueue[int]()
    try:
        window = mujoco.viewer.launch_passive(
            simulation.model, data, key_callback=keys.put, show_left_ui=False, show_right_ui=False
        )
    except RuntimeError as error:  # on macOS
        raise InputError(f"{error}; run `mjpython -m qw_jax play {policy.name}`.") from None
    with window:
        follow(window.cam, simulation.model, SIDE if isinstance(simulation.grounds[0], Steps) else FRONT_RIGHT)
        while window.is_running():
            began = time.perf_counter()
            while not keys.empty():
                wanted = steered(wanted, key := keys.get(), limits)
                if "quietness" in simulation.outputs:
                    simulation.quiet[0] = dialled(simulation.quiet[0], key, simulation.outputs["quietness"][0, 0])
                if key == KEY_BACKSPACE:
                    simulation.reset()
            trace = simulation.run(wanted, FRAME_S)
            with window.lock():
                data.qpos = simulation.qpos[0]
                mujoco.mj_forward(simulation.model, data)
            lines = status(policy, simulation, wanted)
            window.set_texts((None, None, "\n".join(lines), "\n".join(lines.values())))
            window.sync()
            time.sleep(max(0.0, trace.seconds - (time.perf_counter() - began)))
