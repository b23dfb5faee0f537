import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from enface import Engine, Gallery, find_faces
from enface.defaults import default_engine
from enface.recognition.method import Enrolment
from enface.storage.records import OwnCalibration
from tests.support import enface, london


def toy_descriptor(path, cell):
    """ArcFace's input and output, around a picture's local contrast."""
    nodes = [
        helper.make_node("AveragePool", ["face"], ["fine"], kernel_shape=[cell] * 2, strides=[cell] * 2),
        helper.make_node("AveragePool", ["fine"], ["coarse"], kernel_shape=[3, 3], pads=[1] * 4),
        helper.make_node("Sub", ["fine", "coarse"], ["contrast"]),
        helper.make_node("Flatten", ["contrast"], ["vector"]),
    ]
    face = helper.make_tensor_value_info("face", TensorProto.FLOAT, [1, 3, 112, 112])
    graph = helper.make_graph(nodes, "toy", [face], [helper.make_tensor_value_info("vector", TensorProto.FLOAT, None)])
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

    assert enface("calibrate", labelled, "--descriptor", own, *gallery).status == 0
    known, stranger = enface(*identify, "--descriptor", own).lines
    assert (known["name"], stranger["name"]) == ("4", None)
    assert enface(*identify, "--descriptor", own, "--false-accept-rate", 1e-5).lines[0]["error"] == "unsupported_rate"
    assert enface(*identify, "--descriptor", other).lines[0]["error"] == "unsupported_rate"
    assert enface(*identify).lines[0]["name"] == "4"


def test_it_gets_the_same_alignment_and_rendered_views_as_sface(tmp_path):
    own, [face] = Engine(descriptor=toy_descriptor(tmp_path / "own.onnx", 8)), find_faces(london(1))
    shown = []
    for engine in (own, Engine()):
        method, seen = engine.recogniser("fusion").method, []
        method.embedder = lambda faces, embed=method.embedder, seen=seen: seen.extend(faces) or embed(faces)
        method.describe(Enrolment.of([face]))
        shown.append(np.array(seen))
    assert (len(shown[0]) > 2, np.array_equal(*shown)) == (True, True)


def test_a_calibration_belongs_to_one_gallery_and_can_be_reset(labelled, gallery_file, rendered_gallery):
    def calibration(gallery):
        with Gallery(gallery) as opened:
            return opened.search("eigenface").recogniser.calibration

    shipped, options = calibration(gallery_file), ["--method", "eigenface", "-g", gallery_file]
    assert enface("calibrate", labelled, *options).status == 0
    assert (calibration(gallery_file).own is not None, calibration(rendered_gallery)) == (True, shipped)
    assert default_engine().recogniser("eigenface").calibration == shipped  # which is what `evaluate` uses
    assert calibration(gallery_file).threshold(0.01, 30) >= shipped.threshold(0.01, 30)
    calibration(gallery_file).check_reach(0.01, 3000)
    assert enface("calibrate", "--reset", *options).status == 0
    assert calibration(gallery_file) == shipped


def test_a_calibration_of_another_version_is_not_dropped_in_silence(gallery_file):
    with Gallery(gallery_file) as gallery:
        gallery.store.set_calibration(gallery.engine.recogniser().method.family, OwnCalibration("older", 0, 0.1, 900))
    identify = ["identify", london(1), "-g", gallery_file, "--json"]
    [failure] = enface(*identify).lines
    assert (failure["error"], "enface calibrate" in failure["message"]) == ("bad_model", True)
    assert enface("calibrate", "--reset", "-g", gallery_file).status == enface(*identify).status == 0


def test_a_reset_of_a_mistyped_gallery_is_refused(tmp_path):
    assert enface("calibrate", "--reset", "-g", tmp_path / "typo.db").status != 0
    assert not (tmp_path / "typo.db").exists()


def test_too_few_people_and_a_file_that_is_no_network_are_refused(labelled, tmp_path):
    shutil.copytree(labelled / "1", tmp_path / "few" / "1")
    assert "too few people" in enface("calibrate", tmp_path / "few").err
    (tmp_path / "bad.onnx").write_text("not a network")
    assert (
        enface("calibrate", labelled, "--descriptor", tmp_path / "bad.onnx", "--json").lines[0]["error"] == "bad_model"
    )
