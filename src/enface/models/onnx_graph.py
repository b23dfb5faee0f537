"""Rewriting an ONNX graph into one that ONNX Runtime loads and runs quickly."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from enface.arrays import Array

SCALING_LAYERS = ("Add", "Sub", "Mul", "Div", "BatchNormalization", "Cast", "Identity", "Transpose", "Gather")
PIXEL_RANGES = ((-1.0, 1.0), (0.0, 255.0), (0.0, 1.0))


def fold_weights(model: Any) -> None:
    """Make the weights plain constants, unless the network is quantised throughout."""
    graph = model.graph
    # Weights that are also listed as inputs count as variables, which stops all folding.
    _replace(graph.input, _true_inputs(graph))
    model.ir_version = max(model.ir_version, 7)
    if not _is_quantised(graph):
        _fold_constants(model)
    _drop_unused_weights(graph)


def expand_prelu(model: Any) -> None:
    """Write PReLU(x) as a·x + (1 − a)·ReLU(x), in convolutions that keep ONNX Runtime's blocked layout."""
    if not _is_quantised(model.graph):
        _expand_prelu(model.graph)
        _drop_unused_weights(model.graph)


def take_pixel_levels(model: Any, shape: tuple[int, ...]) -> None:
    """Make the network take levels from 0 to 255, whichever of the usual ranges it expects."""
    black, white = _pixel_range(model, shape)
    if (black, white) == (0, 255):
        return
    graph = model.graph
    scaled, graph.input[0].name = graph.input[0].name, "levels"
    for name, value in (("levels/gain", (white - black) / 255), ("levels/black", black)):
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    scaling = [
        helper.make_node("Mul", ["levels", "levels/gain"], ["levels/stretched"]),
        helper.make_node("Add", ["levels/stretched", "levels/black"], [scaled]),
    ]
    _replace(graph.node, [*scaling, *graph.node])


def _pixel_range(model: Any, shape: tuple[int, ...]) -> tuple[float, float]:
    """Return the input values that the network expects for black and for white.

    Some files scale their own input. The right range is the one that reaches the first layer as about −1 to 1.
    """
    graph = model.graph
    entrance = _true_inputs(graph)[0].name
    varying, scaled = {entrance}, entrance
    for node in graph.node:
        if reached := varying.intersection(node.input):
            scaled = reached.pop()
            if node.op_type not in SCALING_LAYERS:
                break
            varying.update(node.output)
    if scaled == entrance:
        return PIXEL_RANGES[0]
    scaling = _evaluator(model, _ancestors(graph, scaled), [entrance], scaled)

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
    """Work out the nodes that read only constants, or ONNX Runtime would dequantise weights anew for each face."""
    graph, kept = model.graph, []
    constant = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Constant", "DequantizeLinear", "Identity", "Reshape") and constant.issuperset(node.input):
            [value] = _evaluator(model, [node], [], node.output[0]).run(None, {})
            graph.initializer.append(numpy_helper.from_array(np.asarray(value), node.output[0]))
            constant.add(node.output[0])
        else:
            kept.append(node)
    _replace(graph.node, kept)


def _expand_prelu(graph: Any) -> None:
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


def _is_quantised(graph: Any) -> bool:
    return any(node.op_type == "QuantizeLinear" for node in graph.node)


def _drop_unused_weights(graph: Any) -> None:
    used = {name for node in graph.node for name in node.input}
    _replace(graph.initializer, [tensor for tensor in graph.initializer if tensor.name in used])


def _replace(field: Any, items: list[Any]) -> None:
    del field[:]
    field.extend(items)
