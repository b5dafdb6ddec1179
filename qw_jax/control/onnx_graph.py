"""From a JAX function to an ONNX graph of standard operators, by a table of jaxpr primitives."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import Literal
from onnx import helper, numpy_helper

OPSET = 17
IR_VERSION = 8
Arrays = dict[str, np.ndarray]

SAME_ARGUMENTS = {
    "abs": "Abs", "add": "Add", "and": "And", "copy": "Identity", "cos": "Cos", "div": "Div", "eq": "Equal",
    "exp": "Exp", "floor": "Floor", "ge": "GreaterOrEqual", "gt": "Greater", "le": "LessOrEqual", "log": "Log",
    "logistic": "Sigmoid", "lt": "Less", "max": "Max", "min": "Min", "mul": "Mul", "neg": "Neg", "not": "Not",
    "or": "Or", "sin": "Sin", "sqrt": "Sqrt", "stop_gradient": "Identity", "sub": "Sub", "tanh": "Tanh",
}  # fmt: skip


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: Arrays = {}
        self._numbers = itertools.count()
        self._named: dict[tuple, str] = {}  # so that what the function computes twice stands in the graph once

    def constant(self, value: Any, dtype: Any = None) -> str:
        array = np.asarray(value, dtype)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self._named:
            self._named[key] = f"constant_{next(self._numbers)}"
            self.constants[self._named[key]] = array
        return self._named[key]

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        if (key := (operator, inputs, repr(attributes))) not in self._named:
            self._named[key] = f"{operator.lower()}_{next(self._numbers)}"
            self.nodes.append(helper.make_node(operator, inputs, [self._named[key]], **attributes))
        return self._named[key]

    def indexed(self, operator: str, x: str, *indices: Any) -> str:
        return self.node(operator, x, *(self.constant(index, np.int64) for index in indices))

    def add(self, jaxpr: Any, inputs: list[str]) -> list[str]:
        names = dict(zip(jaxpr.jaxpr.invars, inputs, strict=True))
        for variable, value in zip(jaxpr.jaxpr.constvars, jaxpr.consts, strict=True):
            names[variable] = self.constant(value, variable.aval.dtype)

        def name(variable: Any) -> str:
            aval = variable.aval
            return self.constant(variable.val, aval.dtype) if isinstance(variable, Literal) else names[variable]

        for equation in jaxpr.jaxpr.eqns:
            arguments = [name(variable) for variable in equation.invars]
            inner = equation.params.get("jaxpr") or equation.params.get("call_jaxpr")
            is_call = equation.primitive.name in ("jit", "custom_jvp_call")
            results = self.add(inner, arguments) if is_call else [self._primitive(equation, arguments)]
            names.update(zip(equation.outvars, results, strict=True))
        return [name(variable) for variable in jaxpr.jaxpr.outvars]

    def _primitive(self, equation: Any, x: list[str]) -> str:
        params, result = equation.params, equation.outvars[0].aval
        match equation.primitive.name:
            case primitive if primitive in SAME_ARGUMENTS:
                return self.node(SAME_ARGUMENTS[primitive], *x)
            case "select_n":
                return self.node("Where", x[0], x[2], x[1])
            case "convert_element_type":
                return self.node("Cast", *x, to=helper.np_dtype_to_tensor_dtype(result.dtype))
            case "concatenate":
                return self.node("Concat", *x, axis=params["dimension"])
            case "reshape" | "squeeze":
                return self.indexed("Reshape", x[0], result.shape)
            case "broadcast_in_dim":
                shape = np.ones(result.ndim)
                shape[list(params["broadcast_dimensions"])] = equation.invars[0].aval.shape
                return self.indexed("Expand", self.indexed("Reshape", x[0], shape), result.shape)
            case "slice":
                axes, strides = range(result.ndim), params["strides"] or [1] * result.ndim
                return self.indexed("Slice", x[0], params["start_indices"], params["limit_indices"], axes, strides)
            case "reduce_max":
                return self.node("ReduceMax", *x, axes=params["axes"], keepdims=0)
            case "reduce_sum":
                return self.node("ReduceSum", *x, self.constant(params["axes"], np.int64), keepdims=0)
            case "dot_general" if params["dimension_numbers"] == (
                ((equation.invars[0].aval.ndim - 1,), (0,)),
                ((), ()),
            ):
                return self.node("MatMul", *x)
        raise NotImplementedError(f"The JAX operation '{equation.primitive.name}' has no ONNX translation.")


def to_onnx(function: Callable[[Any, Any], dict[str, Any]], weights: Arrays, example: Arrays) -> onnx.ModelProto:
    """`function(weights, inputs)` as a graph with named weights, and a leading batch of 1 on inputs and outputs."""
    jaxpr, outputs = jax.make_jaxpr(function, return_shape=True)(weights, example)
    graph = _Graph()
    graph.constants |= weights
    unbatched = [graph.indexed("Reshape", name, example[name].shape) for name in sorted(example)]
    for name, result in zip(sorted(outputs), graph.add(jaxpr, sorted(weights) + unbatched), strict=True):
        graph.nodes.append(helper.make_node("Unsqueeze", [result, graph.constant([0], np.int64)], [name]))

    def described(tensors: dict[str, Any]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (1, *x.shape)) for name, x in tensors.items()
        ]

    used = {name for node in graph.nodes for name in node.input}
    initializers = [numpy_helper.from_array(value, name) for name, value in graph.constants.items() if name in used]
    proto = helper.make_graph(graph.nodes, "controller", described(example), described(outputs), initializers)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(proto, opset_imports=opsets, ir_version=IR_VERSION, producer_name="qw-jax")
    name_nodes(model)
    return model


def name_nodes(model: onnx.ModelProto) -> None:
    """Each after its result. onnxruntime 1.18 to 1.21 cannot fully optimise a graph whose nodes have no names."""
    for node in model.graph.node:
        node.name = node.output[0]
