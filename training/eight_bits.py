"""Write the landmark network in 8-bit integers, as CPUs run it, into OUTPUT/landmarks-8-bit.onnx.

Each layer's range is measured on the training people's photos, well framed and badly, as they are and degraded. The
first and the last convolution stay in floats: one has too few channels to gain, and the other gives the positions.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static

from enface.evaluation import datasets
from enface.faces.framing import PATCH_SIZE
from enface.imaging.reading import read_photo
from enface.imaging.warps import Square, cut_patch
from enface.models.onnx_graph import ancestors
from enface.models.shipped import TRAINED
from enface.support.arrays import Pixels
from training.camera_effects import with_camera_effects
from training.script import arguments

PATCHES = 400
QUANTISED = ("Conv", "Relu", "Add", "Resize", "Concat")


class Patches(CalibrationDataReader):
    def __init__(self, input_name: str, patches: list[Pixels]) -> None:
        self._inputs = ({input_name: patch[None]} for patch in patches)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._inputs, None)


def patches_in(data: Path) -> Iterator[Pixels]:
    random = np.random.default_rng(0)
    noise = random.standard_normal((2 * PATCH_SIZE, 2 * PATCH_SIZE, 3), np.float32)
    sets = [datasets.fairface(data), datasets.london(data), datasets.pointing(data)]
    sets = [[sample for sample in samples if sample.training] for samples in sets]
    for number in range(PATCHES):
        samples = sets[random.choice(len(sets), p=[0.7, 0.15, 0.15])]
        pixels = read_photo(samples[random.integers(len(samples))].path).pixels
        height, width = pixels.shape[:2]
        x, y = random.normal([width / 2, height / 2], 0.08 * height)
        square = Square(x, y, height * random.lognormal(0, 0.35), random.normal(0, 25))
        patch = cut_patch(pixels, square.photo_from_patch(PATCH_SIZE), (PATCH_SIZE, PATCH_SIZE))
        yield with_camera_effects(patch, noise, random) if number % 2 else patch


def write_in_8_bits(source: Path, target: Path, patches: list[Pixels]) -> None:
    graph = onnx.load(source).graph
    first, *_, last = (node for node in graph.node if node.op_type == "Conv")
    body = [node for node in ancestors(graph, last.input[0]) if node.op_type in QUANTISED and node != first]
    quantize_static(
        source,
        target,
        Patches(graph.input[0].name, patches),
        op_types_to_quantize=list(QUANTISED),
        nodes_to_quantize=[node.name for node in body],
        per_channel=True,
        reduce_range=True,  # CPUs without VNNI add each two products in 16 bits
        activation_type=QuantType.QUInt8,
        calibrate_method=CalibrationMethod.Percentile,  # clipping the rarest values leaves finer steps for the rest
    )


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    patches = list(patches_in(options.data))
    write_in_8_bits(TRAINED / "landmarks.onnx", options.output / "landmarks-8-bit.onnx", patches)
