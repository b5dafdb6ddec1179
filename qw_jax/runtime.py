"""What a robot imports. It needs only Python 3.8, NumPy and onnxruntime, and can be copied as a single file.

`Controller` is the interface. Behind it, `Fleet` runs the policy for one robot or many, `Guard` decides which readings
to believe, and `_load` refuses damaged files. docs/runtime.md describes their behaviour.
"""

from __future__ import annotations

import hashlib
import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

FORMAT_VERSION = 2
SHIPPED = Path(__file__).with_name("policies")
INPUTS = ("joint_pos", "joint_vel", "gravity", "gyro", "contact", "heights", "command", "frequency", "quiet")
OPTIONAL = {"heights": 0.0, "frequency": 0.0, "quiet": -1.0}  # flat ground, the gait's own pace, an automatic dial
DRIVE = ("target", "kp", "kd", "torque")
BY_JOINT = ("joint_pos", "joint_vel", *DRIVE)
BY_FOOT = ("contact", "swing")

TORQUE_SHARE = 0.9999  # of a motor's limit, so that rounding to float32 cannot pass it
MAX_TILT_DEG = 70.0  # the evaluation's fall is at 60, and sensor noise adds up to 5
PAST_LIMIT_RAD = 0.5
MAX_JOINT_RAD_S = (50.0, 100.0)  # twice the fastest motor's speed, within this range: impacts drive joints past it
MAX_GYRO_RAD_S = 20.0
GRAVITY_LENGTH = (0.8, 1.2)
GLITCHES_APART_S = 0.25
SWITCH_WINDOW_S, SWITCH_WINDOWS = 1.0, 3
STEPPING_RAD, STEPPING_LEGS = 0.08, 2  # quiet steps swing a joint by 0.2 rad, and less on switches that are stuck
STANDING_COMMAND = 0.02  # as a share of the largest command

NEEDED_METADATA = {
    "rate_hz", "joint_names", "foot_names", "default_pose", "joint_limits", "torque_limits", "command_limits",
    "height_grid", "stop_kd", "self_test", "mjcf",
}  # fmt: skip
DIGEST_MARK = "qw-jax-sha256:"
BLANK_DIGEST = DIGEST_MARK + "0" * 64
LARGEST_WEIGHT = 1000.0  # trained ones stay under 10

log = logging.getLogger(__name__)


class PolicyError(ValueError):
    """The file cannot be used as given. The message names the cause."""


class Controller:
    """Runs an exported policy: call `step` once every `1 / rate_hz` seconds.

    `path` is an ONNX file or the name of a shipped policy. `joint_names` and `foot_names` give the order in which your
    robot lists its joints and feet; inputs, outputs and the attributes below then follow it. A trunk that tilts past
    `max_tilt_deg` stops the robot. With `hanging`, as from a strap, the foot switches need not change.
    """

    def __init__(
        self,
        path: str | Path,
        joint_names: Sequence[str] | None = None,
        foot_names: Sequence[str] | None = None,
        *,
        max_tilt_deg: float = MAX_TILT_DEG,
        hanging: bool = False,
    ) -> None:
        if not 0 < max_tilt_deg <= 180:
            raise PolicyError(f"max_tilt_deg is {max_tilt_deg}; give an angle above 0 and up to 180.")
        shipped = SHIPPED / f"{path}.onnx"
        file = shipped if shipped.parent == SHIPPED and shipped.is_file() else Path(path)
        self.content, self._session, self.metadata = _load(file)
        self.max_tilt_deg, self.hanging = max_tilt_deg, hanging
        self._sizes = {tensor.name: tensor.shape[1] for tensor in self._session.get_inputs()}
        self.inputs = [name for name in INPUTS if name in self._sizes]
        self.rate_hz: int = self.metadata["rate_hz"]
        self.joint_names = list(self.metadata["joint_names"] if joint_names is None else joint_names)
        self.foot_names = list(self.metadata["foot_names"] if foot_names is None else foot_names)
        joints = _positions("joint", self.joint_names, self.metadata["joint_names"])
        feet = _positions("foot", self.foot_names, self.metadata["foot_names"])
        self._to_robot = {**dict.fromkeys(BY_JOINT, joints), **dict.fromkeys(BY_FOOT, feet)}
        self._to_policy = {name: np.argsort(order) for name, order in self._to_robot.items()}
        self.default_pose = np.array(self.metadata["default_pose"], np.float32)[joints]
        self.joint_limits = np.array(self.metadata["joint_limits"], np.float32)[joints]
        self.torque_limits = np.array(self.metadata["torque_limits"], np.float32)[joints]
        self.reset()

    def reset(self) -> None:
        """Forget the past and clear a fault."""
        self._fleet = Fleet(self, self._session, 1)
        self.fault: str | None = None

    def step(self, **inputs: Any) -> dict[str, np.ndarray]:
        """`target`, `kp`, `kd` and `torque` for each joint. Sensors that the policy does not use are ignored.

        The file itself clamps the command to the trained range and the targets to the joint limits, and the torque is
        `limited`. A missing or unusable input never raises, since that would leave the motors on their last command.
        Unless it is a single glitch, it sets `fault`, logs it, and makes every step a damping stop until `reset`.
        """
        readings, fault = {}, self.fault
        if strangers := inputs.keys() - INPUTS:
            fault = fault or f"there is no input '{min(strangers)}'; this policy takes {', '.join(self.inputs)}."
        for name in self.inputs:
            try:
                readings[name] = self._row(name, inputs.get(name))
            except PolicyError as error:
                readings[name], fault = np.full((1, self._sizes[name]), np.nan), fault or str(error)
        guard = self._fleet.guard
        if fault:
            guard.stop(0, fault)
        outputs = self._fleet.step(readings, np.ones(1, bool))
        if guard.faults and not self.fault:
            self.fault = guard.faults[0]
            log.error("Damping stop: %s", self.fault)
        elif guard.alarms and not self.fault:
            log.warning("Ignored one reading: %s", guard.alarms[0])
        return {name: outputs[name][0, self._to_robot.get(name, ...)] for name in (DRIVE if self.fault else outputs)}

    def damping_stop(self) -> dict[str, np.ndarray]:
        """No stiffness and firm damping, so that the robot sinks to the floor."""
        return _damping_stop(self.default_pose, self.metadata["stop_kd"])

    def limited(self, drive: dict[str, Any], joint_pos: Any, joint_vel: Any) -> dict[str, np.ndarray]:
        """`drive`, weakened at each joint where it asks for more than `torque_limits` at this state.

        `kp`, `kd` and `torque` shrink by one factor, so the joint still heads for the same target. A joint whose state
        is NaN keeps only its damping.
        """
        return _limited(drive, joint_pos, joint_vel, self.torque_limits)

    def _row(self, name: str, given: Any) -> np.ndarray:
        """One input as a batch of one, in the policy's order."""
        size = self._sizes[name]
        if given is None and name in OPTIONAL:
            given = np.full(size, OPTIONAL[name])
        if given is None:
            raise PolicyError(f"the input '{name}' is missing; this policy takes {', '.join(self.inputs)}.")
        try:
            values = np.asarray(given, float).squeeze()
            row = values.reshape(1, size)
        except (TypeError, ValueError, OverflowError):
            raise PolicyError(f"the input '{name}' must be {size} numbers.") from None
        # Rows of three, a leg each or a line of the map each, flatten to the right order.
        if values.ndim > 1 and values.shape[1:] != (3,):
            raise PolicyError(
                f"the input '{name}' has shape {values.shape}, which may be transposed; pass {size} numbers in a row."
            )
        return row[:, self._to_policy.get(name, ...)]


class Fleet:
    """Robots that run one policy, each with its own memory and guard. Arrays are (robot, ...), in the policy's order.

    `session` must take as many rows as there are robots. A policy's file takes one.
    """

    def __init__(self, controller: Controller, session: onnxruntime.InferenceSession, robots: int) -> None:
        metadata = controller.metadata
        sizes = {tensor.name: tensor.shape[1] for tensor in session.get_inputs()}
        self.guard = Guard(controller, {name: sizes[name] for name in controller.inputs}, robots)
        self._session = session
        self._held = {tensor.name: np.zeros((robots, tensor.shape[1]), np.float32) for tensor in session.get_outputs()}
        self._stop = _damping_stop(np.array(metadata["default_pose"], np.float32), metadata["stop_kd"])
        self._torque_limits = np.array(metadata["torque_limits"], np.float32)

    @property
    def alarms(self) -> dict[int, str]:
        """By robot, why the latest step refused a reading or began a damping stop."""
        return self.guard.alarms

    def step(self, readings: dict[str, np.ndarray], active: np.ndarray) -> dict[str, np.ndarray]:
        """Every output but the memory. Robots that the mask `active` leaves out are not judged, and do not think."""
        with np.errstate(over="ignore", invalid="ignore"):
            believed = self.guard.believed(readings, active)
        thinking = np.flatnonzero(active & ~self.guard.stopped)
        if len(thinking):
            feed = {name: rows[thinking] for name, rows in {**believed, "carry": self._held["next_carry"]}.items()}
            for held, rows in zip(self._held.values(), self._session.run(None, feed)):
                held[thinking] = rows
            for robot in thinking[~np.isfinite(self._held["next_carry"][thinking]).all(axis=1)]:
                self.guard.stop(robot, "the policy's output is not finite; check the sensors' units.")
        outputs = {name: held.copy() for name, held in self._held.items() if name != "next_carry"}
        for name in DRIVE if self.guard.faults else ():
            outputs[name][self.guard.stopped] = self._stop[name]
        return _limited(outputs, believed["joint_pos"], believed["joint_vel"], self._torque_limits)


def _damping_stop(pose: np.ndarray, kd: float) -> dict[str, np.ndarray]:
    kp, torque = np.zeros((2, 12), np.float32)
    return {"target": pose.copy(), "kp": kp, "kd": np.full(12, kd, np.float32), "torque": torque}


def _limited(drive: dict[str, Any], joint_pos: Any, joint_vel: Any, limits: np.ndarray) -> dict[str, np.ndarray]:
    target, kp, kd, torque = (np.asarray(drive[name], float) for name in DRIVE)
    with np.errstate(invalid="ignore"):
        push, damping = kp * (target - joint_pos) + torque, kd * joint_vel
        if not (known := np.isfinite(push + damping)).all():
            kp, torque, push = (np.where(known, values, 0) for values in (kp, torque, push))
            damping = np.where(np.isfinite(damping), damping, 0)
    allowed = TORQUE_SHARE * limits
    share = allowed / np.maximum(np.abs(push - damping), allowed)
    weakened = {"kp": kp, "kd": kd, "torque": torque}
    return {**drive, **{name: (share * values).astype(np.float32) for name, values in weakened.items()}}


class Guard:
    """Judges each robot's readings. It rides out one bad reading on the last good one, and stops for a second."""

    def __init__(self, controller: Controller, sizes: dict[str, int], robots: int) -> None:
        metadata = self._metadata = controller.metadata
        self.faults: dict[int, str] = {}  # why each stopped robot stopped
        self.alarms: dict[int, str] = {}  # the latest step's glitches and new faults
        self.stopped = np.zeros(robots, bool)

        ends = np.cumsum(list(sizes.values()))
        self._columns = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends)}
        low, high = np.transpose(metadata["joint_limits"])
        fastest, largest = _max_joint_rad_s(metadata["mjcf"]), np.finfo(np.float32).max
        ranges = {
            "joint_pos": (low - PAST_LIMIT_RAD, high + PAST_LIMIT_RAD),
            "joint_vel": (-fastest, fastest),
            "gyro": (-MAX_GYRO_RAD_S, MAX_GYRO_RAD_S),
            "contact": (0, 1),
        }
        self._low, self._high = np.zeros((2, ends[-1]), np.float32)
        for name, columns in self._columns.items():
            self._low[columns], self._high[columns] = ranges.get(name, (-largest, largest))
        self._max_tilt_deg = controller.max_tilt_deg
        self._least_uprightness = np.cos(np.radians(controller.max_tilt_deg))
        self._switches = _Switches(metadata) if "contact" in sizes and not controller.hanging else None

        self._steps = 0
        self._last = np.zeros((robots, ends[-1]), np.float32)
        self._glitched_at: dict[tuple[int, str], int] = {}

    def stop(self, robot: int, fault: str) -> None:
        self.alarms[robot] = self.faults.setdefault(robot, fault)
        self.stopped[robot] = True

    def believed(self, readings: dict[str, np.ndarray], active: np.ndarray) -> dict[str, np.ndarray]:
        """The readings, mended where they can be. Of a stopped robot, those that cannot be true are NaN."""
        table = np.concatenate([readings[name] for name in self._columns], axis=1).astype(np.float32)
        seen = {name: table[:, columns] for name, columns in self._columns.items()}
        if "heights" in seen:
            _fill_holes(seen["heights"], self._metadata["height_grid"])
        length = np.sqrt(np.square(seen["gravity"]).sum(axis=1))
        upright = -seen["gravity"][:, 2] >= self._least_uprightness * length
        plausible = (table >= self._low) & (table <= self._high)
        unit = (length > GRAVITY_LENGTH[0]) & (length < GRAVITY_LENGTH[1])
        plausible[:, self._columns["gravity"].start] &= unit & upright

        self.alarms = {}
        for robot in np.flatnonzero(active & ~plausible.all(axis=1)).tolist():
            for name, columns in self._columns.items():
                if not plausible[robot, columns].all():
                    self._doubt(robot, name, seen[name][robot], int(plausible[robot, columns].argmin()))
                    table[robot, columns] = np.nan if self.stopped[robot] else self._last[robot, columns]
        for robot in self._switches.dead(seen, active & ~self.stopped) if self._switches else ():
            self.stop(
                robot,
                f"'contact' stayed at {seen['contact'][robot].tolist()} for {SWITCH_WINDOWS * SWITCH_WINDOW_S:g} s of "
                "walking; check the foot switches and their threshold, or pass hanging=True for a robot on a strap.",
            )
        self._last, self._steps = table, self._steps + 1
        return seen

    def _doubt(self, robot: int, name: str, values: np.ndarray, entry: int) -> None:
        if self.stopped[robot]:
            return
        steps_apart = self._steps - self._glitched_at.get((robot, name), -np.inf)
        self._glitched_at[robot, name] = self._steps
        self.alarms[robot] = self._complaint(name, values.astype(float), entry)
        if not self._steps or steps_apart <= max(1, GLITCHES_APART_S * self._metadata["rate_hz"]):
            self.stop(robot, self.alarms[robot])

    def _complaint(self, name: str, values: np.ndarray, entry: int) -> str:
        """What is wrong with a reading, and its likely cause."""
        names = self._metadata["joint_names" if name in BY_JOINT else "foot_names"]
        if not np.isfinite(values).all():
            entry = int(np.isfinite(values).argmin())
            which = names[entry] if name in BY_JOINT + BY_FOOT else f"entry {entry}"
            return f"'{name}' is NaN or infinite at {which}; check that sensor."
        if name == "joint_pos":
            low, high = self._metadata["joint_limits"][entry]
            cause = "pass radians, not degrees" if abs(values).max() > 2 * np.pi else "check the order, signs and zeros"
            return f"'joint_pos' has {names[entry]} at {values[entry]:.3g}, outside {low:.3g} to {high:.3g}; {cause}."
        if name in ("joint_vel", "gyro"):
            return f"'{name}' reads {values[entry]:.3g}, faster than the robot can move; pass rad/s, not deg/s or rpm."
        if name == "contact":
            return "'contact' is outside 0 to 1; pass switches, or compare foot forces with a threshold."
        length = np.linalg.norm(values)
        if not GRAVITY_LENGTH[0] < length < GRAVITY_LENGTH[1]:
            return f"'gravity' has length {length:.3g}; pass a unit vector, (0, 0, -1) when upright."
        tilt_deg = np.degrees(np.arccos(np.clip(-values[2] / length, -1, 1)))
        if tilt_deg > 135:
            return "'gravity' points up: the robot is on its back, or the sign is wrong; upright is (0, 0, -1)."
        return (
            f"the trunk tilts {tilt_deg:.0f} degrees, past the limit of {self._max_tilt_deg:g}; "
            "the robot has fallen, or the axes of 'gravity' are mixed up."
        )


class _Switches:
    """Finds robots whose foot switches are dead: none of the four changes, window after window of walking."""

    def __init__(self, metadata: dict[str, Any]) -> None:
        self._window_steps = max(2, round(SWITCH_WINDOW_S * metadata["rate_hz"]))
        self._standing = STANDING_COMMAND * np.abs(metadata["command_limits"]).max(axis=1)
        self._window: list[dict[str, np.ndarray]] = []
        self._suspect_windows: Any = 0

    def dead(self, seen: dict[str, np.ndarray], judged: np.ndarray) -> Sequence[int]:
        self._window.append(seen)
        if len(self._window) < self._window_steps:
            return ()
        contact, angles, command = (
            np.array([step[name] for step in self._window]) for name in ("contact", "joint_pos", "command")
        )
        self._window = [seen]
        asked_to_walk = (np.abs(command) > self._standing).any(axis=2).all(axis=0)
        swinging_legs = (np.ptp(angles, axis=0).reshape(-1, 4, 3) > STEPPING_RAD).any(axis=2).sum(axis=1)
        # A policy that feels no ground may freeze instead of stepping.
        stepping = (swinging_legs >= STEPPING_LEGS) | ~contact.any(axis=(0, 2))
        suspect = asked_to_walk & stepping & (contact == contact[0]).all(axis=(0, 2))
        self._suspect_windows = (self._suspect_windows + 1) * suspect
        return np.flatnonzero(judged & (self._suspect_windows >= SWITCH_WINDOWS)).tolist()


def _max_joint_rad_s(mjcf: str) -> float:
    # Not by an XML parser: MuJoCo takes files that those refuse, such as with "--" in a comment.
    listed = re.search(r"""<numeric(?=[^>]*["']speed_limits["'])[^>]*\bdata\s*=\s*["']([-+.\deE\s]+)""", mjcf)
    fastest = max(map(float, listed[1].split()), default=0) if listed else 0
    return float(np.clip(2 * fastest, *MAX_JOINT_RAD_S))


def _fill_holes(heights: np.ndarray, grid_m: list[list[float]]) -> None:
    """Give each unknown cell the height of the nearest known one. The map's level is arbitrary, so 0 is no guess."""
    known = np.isfinite(heights)
    for robot in np.flatnonzero(~known.all(axis=1)):
        points = np.array(grid_m) @ [1, 1j]
        nearest = np.where(known[robot], np.abs(points[:, None] - points), np.inf).argmin(axis=1)
        heights[robot] = heights[robot, nearest] if known[robot].any() else 0


def _positions(kind: str, yours: list[str], trained: list[str]) -> np.ndarray:
    if sorted(yours) != sorted(trained):
        odd = sorted(set(yours) ^ set(trained)) or ["a repeated name"]
        raise PolicyError(f"The {kind} names differ in {', '.join(odd)}; give each of {', '.join(trained)} once.")
    return np.array([trained.index(name) for name in yours])


def open_session(content: bytes) -> onnxruntime.InferenceSession:
    """An ONNX model, ready to run on one core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # At higher levels, onnxruntime 1.18 to 1.21 rejects graphs whose nodes have no names.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"], enable_fallback=0)


def with_digest(content: bytes) -> bytes:
    """`content`, with the SHA-256 of all its bytes written wherever it holds `BLANK_DIGEST`."""
    return content.replace(BLANK_DIGEST.encode(), (DIGEST_MARK + hashlib.sha256(content).hexdigest()).encode())


def _load(file: Path) -> tuple[bytes, onnxruntime.InferenceSession, dict[str, Any]]:
    """Open the file, and check that it is whole and gives the answer that JAX gave when it was exported."""
    if not file.is_file():
        raise PolicyError(f"There is no policy file {file}; check the path.")
    content = file.read_bytes()
    damaged = PolicyError(f"{file} is damaged or is not an ONNX file; copy or export it again.")
    digest = re.search(DIGEST_MARK.encode() + b"[0-9a-f]{64}", content)
    if digest and with_digest(content.replace(digest[0], BLANK_DIGEST.encode())) != content:
        raise PolicyError(f"{file} is damaged, or was edited after its export; copy or export it again.")
    try:
        metadata = _metadata(content)
        if metadata is not None and not digest:
            _check_weights(content)
    except (ValueError, IndexError):
        raise damaged from None
    if metadata is None:
        raise PolicyError(f"{file} is not a whole qw-jax controller; write one with `qw export`.")
    if metadata["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise PolicyError(f"{file} has format {metadata['format_version']}, newer than this qw-jax reads; upgrade it.")
    if not metadata.keys() >= NEEDED_METADATA:
        raise damaged
    inputs, expected = metadata["self_test"].get("inputs"), metadata["self_test"].get("outputs")
    if not (inputs and expected):
        raise damaged

    engine = f"onnxruntime {onnxruntime.__version__}"
    try:
        session = open_session(content)
        results = session.run(list(expected), {name: np.array([x], np.float32) for name, x in inputs.items()})
    except Exception as error:  # onnxruntime's errors share no base class
        raise PolicyError(f"{engine} cannot run {file}: {' '.join(str(error).split())}") from None
    got, wanted = np.hstack(results)[0], np.hstack(list(expected.values()))
    if got.shape != wanted.shape or not np.allclose(got, wanted, rtol=1e-3, atol=1e-3):
        if not digest:
            raise damaged
        raise PolicyError(f"{file} is whole, but {engine} does not give the answer that JAX gave; try another version.")
    return content, session, metadata


# The field numbers and element types of onnx.proto that are read below.
_MODEL_GRAPH, _MODEL_METADATA, _GRAPH_INITIALIZER = 7, 14, 5
_TENSOR_TYPE, _TENSOR_NAME, _TENSOR_BYTES = 2, 8, 9
_FLOATS = {1: "<f4", 10: "<f2"}


def _metadata(content: bytes) -> dict[str, Any] | None:
    """None for an ONNX file that is not a controller. It is read before onnxruntime sees a format that may be newer."""
    fields = list(_fields(content))
    if _MODEL_GRAPH not in dict(fields):
        raise ValueError("no graph")
    entries = [dict(_fields(value)) for number, value in fields if number == _MODEL_METADATA]
    texts = {entry.get(1, b"").decode(): entry.get(2, b"") for entry in entries}
    return {key: json.loads(text) for key, text in texts.items()} if "format_version" in texts else None


def _check_weights(content: bytes) -> None:
    """For a file with no digest: raise ValueError for weights that training never gives, but an erased block does."""
    for number, part in _fields(dict(_fields(content))[_MODEL_GRAPH]):
        tensor = dict(_fields(part)) if number == _GRAPH_INITIALIZER else {}
        name = tensor.get(_TENSOR_NAME, b"")
        if (b"kernel_" in name or b"bias_" in name) and tensor.get(_TENSOR_TYPE) in _FLOATS:
            weights = np.frombuffer(tensor.get(_TENSOR_BYTES, b""), _FLOATS[tensor[_TENSOR_TYPE]]).astype(np.float32)
            repeats = (weights[1:] == weights[:-1]).tobytes()
            # Biases start as zeros, and so may a whole kernel.
            erased = b"\1" * 7 in repeats and b"kernel_" in name and weights.any()
            if erased or not (np.abs(weights) < LARGEST_WEIGHT).all():
                raise ValueError(name)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Each field of a protobuf message: its number, and an integer or bytes. The `onnx` package is not on the robot."""
    position = 0

    def varint() -> int:
        nonlocal position
        value = 0
        for shift in range(0, 70, 7):
            byte, position = message[position], position + 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("an endless number")

    while position < len(message):
        number, kind = divmod(varint(), 8)
        if not number or kind not in (0, 2):
            raise ValueError("not a field of a model, graph or tensor")
        value = varint()
        if kind == 0:
            yield number, value
            continue
        position += value
        if position > len(message):
            raise ValueError("cut short")
        yield number, message[position - value : position]
