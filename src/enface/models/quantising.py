"""Rewriting a convolutional ONNX network for LiteRT, with its large products in 8-bit integers.

Only the products are in 8 bits. Each one scales its input as it runs, for each pixel where the kernel is 1 × 1, and
gives floats. So no calibration photos are needed, and errors don't add up as they do in a network of integers.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from enface.arrays import Array
from enface.models.litert_files import GraphWriter

MIN_CHANNELS = 16  # a product with fewer inputs, such as the first layer's, gains no time from 8 bits
NO_PADDING = 1  # LiteRT's VALID


class UnsupportedLayerError(Exception):
    """The network has a layer that only ONNX Runtime will run."""


def quantised(model: Any, size: int) -> bytes:
    """Return a LiteRT file that takes (1, size, size, 3) where the model takes (1, 3, size, size).

    The model's weights must be constants, as `onnx_graph.fold_weights` leaves them.
    """
    return _Translation(model.graph, size).file()


class _Translation:
    """Writes an ONNX graph's nodes, in order, as LiteRT's operators.

    Pictures are held with their channels last, so a flattened one is in another order than ONNX's.
    """

    def __init__(self, graph: Any, size: int) -> None:
        self._graph, self._writer = graph, GraphWriter()
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._entrance = self._writer.variable([1, size, size, 3])
        self._tensors = {graph.input[0].name: self._entrance}
        self._flattened: dict[str, int] = {}  # pictures that the next product will read as vectors
        self._readers = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._readers[name].append(node)

    def file(self) -> bytes:
        for node in self._graph.node:
            if node.output[0] not in self._tensors:  # unless it was folded into a product
                self._translate(node)
        output = self._tensor(self._graph.output[0].name)
        _require(len(self._writer.shape(output)) == 2, "an output that is no vector")
        return self._writer.serialised(self._entrance, output)

    def _translate(self, node: Any) -> None:
        writer, kind, name = self._writer, node.op_type, node.output[0]
        if kind in ("Gemm", "MatMul"):
            self._dense(node)
            return
        source = self._tensor(node.input[0])
        shape = writer.shape(source)
        if kind == "Conv":
            self._convolution(node, source)
        elif kind in ("Identity", "Dropout"):
            self._tensors[name] = source
        elif kind == "Flatten" or (kind == "Reshape" and len(self._weight(node.input[1])) == 2):
            self._flattened[name] = source
        elif kind == "Relu":
            self._tensors[name] = writer.operator("RELU", [source], shape)
        elif kind == "PRelu":
            slopes = self._by_channel(node.input[1], shape)
            self._tensors[name] = writer.operator("PRELU", [source, writer.constant(slopes)], shape)
        elif kind == "Add" and node.input[1] in self._tensors:
            _require(writer.shape(other := self._tensor(node.input[1])) == shape, "a sum of two shapes")
            self._tensors[name] = writer.operator("ADD", [source, other], shape)
        elif scaling := self._scaling(node, shape):
            for operator, values, neutral in zip(("MUL", "ADD"), scaling, (1, 0), strict=True):
                if (values != neutral).any():
                    values = values[:1] if (values == values[0]).all() else values
                    source = writer.operator(operator, [source, writer.constant(values)], shape)
            self._tensors[name] = source
        else:
            raise UnsupportedLayerError(kind)

    def _convolution(self, node: Any, source: int) -> None:
        writer, settings, kernels = self._writer, _attributes(node), self._weight(node.input[1])
        _, height, width, channels = writer.shape(source)
        outputs, _, rows, columns = kernels.shape
        groups, (down, across) = settings.get("group", 1), settings.get("strides", (1, 1))
        _require(groups == 1 or groups == channels == outputs, "a grouped convolution")
        _require(set(settings.get("dilations", [1])) == {1}, "a dilated convolution")
        _require(settings.get("auto_pad", b"NOTSET") == b"NOTSET", "automatic padding")
        top, left, bottom, right = pads = settings.get("pads", (0, 0, 0, 0))
        if any(pads):
            margins = writer.constant(np.array([[0, 0], [top, bottom], [left, right], [0, 0]], np.int32))
            height, width = height + top + bottom, width + left + right
            source = writer.operator("PAD", [source, margins], [1, height, width, channels])
        shape = [1, (height - rows) // down + 1, (width - columns) // across + 1, outputs]
        kernels, bias, name = self._with_scalings_folded(node, kernels.transpose(0, 2, 3, 1), shape)
        steps = {"strideH": down, "strideW": across, "padding": NO_PADDING}
        if groups > 1:
            inputs = [source, writer.constant(kernels.transpose(3, 1, 2, 0)), bias]
            self._tensors[name] = writer.operator("DEPTHWISE_CONV_2D", inputs, shape, depthMultiplier=1, **steps)
        elif rows == columns == down == across == 1:
            self._tensors[name] = self._product(source, kernels.reshape(outputs, channels), bias, shape)
        else:
            self._tensors[name] = writer.operator("CONV_2D", [source, self._stored(kernels), bias], shape, **steps)

    def _dense(self, node: Any) -> None:
        writer, settings, matrix = self._writer, _attributes(node), self._weight(node.input[1])
        _require((settings.get("alpha", 1), settings.get("beta", 1), settings.get("transA", 0)) == (1, 1, 0), "Gemm")
        matrix = matrix if settings.get("transB") else matrix.T
        source = self._flattened[node.input[0]] if node.input[0] in self._flattened else self._tensor(node.input[0])
        _, *_, channels = shape = writer.shape(source)
        _require(matrix.shape[1:] == (math.prod(shape),), "a product with part of a picture")
        matrix = matrix.reshape(len(matrix), channels, -1).transpose(0, 2, 1).reshape(matrix.shape)
        vector = writer.operator(
            "RESHAPE", [source, writer.constant(np.array([1, -1], np.int32))], [1, math.prod(shape)]
        )
        matrix, bias, name = self._with_scalings_folded(node, matrix, [1, len(matrix)])
        self._tensors[name] = self._product(vector, matrix, bias, [1, len(matrix)])

    def _product(self, source: int, matrix: Array, bias: int, shape: list[int]) -> int:
        inputs = [source, self._stored(matrix), bias]
        return self._writer.operator("FULLY_CONNECTED", inputs, shape, keepNumDims=True, asymmetricQuantizeInputs=True)

    def _stored(self, weights: Array) -> int:
        return (
            self._writer.constant(weights)
            if weights.shape[-1] < MIN_CHANNELS
            else self._writer.weights_in_8_bits(weights)
        )

    def _with_scalings_folded(self, node: Any, weights: Array, shape: list[int]) -> tuple[Array, int, str]:
        """Return a product's weights, bias and output, with the batch norms and the like that follow it taken in."""
        bias = self._weight(node.input[2]).ravel() if any(node.input[2:]) else np.zeros(len(weights), np.float32)
        while len(readers := self._readers[node.output[0]]) == 1 and (scaling := self._scaling(readers[0], shape)):
            self._tensors[node.output[0]] = -1
            (gain, shift), node = scaling, readers[0]
            weights, bias = (weights.T * gain).T, bias * gain + shift
        return weights, self._writer.constant(bias), node.output[0]

    def _scaling(self, node: Any, shape: list[int]) -> tuple[Array, Array] | None:
        """Return each channel's gain and shift, if that is all that the node applies."""
        if node.op_type == "BatchNormalization":
            scale, shift, mean, variance = map(self._weight, node.input[1:])
            gain = scale / np.sqrt(variance + _attributes(node).get("epsilon", 1e-5))
            return gain, shift - mean * gain
        if node.op_type not in ("Add", "Sub", "Mul", "Div") or node.input[1] not in self._weights:
            return None
        values = self._by_channel(node.input[1], shape)
        if node.op_type in ("Add", "Sub"):
            return np.ones_like(values), values if node.op_type == "Add" else -values
        return values if node.op_type == "Mul" else 1 / values, np.zeros_like(values)

    def _by_channel(self, name: str, shape: list[int]) -> Array:
        values = self._weight(name)
        one_each = values.size == shape[-1] and values.shape[1 - len(shape)] == values.size if values.size > 1 else True
        _require(one_each, "weights that differ from pixel to pixel")
        return np.broadcast_to(values.ravel(), shape[-1]).astype(np.float32)

    def _tensor(self, name: str) -> int:
        _require(name in self._tensors, f"the way that {name} is used")
        return self._tensors[name]

    def _weight(self, name: str) -> Array:
        _require(name in self._weights, f"{name}, which is no constant")
        return self._weights[name]


def _attributes(node: Any) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _require(supported: bool, what: str) -> None:
    if not supported:
        raise UnsupportedLayerError(what)
