"""A policy's ONNX graph, which takes one robot, rewritten to take any number at once.

The operators, weights and order of operations stay the file's own. One call for all robots reads each weight once,
and spares onnxruntime's cost for each node.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from qw_jax import runtime
from qw_jax.errors import InputError

ELEMENTWISE = {
    "Abs", "Acos", "Add", "And", "Asin", "Atan", "Cast", "Ceil", "Cos", "Div", "Equal", "Erf", "Exp", "Floor",
    "Greater", "GreaterOrEqual", "Identity", "Less", "LessOrEqual", "Log", "Max", "Min", "Mod", "Mul", "Neg", "Not",
    "Or", "Pow", "Round", "Sigmoid", "Sign", "Sin", "Sqrt", "Sub", "Tan", "Tanh", "Where", "Xor",
}  # fmt: skip


class _Rewriter:
    """A tensor that depends on the inputs gains a leading axis of robots. Weights and constants stay as they are."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
        self.shapes = {
            tensor.name: [size.dim_value for size in tensor.type.tensor_type.shape.dim]
            for tensor in (*graph.input, *graph.value_info)
        }
        self.shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
        self.stored = {tensor.name: tensor for tensor in graph.initializer}
        self.varying = {tensor.name for tensor in graph.input}
        self.outputs = {tensor.name for tensor in graph.output}
        self.nodes: list[onnx.NodeProto] = []
        self.robots = self.node("Shape", graph.input[0].name, end=1)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"many_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def integers(self, values: object) -> str:
        name = f"many_constant_{len(self.stored)}"
        self.stored[name] = numpy_helper.from_array(np.array(values, np.int64), name)
        return name

    def value(self, name: str) -> np.ndarray:
        return numpy_helper.to_array(self.stored[name])

    def for_each(self, name: str) -> str:
        """With the axis of robots, even if it is the same for all."""
        if name in self.varying:
            return name
        ones = self.integers([1] * len(self.shapes[name]))
        return self.node("Expand", name, self.node("Concat", self.robots, ones, axis=0))

    def of_rank(self, name: str, rank: int) -> str:
        """So that broadcasting, which pads shapes on the left, leaves the axis of robots first."""
        missing = rank - len(self.shapes[name])
        if name in self.varying and missing:
            return self.node("Unsqueeze", name, self.integers(range(1, 1 + missing)))
        return name

    def add(self, node: onnx.NodeProto) -> None:
        (result,) = node.output
        if result in self.outputs:  # it only added the file's batch of one
            self.node("Identity", self.for_each(node.input[0]))
        elif self.varying.isdisjoint(node.input):
            self.nodes.append(node)
        else:
            self._add_varying(node)
            self.varying.add(result)
        self.nodes[-1].output[0] = result

    def _add_varying(self, node: onnx.NodeProto) -> str:
        operator, (x, *others), shape = node.op_type, node.input, self.shapes[node.output[0]]
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        for name in attributes.keys() & {"axis", "axes"}:
            attributes[name] = np.add(attributes[name], 1).tolist()
        match operator:
            case _ if operator in ELEMENTWISE:
                return self.node(operator, *(self.of_rank(name, len(shape)) for name in node.input), **attributes)
            case "Reshape":
                return self.node(operator, x, self.integers([0, *shape]))
            case "Expand":
                return self.node(operator, self.of_rank(x, len(shape)), self.integers([1, *shape]))
            case "Concat":
                return self.node(operator, *map(self.for_each, node.input), **attributes)
            case "Slice":
                starts, ends, axes, strides = others
                return self.node(operator, x, starts, ends, self.integers(self.value(axes) + 1), strides)
            case "ReduceSum" | "CumSum":
                return self.node(operator, x, self.integers(self.value(others[0]) + 1), **attributes)
            case "ReduceMax" | "ReduceMin" | "ReduceProd" | "ArgMax" | "ArgMin":
                return self.node(operator, x, **attributes)
            case "GatherElements":
                return self.node(operator, *map(self.for_each, node.input), axis=1)
            case "MatMul":
                return self._product(x, others[0], shape)
        raise InputError(f"The policy has the ONNX operator '{operator}', which qw-jax does not write; use its export.")

    def _product(self, left: str, right: str, shape: list[int]) -> str:
        if right not in self.varying and len(self.shapes[right]) == 2:
            return self.node("MatMul", left, right)
        # MatMul would take a vector with the axis of robots for a matrix.
        if left in self.varying and len(self.shapes[left]) == 1:
            left = self.node("Unsqueeze", left, self.integers([1]))
        if right in self.varying and len(self.shapes[right]) == 1:
            right = self.node("Unsqueeze", right, self.integers([2]))
        return self.node("Reshape", self.node("MatMul", left, right), self.integers([0, *shape]))


@lru_cache(maxsize=2)
def session_for_many(policy: bytes) -> onnxruntime.InferenceSession:
    """A stored controller's inputs and outputs, with a row for each robot."""
    model = onnx.load_from_string(policy)
    graph, rewriter = model.graph, _Rewriter(model)
    for node in graph.node:
        rewriter.add(node)
    for tensor in (*graph.input, *graph.output):
        tensor.type.tensor_type.shape.dim[0].dim_param = "robots"
    many = helper.make_graph(rewriter.nodes, graph.name, graph.input, graph.output, list(rewriter.stored.values()))
    graph.CopyFrom(many)
    return runtime.open_session(model.SerializeToString())
