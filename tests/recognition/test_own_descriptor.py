import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.support import enface, london


def toy_descriptor(path, cell):
    """ArcFace's input and output, around a picture's local contrast."""
    nodes = [
        helper.make_node("AveragePool", ["chip"], ["fine"], kernel_shape=[cell] * 2, strides=[cell] * 2),
        helper.make_node("AveragePool", ["fine"], ["coarse"], kernel_shape=[3, 3], pads=[1] * 4),
        helper.make_node("Sub", ["fine", "coarse"], ["contrast"]),
        helper.make_node("Flatten", ["contrast"], ["vector"]),
    ]
    chip = helper.make_tensor_value_info("chip", TensorProto.FLOAT, [1, 3, 112, 112])
    graph = helper.make_graph(nodes, "toy", [chip], [helper.make_tensor_value_info("vector", TensorProto.FLOAT, None)])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for person in range(1, 13):
        (folder / str(person)).mkdir()
        for view in ("neutral_front", "smiling_front"):
            shutil.copy(london(person, view), folder / str(person))
    return folder


def test_it_names_nobody_until_calibrated_and_never_meets_another_models_vectors(labelled, tmp_path):
    own, other = toy_descriptor(tmp_path / "own.onnx", 8), toy_descriptor(tmp_path / "other.onnx", 7)
    gallery = ["-g", tmp_path / "people.db"]
    for person in (4, 5):
        assert enface("enroll", person, london(person), *gallery).status == 0
    identify = ["identify", london(4), london(1), *gallery, "--json"]
    assert enface(*identify, "--descriptor", own).lines[0]["error"] == "unsupported_rate"

    assert enface("calibrate", labelled, "--descriptor", own).status == 0
    known, stranger = enface(*identify, "--descriptor", own).lines
    assert (known["name"], stranger["name"]) == ("4", None)
    assert known["score"] == pytest.approx(1, abs=0.02)
    assert enface(*identify, "--descriptor", own, "--false-accept-rate", 1e-5).lines[0]["error"] == "unsupported_rate"
    assert enface(*identify, "--descriptor", other).lines[0]["error"] == "unsupported_rate"
    assert enface(*identify).lines[0]["name"] == "4"


def test_our_own_thresholds_can_be_set_and_reset(labelled):
    def threshold():
        return enface("verify", london(1), london(2), "--method", "waveletface", "--json").lines[0]["threshold"]

    shipped = threshold()
    try:
        assert enface("calibrate", labelled, "--method", "waveletface").status == 0
        assert not np.isclose(threshold(), shipped)
    finally:
        assert enface("calibrate", "--reset", "--method", "waveletface").status == 0
    assert threshold() == shipped


def test_a_calibration_of_another_version_is_not_dropped_in_silence(labelled):
    verify = ["verify", london(1), london(2), "--method", "waveletface", "--json"]
    calibrate = ["calibrate", labelled, "--method", "waveletface", "--json"]
    try:
        path = Path(enface(*calibrate).lines[0]["output"])
        path.rename(path.with_name("waveletface-1-0123456789ab.npz"))
        [failure] = enface(*verify).lines
        assert (failure["error"], "enface calibrate" in failure["message"]) == ("bad_model", True)
        assert enface(*calibrate).status == enface(*verify).status == 0
    finally:
        enface("calibrate", "--reset", "--method", "waveletface")
    assert not list(path.parent.glob("waveletface-*"))


def test_too_few_people_and_a_file_that_is_no_network_are_refused(labelled, tmp_path):
    shutil.copytree(labelled / "1", tmp_path / "few" / "1")
    assert "too few people" in enface("calibrate", tmp_path / "few").err
    (tmp_path / "bad.onnx").write_text("not a network")
    assert (
        enface("calibrate", labelled, "--descriptor", tmp_path / "bad.onnx", "--json").lines[0]["error"] == "bad_model"
    )
