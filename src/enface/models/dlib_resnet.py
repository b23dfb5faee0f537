"""dlib's face ResNet, read from its own file and rebuilt as an ONNX graph, so that dlib isn't needed."""

import math
from typing import Any

import numpy as np

from enface.arrays import Array, Floats

CHIP_SIZE = 150
MEAN_RGB = (122.782, 117.001, 104.298)
# Each residual block's width, and whether it halves the picture.
BLOCKS = [(32, False)] * 3 + [(64, True)] + [(64, False)] * 3 + [(128, True)] + [(128, False)] * 2
BLOCKS += [(256, True)] + [(256, False)] * 2 + [(256, True)]


class _Archive:
    """Reads the layers' weights in the file's order. The file's hash is checked first, so its layout is known."""

    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def weights(self, layer: bytes) -> Floats:
        self._at = self._content.index(bytes([1, len(layer)]) + layer, self._at) + 2 + len(layer)
        if layer == b"fc_2":
            self._integer(), self._integer()  # outputs and inputs
        self._integer()  # the tensor's version
        count = math.prod(self._integer() for _ in range(4))
        self._at += 4 * count
        return np.frombuffer(self._content, "<f4", count, self._at - 4 * count)

    def _integer(self) -> int:
        length = self._content[self._at] & 0x0F
        self._at += 1 + length
        return int.from_bytes(self._content[self._at - length : self._at], "little")


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        from onnx import helper, numpy_helper

        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"constant{len(self.constants)}")
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, names[-1]))
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def padded(self, value: str, channels: int, pixels: int) -> str:
        """dlib adds tensors of different sizes as if the smaller ended in zeros."""
        return (
            self.add("Pad", value, np.array([0, 0, 0, 0, 0, channels, pixels, pixels])) if channels or pixels else value
        )


def to_onnx(content: bytes) -> bytes:
    """A graph from chips (B, 150, 150, 3) of RGB bytes to dlib's descriptors (B, 128)."""
    from onnx import TensorProto, helper

    archive, graph = _Archive(content), _Graph()

    def convolution(value: str, outputs: int, kernel: int, stride: int) -> str:
        weights, (gain, offset) = archive.weights(b"con_4"), archive.weights(b"affine_").reshape(2, -1)
        filters = weights[:-outputs].reshape(outputs, -1, kernel, kernel) * gain[:, None, None, None]
        pads = [kernel // 2 if stride == 1 else 0] * 4
        return graph.add("Conv", value, filters, weights[-outputs:] * gain + offset, strides=[stride] * 2, pads=pads)

    value = graph.add("Cast", graph.add("Transpose", "chips", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    value = graph.add("Sub", value, np.array(MEAN_RGB, np.float32)[:, None, None])
    value = graph.add("Relu", convolution(graph.add("Mul", value, np.array(1 / 256, np.float32)), 32, 7, 2))
    value = graph.add("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2])
    channels, size = 32, 35
    for width, halves in BLOCKS:
        branch = convolution(graph.add("Relu", convolution(value, width, 3, 2 if halves else 1)), width, 3, 1)
        if halves:
            value = graph.add("AveragePool", value, kernel_shape=[2, 2], strides=[2, 2])
            value = graph.padded(value, width - channels, 0)
            branch = graph.padded(branch, 0, size // 2 - (size - 1) // 2)
            channels, size = width, size // 2
        value = graph.add("Relu", graph.add("Add", branch, value))
    pooled = graph.add("Flatten", graph.add("GlobalAveragePool", value))
    descriptors = graph.add("MatMul", pooled, archive.weights(b"fc_2").reshape(256, 128))

    chips = helper.make_tensor_value_info("chips", TensorProto.UINT8, ["batch", CHIP_SIZE, CHIP_SIZE, 3])
    result = helper.make_tensor_value_info(descriptors, TensorProto.FLOAT, ["batch", 128])
    whole = helper.make_graph(graph.nodes, "dlib_resnet", [chips], [result], graph.constants)
    serialised: bytes = helper.make_model(
        whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    ).SerializeToString()
    return serialised
