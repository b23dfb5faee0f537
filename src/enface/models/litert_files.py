"""Writing LiteRT's model files: a new graph, or a detector's for pictures of another size."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from enface.arrays import Array

TYPES = {"float32": schema.TensorType.FLOAT32, "int32": schema.TensorType.INT32, "int8": schema.TensorType.INT8}
OPTIONS = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
}


class GraphWriter:
    """Collects tensors and operators. A tensor is known by its number."""

    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], operators=[])
        self._model = schema.ModelT(version=3, subgraphs=[self._graph], buffers=[schema.BufferT()], operatorCodes=[])

    def shape(self, tensor: int) -> list[int]:
        return list(self._graph.tensors[tensor].shape)

    def variable(self, shape: Sequence[int]) -> int:
        self._graph.tensors.append(schema.TensorT(shape=list(shape), name=str(len(self._graph.tensors))))
        return len(self._graph.tensors) - 1

    def constant(self, values: Array) -> int:
        number = self.variable(values.shape)
        _fill(self._model, self._graph.tensors[number], values)
        return number

    def weights_in_8_bits(self, weights: Array) -> int:
        """Add weights with a scale for each output channel. Their operator then quantises its own input, as it runs."""
        steps = np.maximum(np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / 127, 1e-12)
        number = self.constant(np.rint(weights / steps).astype(np.int8))
        self._graph.tensors[number].quantization = schema.QuantizationParametersT(
            scale=steps.ravel().astype(np.float32), zeroPoint=np.zeros(len(steps), np.int64)
        )
        return number

    def operator(self, name: str, inputs: Sequence[int], shape: Sequence[int], **options: Any) -> int:
        """Add an operator, and return its output, which has this shape."""
        code, output = getattr(schema.BuiltinOperator, name), self.variable(shape)
        operator = schema.OperatorT(opcodeIndex=len(self._model.operatorCodes), inputs=list(inputs), outputs=[output])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, OPTIONS[name])
            operator.builtinOptions = getattr(schema, f"{OPTIONS[name]}T")(**options)
        self._model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        self._graph.operators.append(operator)
        return output

    def serialised(self, entrance: int, output: int) -> bytes:
        self._graph.inputs, self._graph.outputs = [entrance], [output]
        return _serialised(self._model)


def resized(content: bytes, size: tuple[int, int]) -> bytes:
    """Return a fully convolutional detector for pictures of this width and height, which its strides must divide."""
    model = schema.ModelT.InitFromPackedBuf(content)
    [graph], (width, height) = model.subgraphs, size
    entrance = graph.tensors[graph.inputs[0]]
    zoom = np.array([height, width]) / entrance.shape[1:3]
    entrance.shape = [1, height, width, 3]
    # LiteRT works out the other shapes, but for those that these operators are given as constants.
    for operator in graph.operators:
        shape = graph.tensors[operator.outputs[0]].shape
        match model.operatorCodes[operator.opcodeIndex].deprecatedBuiltinCode:
            case schema.BuiltinOperator.RESIZE_BILINEAR:
                _fill(model, graph.tensors[operator.inputs[1]], np.rint(shape[1:3] * zoom).astype(np.int32))
            case schema.BuiltinOperator.RESHAPE:
                _fill(model, graph.tensors[operator.inputs[1]], np.array([1, -1, shape[2]], np.int32))
    return _serialised(model)


def _fill(model: Any, tensor: Any, values: Array) -> None:
    tensor.type, tensor.buffer = TYPES[values.dtype.name], len(model.buffers)
    model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))


def _serialised(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
