"""Writing a network of the canvas as ONNX."""

import copy
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from enface.head import canvas


def export(network: torch.nn.Module, answer: str, path: Path) -> None:
    network = copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format).eval()
    planes, exported = torch.zeros(1, canvas.HEIGHT, canvas.WIDTH, canvas.PLANES, dtype=torch.uint8), io.BytesIO()
    # The newer exporter writes source paths into the file.
    torch.onnx.export(network, (planes,), exported, input_names=["planes"], output_names=[answer], dynamo=False)
    onnx.save(_at_half_size(onnx.load_from_string(exported.getvalue())), path)


def _at_half_size(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store the large weights as 16-bit numbers, which are widened when the model is loaded."""
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and np.prod(weights.dims) > 1000:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    return model
