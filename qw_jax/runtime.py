"""What a robot imports. It needs only NumPy and onnxruntime, and can be copied to the robot as a single file."""

from __future__ import annotations

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

FORMAT_VERSION = 2
SHIPPED = Path(__file__).with_name("policies")
INPUTS = ("joint_pos", "joint_vel", "gravity", "gyro", "contact", "heights", "command", "frequency", "quiet")
OPTIONAL = {"heights": 0.0, "frequency": 0.0, "quiet": -1.0}  # flat ground, the gait's own pace, an automatic dial
BY_JOINT = ("joint_pos", "joint_vel", "target", "kp", "kd", "torque")
BY_FOOT = ("contact", "swing")
TORQUE_SHARE = 0.9999  # of a motor's limit, so that rounding to float32 cannot pass it

log = logging.getLogger(__name__)


class PolicyError(ValueError):
    """The file cannot be used as given. The message names the cause."""


class Controller:
    """Runs an exported policy: call `step` once every `1 / rate_hz` seconds.

    `path` is an ONNX file or the name of a shipped policy. `joint_names` and `foot_names` give the order in which your
    robot lists its joints and feet; inputs, outputs and the attributes below then follow it.
    """

    def __init__(
        self, path: str | Path, joint_names: Sequence[str] | None = None, foot_names: Sequence[str] | None = None
    ) -> None:
        shipped = SHIPPED / f"{path}.onnx"
        self._session, self.metadata = _load(shipped if shipped.parent == SHIPPED and shipped.is_file() else Path(path))
        self._sizes = {tensor.name: tensor.shape[1] for tensor in self._session.get_inputs()}
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]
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
        self._carry = np.zeros((1, self._sizes["carry"]), np.float32)
        self.fault: str | None = None

    def step(self, **inputs: Any) -> dict[str, np.ndarray]:
        """`target`, `kp`, `kd` and `torque` for each joint. Sensors that the policy does not use are ignored.

        The file itself clamps the command to the trained range and the targets to the joint limits. A missing or
        unusable input never raises, since that would leave the motors on their last command: it sets `fault`, logs
        it, and makes every step a damping stop until `reset`.
        """
        if self.fault is None:
            try:
                return self._run(inputs)
            except PolicyError as error:
                self.fault = str(error)
                log.error("Damping stop: %s", self.fault)
        return self.damping_stop()

    def damping_stop(self) -> dict[str, np.ndarray]:
        """No stiffness and firm damping, so that the robot sinks to the floor."""
        kp, torque = np.zeros((2, 12), np.float32)
        kd = np.full(12, self.metadata["stop_kd"], np.float32)
        return {"target": self.default_pose.copy(), "kp": kp, "kd": kd, "torque": torque}

    def limited(self, drive: dict[str, Any], joint_pos: Any, joint_vel: Any) -> dict[str, np.ndarray]:
        """`drive`, weakened at each joint where it asks for more than `torque_limits` at this state.

        `kp`, `kd` and `torque` shrink by one factor, so the joint still heads for the same target.
        """
        target, kp, kd, torque = (np.asarray(drive[name], float) for name in ("target", "kp", "kd", "torque"))
        asked = np.abs(kp * (target - joint_pos) - kd * joint_vel + torque)
        allowed = TORQUE_SHARE * self.torque_limits
        share = allowed / np.maximum(asked, allowed)
        return {**drive, **{name: (share * drive[name]).astype(np.float32) for name in ("kp", "kd", "torque")}}

    def _run(self, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        if strangers := inputs.keys() - INPUTS:
            raise PolicyError(f"there is no input '{min(strangers)}'; this policy takes {', '.join(self.inputs)}.")
        feed = {name: self._checked(name, inputs.get(name)) for name in self.inputs}
        if not 0.8 < (length := float(np.linalg.norm(feed["gravity"]))) < 1.2:
            raise PolicyError(f"'gravity' has length {length:.3g}; pass a unit vector, (0, 0, -1) when upright.")
        if "contact" in feed and not 0 <= feed["contact"].min() <= feed["contact"].max() <= 1:
            raise PolicyError("'contact' is outside 0 to 1; pass switches, or compare foot forces with a threshold.")
        outputs = dict(zip(self._outputs, self._session.run(None, {**feed, "carry": self._carry})))
        self._carry = outputs.pop("next_carry")
        if not np.isfinite(self._carry).all():
            raise PolicyError("the policy's output is not finite; check the sensors' units.")
        return {name: values[0, self._to_robot.get(name, ...)] for name, values in outputs.items()}

    def _checked(self, name: str, given: Any) -> np.ndarray:
        size = self._sizes[name]
        if given is None and name in OPTIONAL:
            given = np.full(size, OPTIONAL[name])
        if given is None:
            raise PolicyError(f"the input '{name}' is missing; this policy takes {', '.join(self.inputs)}.")
        try:
            values = np.asarray(given, np.float32).reshape(1, size)
        except (TypeError, ValueError):
            raise PolicyError(f"the input '{name}' must be {size} numbers.") from None
        if not np.isfinite(values).all():
            raise PolicyError(
                f"entry {np.isfinite(values).argmin()} of '{name}' is NaN or infinite; check that sensor."
            )
        return values[:, self._to_policy.get(name, ...)]


def _positions(kind: str, yours: list[str], trained: list[str]) -> np.ndarray:
    if sorted(yours) != sorted(trained):
        odd = sorted(set(yours) ^ set(trained)) or ["a repeated name"]
        raise PolicyError(f"The {kind} names differ in {', '.join(odd)}; give each of {', '.join(trained)} once.")
    return np.array([trained.index(name) for name in yours])


def _load(file: Path) -> tuple[onnxruntime.InferenceSession, dict[str, Any]]:
    """Open the file, and check that it still gives the answer that JAX gave when it was exported."""
    if not file.is_file():
        raise PolicyError(f"There is no policy file {file}; check the path.")
    damaged = PolicyError(f"{file} is damaged or is not an ONNX file; copy or export it again.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # At higher levels, onnxruntime 1.18 to 1.21 rejects graphs whose nodes have no names.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    try:
        session = onnxruntime.InferenceSession(file.read_bytes(), options, ["CPUExecutionProvider"], enable_fallback=0)
        texts = session.get_modelmeta().custom_metadata_map
        metadata = {key: json.loads(text) for key, text in texts.items()} if "format_version" in texts else None
    except Exception:  # onnxruntime's errors share no base class
        raise damaged from None
    if metadata is None:
        raise PolicyError(f"{file} is not a whole qw-jax controller; write one with `qw export`.")
    if metadata["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise PolicyError(f"{file} has format {metadata['format_version']}, newer than this qw-jax reads; upgrade it.")
    try:
        inputs, expected = metadata["self_test"]["inputs"], metadata["self_test"]["outputs"]
        results = session.run(list(expected), {name: np.array([x], np.float32) for name, x in inputs.items()})
        np.testing.assert_allclose(np.hstack(results)[0], np.hstack(list(expected.values())), rtol=1e-3, atol=1e-3)
    except Exception:
        raise damaged from None
    return session, metadata
