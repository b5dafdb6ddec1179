"""From a JAX function to an ONNX graph of standard operators, by a table of jaxpr primitives."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from jax.extend.core import Literal
from onnx import helper, numpy_helper

from qw_jax.errors import InputError
from qw_jax.exporter.onnx_rewrites import rewrite

OPSET = 17
IR_VERSION = 8
Arrays = dict[str, np.ndarray]

SAME_ARGUMENTS = {
    "abs": "Abs", "acos": "Acos", "add": "Add", "add_any": "Add", "asin": "Asin", "atan": "Atan", "ceil": "Ceil",
    "copy": "Identity", "cos": "Cos", "div": "Div", "eq": "Equal", "erf": "Erf", "exp": "Exp", "floor": "Floor",
    "ge": "GreaterOrEqual", "gt": "Greater", "le": "LessOrEqual", "log": "Log", "logistic": "Sigmoid", "lt": "Less",
    "max": "Max", "min": "Min", "mul": "Mul", "neg": "Neg", "pow": "Pow", "sign": "Sign", "sin": "Sin", "sqrt": "Sqrt",
    "stop_gradient": "Identity", "sub": "Sub", "tan": "Tan", "tanh": "Tanh",
}  # fmt: skip
LOGICAL = {"and": "And", "not": "Not", "or": "Or", "xor": "Xor"}
REDUCTIONS = {"reduce_max": "ReduceMax", "reduce_min": "ReduceMin", "reduce_prod": "ReduceProd"}
CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call")
# Primitives that only move numbers about, and which of their operands are the numbers. The others are indices.
MOVES = {
    "dynamic_slice": slice(1), "dynamic_update_slice": slice(2), "gather": slice(1), "pad": slice(2),
    "reshape": slice(1), "rev": slice(1), "scatter": slice(0, 3, 2), "split": slice(1), "stack": slice(None),
    "tile": slice(1), "transpose": slice(1), "unstack": slice(1),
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
            names.update(zip(equation.outvars, self._equation(equation, arguments), strict=True))
        return [name(variable) for variable in jaxpr.jaxpr.outvars]

    def _equation(self, equation: Any, x: list[str]) -> list[str]:
        primitive, params = equation.primitive.name, equation.params
        if primitive in CALLS:
            return self.add(params.get("jaxpr") or params["call_jaxpr"], x)
        known = [self.constants.get(name) for name in x]
        is_fixed = all(value is not None for value in known)
        # Fixed indices are worked out here, since a move needs their values.
        is_index = not any(jnp.issubdtype(result.aval.dtype, jnp.floating) for result in equation.outvars)
        if not (is_fixed and is_index) and (result := self._operator(equation, x)):
            return [result]
        if is_fixed:
            return [self.constant(value) for value in _evaluated(equation, known)]
        if primitive in MOVES:
            return self._moved(equation, x, known)
        if rewritten := rewrite(equation, known):
            shapes = [jax.ShapeDtypeStruct(each.aval.shape, each.aval.dtype) for each in equation.invars]
            return self.add(jax.make_jaxpr(rewritten)(*shapes), x)
        raise _untranslatable(primitive)

    def _operator(self, equation: Any, x: list[str]) -> str | None:
        """For a primitive that ONNX has too."""
        params, result = equation.params, equation.outvars[0].aval
        match equation.primitive.name:
            case primitive if primitive in SAME_ARGUMENTS:
                return self.node(SAME_ARGUMENTS[primitive], *x)
            case primitive if primitive in LOGICAL and result.dtype == bool:
                return self.node(LOGICAL[primitive], *x)
            case primitive if primitive.startswith("reduce_") and params.get("axes") == ():
                return x[0]  # to ONNX, no axes means all
            case primitive if primitive in REDUCTIONS:
                return self.node(REDUCTIONS[primitive], *x, axes=params["axes"], keepdims=0)
            case "reduce_sum":
                return self.node("ReduceSum", *x, self.constant(params["axes"], np.int64), keepdims=0)
            case "cumsum":
                return self.node("CumSum", *x, self.constant(params["axis"], np.int64), reverse=int(params["reverse"]))
            case "argmax" | "argmin" as primitive:
                numbers = self.node("Cast", *x, to=onnx.TensorProto.FLOAT)
                found = self.node(f"Arg{primitive[3:].title()}", numbers, axis=params["axes"][0], keepdims=0)
                return self.node("Cast", found, to=helper.np_dtype_to_tensor_dtype(result.dtype))
            case "rem":
                return self.node("Mod", *x, fmod=1)
            case "round" if params["rounding_method"] == jax.lax.RoundingMethod.TO_NEAREST_EVEN:
                return self.node("Round", *x)
            case "select_n" if equation.invars[0].aval.dtype == bool and result.dtype != bool:
                return self.node("Where", x[0], x[2], x[1])
            case "convert_element_type":
                return self.node("Cast", *x, to=helper.np_dtype_to_tensor_dtype(result.dtype))
            case "concatenate":
                return self.node("Concat", *x, axis=params["dimension"])
            case "squeeze" | "reshape" as primitive if primitive == "squeeze" or params["dimensions"] is None:
                return self.indexed("Reshape", x[0], result.shape)
            case "broadcast_in_dim":
                shape = np.ones(result.ndim)
                shape[list(params["broadcast_dimensions"])] = equation.invars[0].aval.shape
                return self.indexed("Expand", self.indexed("Reshape", x[0], shape), result.shape)
            case "slice":
                axes, strides = range(result.ndim), params["strides"] or [1] * result.ndim
                return self.indexed("Slice", x[0], params["start_indices"], params["limit_indices"], axes, strides)
            case "dot_general" if _is_matmul(params["dimension_numbers"], *(v.aval.ndim for v in equation.invars)):
                return self.node("MatMul", *x)
        return None

    def _moved(self, equation: Any, x: list[str], known: list[Any]) -> list[str]:
        """One lookup for any move: run on each number's position, the primitive tells where each result comes from."""
        primitive = equation.primitive.name
        moved = range(len(x))[MOVES[primitive]]
        if any(value is None for i, value in enumerate(known) if i not in moved):
            raise _untranslatable(primitive, " with an index that depends on the inputs")
        sizes = [equation.invars[i].aval.size for i in moved]
        pool = self.node("Concat", *(self.indexed("Reshape", x[i], [-1]) for i in moved), axis=0)

        def sources(first: int) -> list[np.ndarray]:
            numbered = np.split(np.arange(first, first + sum(sizes), dtype=np.float32), np.cumsum(sizes)[:-1])
            operands = list(known)
            for i, positions in zip(moved, numbered, strict=True):
                operands[i] = positions.reshape(equation.invars[i].aval.shape)
            return _evaluated(equation, operands)

        results = sources(0)
        if not np.array_equal(sources(1)[0], results[0] + 1):  # a fill value came from nowhere
            raise _untranslatable(primitive, " with an index out of range")
        return [self.indexed("Reshape", self.indexed("GatherElements", pool, at.ravel()), at.shape) for at in results]


def _evaluated(equation: Any, operands: list[Any]) -> list[np.ndarray]:
    results = equation.primitive.bind(*map(jnp.asarray, operands), **equation.params)
    return [np.asarray(result) for result in jax.tree.leaves(results)]


def _is_matmul(dimension_numbers: Any, left_rank: int, right_rank: int) -> bool:
    if left_rank == right_rank == 3:
        return bool(dimension_numbers == (((2,), (1,)), ((0,), (0,))))
    return max(left_rank, right_rank) <= 2 and dimension_numbers == (((left_rank - 1,), (0,)), ((), ()))


def _untranslatable(primitive: str, case: str = "") -> InputError:
    return InputError(
        f"The controller uses the JAX operation '{primitive}'{case}, which has no ONNX translation; "
        "write that step with the operations that docs/runtime.md lists."
    )


def to_onnx(function: Callable[[Any, Any], dict[str, Any]], weights: Arrays, example: Arrays) -> onnx.ModelProto:
    """`function(weights, inputs)` as a graph with named weights, and a leading batch of 1 on inputs and outputs."""
    jaxpr, outputs = jax.make_jaxpr(function, return_shape=True)(weights, example)
    graph = _Graph()
    unbatched = [graph.indexed("Reshape", name, example[name].shape) for name in sorted(example)]
    for name, result in zip(sorted(outputs), graph.add(jaxpr, sorted(weights) + unbatched), strict=True):
        graph.nodes.append(helper.make_node("Unsqueeze", [result, graph.constant([0], np.int64)], [name]))

    def described(tensors: dict[str, Any]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (1, *x.shape)) for name, x in tensors.items()
        ]

    used = {name for node in graph.nodes for name in node.input}
    stored = weights | graph.constants
    initializers = [numpy_helper.from_array(value, name) for name, value in stored.items() if name in used]
    proto = helper.make_graph(graph.nodes, "controller", described(example), described(outputs), initializers)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(proto, opset_imports=opsets, ir_version=IR_VERSION, producer_name="qw-jax")
    name_nodes(model)
    return model


def name_nodes(model: onnx.ModelProto) -> None:
    """Each after its result. onnxruntime 1.18 to 1.21 cannot fully optimise a graph whose nodes have no names."""
    for node in model.graph.node:
        node.name = node.output[0]
