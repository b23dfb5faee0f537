"""Rewriting an ONNX graph into one that ONNX Runtime loads and runs quickly. The function it computes is the same."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from enface.arrays import Array

WEIGHTED_LAYERS = ("Conv", "Gemm", "MatMul", "QuantizeLinear", "DynamicQuantizeLinear")
PIXEL_RANGES = ((-1.0, 1.0), (0.0, 255.0), (0.0, 1.0))


def optimised(content: bytes) -> bytes:
    """Return the network with constant weights, and with its PReLU layers in a faster form."""
    model = onnx.load_model_from_string(content)
    graph = model.graph
    # Weights that are also listed as inputs count as variables, which stops all folding.
    _replace(graph.input, _true_inputs(graph))
    model.ir_version = max(model.ir_version, 7)
    if not any(node.op_type == "QuantizeLinear" for node in graph.node):
        _fold_constants(model)
        _expand_prelu(graph)
    used = {name for node in graph.node for name in node.input}
    _replace(graph.initializer, [tensor for tensor in graph.initializer if tensor.name in used])
    serialised: bytes = model.SerializeToString()
    return serialised


def pixel_range(content: bytes, shape: tuple[int, ...]) -> tuple[float, float]:
    """Return the input values that the network expects for black and for white.

    Some files scale their own input. The right range is the one that reaches the first layer as about −1 to 1.
    """
    model = onnx.load_model_from_string(content)
    graph = model.graph
    entrance = _true_inputs(graph)[0].name
    varying = {entrance}
    for node in graph.node:
        if reached := varying.intersection(node.input):
            if node.op_type in WEIGHTED_LAYERS:
                break
            varying.update(node.output)
    scaling = _evaluator(model, _ancestors(graph, scaled := reached.pop()), [entrance], scaled)

    def distance_from_unit(levels: tuple[float, float]) -> float:
        black, white = (np.mean(scaling.run(None, {entrance: np.full(shape, x, np.float32)})) for x in levels)
        span = abs(white - black) + 1e-12
        return float(abs(np.log(span / 2)) + abs(black + white) / span)

    return min(PIXEL_RANGES, key=distance_from_unit)


def _true_inputs(graph: Any) -> list[Any]:
    read = {name for node in graph.node for name in node.input} - {tensor.name for tensor in graph.initializer}
    return [each for each in graph.input if each.name in read]


def _ancestors(graph: Any, tensor: str) -> list[Any]:
    needed, nodes = {tensor}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def _evaluator(model: Any, nodes: list[Any], inputs: list[str], output: str) -> Any:
    used = {name for node in nodes for name in node.input}
    untyped = [helper.make_empty_tensor_value_info(name) for name in (*inputs, output)]
    weights = [tensor for tensor in model.graph.initializer if tensor.name in used]
    part = helper.make_graph(nodes, "part", untyped[:-1], untyped[-1:], weights)
    return ReferenceEvaluator(helper.make_model(part, opset_imports=model.opset_import))


def _fold_constants(model: Any) -> None:
    """ONNX Runtime would dequantise the weights anew for each face."""
    graph, kept = model.graph, []
    constant = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Constant", "DequantizeLinear", "Reshape") and constant.issuperset(node.input):
            [value] = _evaluator(model, [node], [], node.output[0]).run(None, {})
            graph.initializer.append(numpy_helper.from_array(np.asarray(value), node.output[0]))
            constant.add(node.output[0])
        else:
            kept.append(node)
    _replace(graph.node, kept)


def _expand_prelu(graph: Any) -> None:
    """Write PReLU(x) as a·x + (1 − a)·ReLU(x), in convolutions that keep ONNX Runtime's blocked layout."""
    weights, nodes = {tensor.name: tensor for tensor in graph.initializer}, []

    def scaled(tensor: str, factors: Array, name: str) -> Any:
        graph.initializer.append(numpy_helper.from_array(factors.reshape(-1, 1, 1, 1), f"{name}/factors"))
        return helper.make_node("Conv", [tensor, f"{name}/factors"], [name], group=factors.size, kernel_shape=[1, 1])

    for node in graph.node:
        slopes = weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if slopes is None or list(slopes.dims[-2:]) != [1, 1] or len(slopes.dims) < 3 or slopes.dims[-3] == 1:
            nodes.append(node)
            continue
        value, name, slope = node.input[0], node.output[0], numpy_helper.to_array(slopes)
        nodes += [
            helper.make_node("Relu", [value], [f"{name}/relu"]),
            scaled(f"{name}/relu", 1 - slope, f"{name}/positive"),
            scaled(value, slope, f"{name}/linear"),
            helper.make_node("Add", [f"{name}/linear", f"{name}/positive"], [name]),
        ]
    _replace(graph.node, nodes)


def _replace(field: Any, items: list[Any]) -> None:
    del field[:]
    field.extend(items)
