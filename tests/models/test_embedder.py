"""Converting a descriptor's file: SFace's, or a user's own."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from enface.errors import BadModelError, MissingModelError
from enface.recognition.embedder import Embedder

FACES = np.random.default_rng(0).integers(0, 256, (2, 7, 7, 3), np.uint8).repeat(16, axis=1).repeat(16, axis=2)
SCALINGS = {
    "none": [],
    "from levels": [("Sub", 127.5), ("Mul", 1 / 127.5)],
    "from levels, by division": [("Div", 127.5), ("Add", -1.0)],
    "from 0 to 1": [("Sub", 0.5), ("Div", 0.5)],
}


def pooling_network(path, scaling=(), constant_nodes=False):
    """Write a network whose output is the mean of each 16 × 16 cell that its first layer sees."""
    nodes, weights, last = [], [], "input"
    for number, (operation, value) in enumerate(scaling):
        weights.append(numpy_helper.from_array(np.array(value, np.float32), f"by {number}"))
        if constant_nodes:
            nodes.append(helper.make_node("Constant", [], [f"by {number}"], value=weights.pop()))
        nodes.append(helper.make_node(operation, [last, f"by {number}"], [last := f"scaled {number}"]))
    nodes.append(helper.make_node("AveragePool", [last], ["cells"], kernel_shape=[16, 16], strides=[16, 16]))
    nodes.append(helper.make_node("Flatten", ["cells"], ["output"]))
    entrance = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 112, 112])
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "pooling", [entrance], [output], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENFACE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("constant_nodes", [False, True])
@pytest.mark.parametrize("scaling", SCALINGS)
def test_pixels_are_scaled_once_however_the_file_does_it(tmp_path, scaling, constant_nodes):
    embedder = Embedder(pooling_network(tmp_path / "own.onnx", SCALINGS[scaling], constant_nodes), "cpu")
    cells = FACES[:, ::16, ::16].transpose(0, 3, 1, 2).reshape(2, -1)
    assert embedder(FACES) == pytest.approx(cells / 127.5 - 1, abs=1e-4)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-20], lambda old: old.replace(np.float32(127.5).tobytes(), bytes(4))],
    ids=["emptied", "cut", "one weight changed"],
)
def test_a_damaged_conversion_is_made_again(tmp_path, cache, damage):
    path = pooling_network(tmp_path / "own.onnx", SCALINGS["from levels"])
    expected = Embedder(path, "cpu")(FACES)
    [converted] = cache.iterdir()
    whole = converted.read_bytes()
    assert damage(whole) != whole
    converted.write_bytes(damage(whole))
    assert np.array_equal(Embedder(path, "cpu")(FACES), expected)
    assert converted.read_bytes() == whole


def test_a_file_that_is_absent_or_no_network_is_named(tmp_path):
    with pytest.raises(MissingModelError, match=r"own\.onnx"):
        Embedder(tmp_path / "own.onnx", "cpu")
    (tmp_path / "own.onnx").write_text("not a network")
    with pytest.raises(BadModelError, match=r"own\.onnx"):
        Embedder(tmp_path / "own.onnx", "cpu")
