"""Rewriting an ONNX graph into one that ONNX Runtime loads and runs quickly."""

from collections import Counter
from typing import Any

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from enface.support.arrays import Array

SCALING_LAYERS = ("Add", "Sub", "Mul", "Div", "BatchNormalization", "Cast", "Identity", "Transpose", "Gather")
PIXEL_RANGES = ((-1.0, 1.0), (0.0, 255.0), (0.0, 1.0))


def fold_weights(model: Any) -> None:
    """Make the weights plain constants, with batch norms taken in, unless the network is quantised throughout."""
    graph = model.graph
    # Weights that are also listed as inputs count as variables, which stops all folding.
    _replace(graph.input, _true_inputs(graph))
    model.ir_version = max(model.ir_version, 7)
    if not _is_quantised(graph):
        _fold_constants(model)
        _fold_batch_norms(graph)
    _drop_unused_weights(graph)


def expand_prelu(model: Any) -> None:
    """Write PReLU(x) as x + (1 − a)·ReLU(−x), in convolutions that keep ONNX Runtime's blocked layout."""
    if not _is_quantised(model.graph):
        _expand_prelu(model.graph)


def free_shapes(model: Any) -> None:
    """Let a fully convolutional network take pictures of any size.

    The channels stay known, or ONNX Runtime would leave its blocked layout for each pooling.
    """
    del model.graph.value_info[:]
    *_, height, width = model.graph.input[0].type.tensor_type.shape.dim
    height.dim_param = "height"
    width.dim_param = "width"
    for value in model.graph.output:
        value.type.tensor_type.ClearField("shape")


def take_pixel_levels(model: Any, shape: tuple[int, ...]) -> None:
    """Make the network take levels from 0 to 255, whichever of the usual ranges it expects."""
    black, white = _pixel_range(model, shape)
    if (black, white) == (0, 255):
        return
    graph = model.graph
    scaled, graph.input[0].name = graph.input[0].name, "levels"
    for name, value in (("levels/gain", (white - black) / 255), ("levels/black", black)):
        add_weight(graph, name, np.array(value, np.float32))
    scaling = [
        helper.make_node("Mul", ["levels", "levels/gain"], ["levels/stretched"]),
        helper.make_node("Add", ["levels/stretched", "levels/black"], [scaled]),
    ]
    _replace(graph.node, [*scaling, *graph.node])


def add_weight(graph: Any, name: str, values: Array) -> str:
    graph.initializer.append(numpy_helper.from_array(values, name))
    return name


def set_nodes(graph: Any, nodes: list[Any]) -> None:
    _replace(graph.node, nodes)
    _drop_unused_weights(graph)


def attributes_of(node: Any) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _pixel_range(model: Any, shape: tuple[int, ...]) -> tuple[float, float]:
    """Return the input values that the network expects for black and for white.

    Some files scale their own input. The right range is the one that reaches the first layer as about −1 to 1.
    """
    graph = model.graph
    input_name = _true_inputs(graph)[0].name
    varying, scaled = {input_name}, input_name
    for node in graph.node:
        if reached := varying.intersection(node.input):
            scaled = reached.pop()
            if node.op_type not in SCALING_LAYERS:
                break
            varying.update(node.output)
    if scaled == input_name:
        return PIXEL_RANGES[0]
    scaling = _evaluator(model, ancestors(graph, scaled), [input_name], scaled)

    def distance_from_unit(levels: tuple[float, float]) -> float:
        black, white = (np.mean(scaling.run(None, {input_name: np.full(shape, x, np.float32)})) for x in levels)
        span = abs(white - black) + 1e-12
        return float(abs(np.log(span / 2)) + abs(black + white) / span)

    return min(PIXEL_RANGES, key=distance_from_unit)


def _true_inputs(graph: Any) -> list[Any]:
    read = {name for node in graph.node for name in node.input} - {tensor.name for tensor in graph.initializer}
    return [each for each in graph.input if each.name in read]


def ancestors(graph: Any, tensor: str) -> list[Any]:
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
            constant.add(add_weight(graph, node.output[0], np.asarray(value)))
        else:
            kept.append(node)
    _replace(graph.node, kept)


def _fold_batch_norms(graph: Any) -> None:
    """Take each batch norm into the convolution before it. ONNX Runtime can't, once that is quantised."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    readers, kept = Counter(name for node in graph.node for name in node.input), []
    layers = {node.output[0]: node for node in graph.node if node.op_type == "Conv" and readers[node.output[0]] == 1}
    for node in graph.node:
        layer = layers.get(node.input[0]) if node.op_type == "BatchNormalization" else None
        if layer is None or not weights.keys() >= {*layer.input[1:], *node.input[1:]}:
            kept.append(node)
            continue
        name, (scale, shift, mean, variance) = node.output[0], (weights[each] for each in node.input[1:])
        gain = scale / np.sqrt(variance + attributes_of(node).get("epsilon", 1e-5))
        kernels, bias, *_ = *(weights[each] for each in layer.input[1:]), 0
        layer.input[1:] = [
            add_weight(graph, f"{name}/kernels", (kernels.T * gain).T),
            add_weight(graph, f"{name}/bias", (bias - mean) * gain + shift),
        ]
        layer.output[0] = name
    _replace(graph.node, kept)


def _expand_prelu(graph: Any) -> None:
    weights, nodes = {tensor.name: tensor for tensor in graph.initializer}, []

    def scaled(tensor: str, factors: Array, name: str) -> Any:
        kernels = add_weight(graph, f"{name}/factors", factors.reshape(-1, 1, 1, 1))
        return helper.make_node("Conv", [tensor, kernels], [name], group=factors.size, kernel_shape=[1, 1])

    for node in graph.node:
        slopes = weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if slopes is None or list(slopes.dims[-2:]) != [1, 1] or len(slopes.dims) < 3 or slopes.dims[-3] == 1:
            nodes.append(node)
            continue
        value, name, slope = node.input[0], node.output[0], numpy_helper.to_array(slopes)
        nodes += [
            scaled(value, -np.ones_like(slope), f"{name}/negated"),
            helper.make_node("Relu", [f"{name}/negated"], [f"{name}/below"]),
            scaled(f"{name}/below", 1 - slope, f"{name}/lift"),
            helper.make_node("Add", [f"{name}/lift", value], [name]),
        ]
    set_nodes(graph, nodes)


def _is_quantised(graph: Any) -> bool:
    return any(node.op_type == "QuantizeLinear" for node in graph.node)


def _drop_unused_weights(graph: Any) -> None:
    used = {name for node in graph.node for name in node.input}
    _replace(graph.initializer, [tensor for tensor in graph.initializer if tensor.name in used])


def _replace(field: Any, items: list[Any]) -> None:
    del field[:]
    field.extend(items)
