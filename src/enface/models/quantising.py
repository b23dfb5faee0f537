"""Rewriting an ONNX network's large matrix products to run in 8-bit integers.

Each product scales its own input as it runs, and gives floats. So no calibration photos are needed, and errors don't
add up as they do in a network of integers. The scale is one for the whole batch, so run one picture at a time.
"""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from enface.models.onnx_graph import add_weight, attributes_of, set_nodes
from enface.support.arrays import Array, Arrays

MIN_CHANNELS = 256  # with fewer inputs, reordering the picture costs more than 8 bits save
DOMAIN = "com.microsoft"


def quantise_products(model: Any) -> bool:
    """Quantise the 1 × 1 convolutions and the dense layers, and return whether there were any.

    The weights must be constants, as `onnx_graph.fold_weights` leaves them.
    """
    graph, nodes = model.graph, []
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        nodes += _quantised(graph, node, weights) or [node]
    if found := any(node.domain == DOMAIN for node in nodes):
        set_nodes(graph, nodes)
        model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    return found


def _quantised(graph: Any, node: Any, weights: Arrays) -> list[Any] | None:
    if node.op_type not in ("Conv", "Gemm") or not weights.keys() >= set(node.input[1:]):
        return None
    settings, matrix = attributes_of(node), weights[node.input[1]]
    if node.op_type == "Conv":
        is_product = matrix.shape[2:] == (1, 1) and settings.get("group", 1) == 1
        is_product &= not any(settings.get("pads", ())) and set(settings.get("strides", [1])) == {1}
    else:
        is_product = (settings.get("alpha", 1), settings.get("beta", 1), settings.get("transA", 0)) == (1, 1, 0)
        matrix = matrix if settings.get("transB") else matrix.T
    if not is_product or matrix.shape[1] < MIN_CHANNELS or matrix.shape[1] % 2:
        return None
    source, name = node.input[0], node.output[0]
    levels, steps = _in_8_bits(matrix.reshape(len(matrix), -1))
    inputs = [add_weight(graph, f"{name}/levels", levels.T), add_weight(graph, f"{name}/steps", steps), ""]
    inputs += node.input[2:]
    if node.op_type == "Gemm":
        return [helper.make_node("DynamicQuantizeMatMul", [source, *inputs], [name], domain=DOMAIN)]
    # ONNX Runtime goes straight back to its blocked layout only if a single convolution reads the product.
    ones = add_weight(graph, f"{name}/ones", np.ones((len(matrix), 1, 1, 1), np.float32))
    return [
        helper.make_node("Transpose", [source], [f"{name}/pixels"], perm=[0, 2, 3, 1]),
        helper.make_node("DynamicQuantizeMatMul", [f"{name}/pixels", *inputs], [f"{name}/product"], domain=DOMAIN),
        helper.make_node("Transpose", [f"{name}/product"], [f"{name}/planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", [f"{name}/planes", ones], [name], group=len(matrix), kernel_shape=[1, 1]),
    ]


def _in_8_bits(matrix: Array) -> tuple[Array, Array]:
    """Return a matrix (outputs, inputs) as integers, and each row's step.

    CPUs without VNNI add each two neighbouring products in 16 bits, so two neighbours must fit in 8 bits together.
    """
    largest = np.abs(np.hstack([matrix, matrix[:, ::2] + matrix[:, 1::2]])).max(axis=1)
    steps = np.maximum(largest / 127, 1e-12).astype(np.float32)
    return np.rint(matrix / steps[:, None]).astype(np.int8), steps
