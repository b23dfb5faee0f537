"""Converting a descriptor's file: SFace's, or a user's own."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from enface import find_faces
from enface.errors import BadModelError, MissingModelError
from enface.models.fetch import obtain
from enface.models.manifest import SFACE
from enface.recognition.alignment import aligned_face
from enface.recognition.descriptor import MIN_COSINE, Descriptor
from enface.support.arrays import unit
from tests.support import data_with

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
    return written(path, nodes, weights)


def residual_network(path, outlier=1.0):
    """Write a small network of the layers that ArcFace's ResNets have, with random weights."""
    random, nodes, weights = np.random.default_rng(1), [], []

    def layer(operation, *inputs, **settings):
        names = []
        for each in inputs:
            if not isinstance(each, str):
                weights.append(numpy_helper.from_array(each.astype(np.float32), each := f"weight {len(weights)}"))
            names.append(each)
        nodes.append(helper.make_node(operation, names, [name := f"layer {len(nodes)}"], **settings))
        return name

    def normed(tensor, channels):
        return layer("BatchNormalization", tensor, *random.uniform(0.5, 1.5, (4, channels)) - [[0], [1], [1], [0]])

    def convolved(tensor, inputs, outputs, kernel=3, stride=1, gains=1.0):
        kernels = random.normal(0, inputs**-0.5 / kernel, (outputs, inputs, kernel, kernel)) * gains
        return layer(
            "Conv", tensor, kernels, random.normal(0, 0.1, outputs), strides=[stride] * 2, pads=[kernel // 2] * 4
        )

    first = layer("PRelu", convolved("input", 3, 16, stride=4), random.uniform(-0.3, 1.2, (16, 1, 1)))
    main = normed(convolved(layer("Relu", convolved(first, 16, 16)), 16, 256, stride=2), 256)
    block = layer("Add", main, convolved(first, 16, 256, kernel=1, stride=2))
    # One channel is made larger, and the next layer undoes that, which is nothing to floats.
    gains = np.array([outlier] + [1.0] * 255).reshape(-1, 1, 1)
    flat = layer("Flatten", normed(convolved(layer("Mul", block, gains), 256, 16, kernel=1, gains=1 / gains), 16))
    vector = layer("Gemm", flat, random.normal(0, 0.01, (64, 16 * 14 * 14)), np.zeros(64), transB=1)
    nodes.append(helper.make_node("Identity", [normed(vector, 64)], ["output"]))
    return written(path, nodes, weights)


def written(path, nodes, weights):
    entrance = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 112, 112])
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "own", [entrance], [output], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def cosines(first, second):
    return (unit(first) * unit(second)).sum(axis=1)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENFACE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_sface_in_8_bits_stays_within_the_tolerance_of_float32():
    photos = [
        data_with("cfp") / f"cfp/{person:03}/{view}/01.jpg"
        for person in range(1, 13)
        for view in ("frontal", "profile")
    ]
    faces = [aligned_face(face.pixels, face.landmarks.ibug, face.pose) for [face] in map(find_faces, photos)]
    faces += [faces[0] // 8, np.full_like(faces[0], 255) - faces[1]]
    quick, exact = Descriptor(obtain(SFACE), "cpu"), Descriptor(obtain(SFACE), "cpu", exact=True)
    ours, truth = unit(quick(faces)), unit(exact(faces))
    assert MIN_COSINE < cosines(ours, truth).min() < 0.9999
    assert np.abs(ours @ ours.T - truth @ truth.T).max() < 0.025  # as docs/accuracy.md promises
    assert np.array_equal(unit(quick(faces[1:2])), ours[1:2])


@pytest.mark.parametrize(("outlier", "in_8_bits"), [(1, True), (1000, False)])
def test_a_users_network_runs_in_8_bits_only_if_that_keeps_its_embeddings(tmp_path, cache, outlier, in_8_bits):
    path = residual_network(tmp_path / "own.onnx", outlier)
    session = onnxruntime.InferenceSession(path)
    planes = (FACES.transpose(0, 3, 1, 2) / 127.5 - 1).astype(np.float32)
    truth = np.vstack([session.run(None, {"input": each[None]})[0] for each in planes])
    cosine = cosines(Descriptor(path, "cpu")(FACES), truth).min()
    assert 0.999 < cosine < 0.999999 if in_8_bits else cosine > 0.999999


@pytest.mark.parametrize("constant_nodes", [False, True])
@pytest.mark.parametrize("scaling", SCALINGS)
def test_pixels_are_scaled_once_however_the_file_does_it(tmp_path, cache, scaling, constant_nodes):
    descriptor = Descriptor(pooling_network(tmp_path / "own.onnx", SCALINGS[scaling], constant_nodes), "cpu")
    cells = FACES[:, ::16, ::16].transpose(0, 3, 1, 2).reshape(2, -1)
    assert descriptor(FACES) == pytest.approx(cells / 127.5 - 1, abs=1e-4)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-20], lambda old: old.replace(np.float32(127.5).tobytes(), bytes(4))],
    ids=["emptied", "cut", "one weight changed"],
)
def test_a_damaged_conversion_is_made_again(tmp_path, cache, damage):
    path = pooling_network(tmp_path / "own.onnx", SCALINGS["from levels"])
    expected = Descriptor(path, "cpu")(FACES)
    [converted] = cache.iterdir()
    whole = converted.read_bytes()
    assert damage(whole) != whole
    converted.write_bytes(damage(whole))
    assert np.array_equal(Descriptor(path, "cpu")(FACES), expected)
    assert converted.read_bytes() == whole


def test_weights_in_a_second_file_count_in_the_hash(tmp_path, cache):
    path = residual_network(tmp_path / "own.onnx")
    expected = Descriptor(path, "cpu")(FACES)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="own.data")
    first, weights = Descriptor(path, "cpu"), tmp_path / "own.data"
    assert np.array_equal(first(FACES), expected)
    weights.write_bytes((0.5 * np.frombuffer(weights.read_bytes(), np.float32)).tobytes())
    second = Descriptor(path, "cpu")
    assert (first.sha256 != second.sha256, np.allclose(second(FACES), expected)) == (True, False)
    weights.unlink()
    with pytest.raises(MissingModelError, match=r"own\.data"):
        Descriptor(path, "cpu")


def test_a_file_that_calls_its_batch_free_and_keeps_it_at_one_takes_several_faces(tmp_path, cache):
    model = onnx.load(pooling_network(tmp_path / "own.onnx"))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "None"
    model.graph.initializer.append(numpy_helper.from_array(np.array([1, 147]), "one row"))
    model.graph.node[-1].CopyFrom(helper.make_node("Reshape", ["cells", "one row"], ["output"]))
    onnx.save(model, tmp_path / "own.onnx")
    assert Descriptor(tmp_path / "own.onnx", "cpu")(FACES).shape == (2, 147)


def test_a_file_that_is_absent_or_no_network_is_named(tmp_path):
    with pytest.raises(MissingModelError, match=r"own\.onnx"):
        Descriptor(tmp_path / "own.onnx", "cpu")
    (tmp_path / "own.onnx").write_text("not a network")
    with pytest.raises(BadModelError, match=r"own\.onnx"):
        Descriptor(tmp_path / "own.onnx", "cpu")
