"""A Go2 policy that takes foot switches, for the guards and checks that only such a policy meets."""

import onnx

from qw_jax.exporter.policy_file import with_metadata
from qw_jax.runtime import Controller


def go2_with_switches(folder):
    """`go2-quiet` with one more input, which its network ignores."""
    controller = Controller("go2-quiet")
    model, self_test = onnx.load_from_string(controller.content), controller.metadata["self_test"]
    model.graph.input.append(onnx.helper.make_tensor_value_info("contact", onnx.TensorProto.FLOAT, [1, 4]))
    self_test["inputs"]["contact"] = [0] * 4
    (file := folder / "go2-switches.onnx").write_bytes(
        with_metadata(model.SerializeToString(), {"self_test": self_test})
    )
    return file
