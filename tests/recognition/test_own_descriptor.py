import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from enface import Engine, Gallery, find_faces
from enface.defaults import default_engine
from enface.errors import BadModelError, DifferentPeopleError
from enface.models.fetch import obtain
from enface.models.manifest import SFACE
from enface.recognition.calibration import ImpostorDistribution
from enface.storage.records import OwnCalibration
from tests.support import enface, london, rendered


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


def test_it_gets_the_same_alignment_as_sface(tmp_path):
    own, [face] = Engine(descriptor=toy_descriptor(tmp_path / "own.onnx", 8)), find_faces(london(1))
    shown = []
    for engine in (own, Engine()):
        method, seen = engine.recogniser("fusion").method, []
        method.descriptor = lambda faces, embed=method.descriptor, seen=seen: seen.extend(faces) or embed(faces)
        method.enroll([face])
        shown.append(np.array(seen))
    assert (len(shown[0]) == 2, np.array_equal(*shown)) == (True, True)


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


@pytest.mark.parametrize("shift", [-2, 1.5])
def test_a_calibration_of_an_earlier_model_still_raises_the_threshold_and_never_lowers_it(gallery_file, shift):
    with Gallery(gallery_file) as gallery:
        usual = gallery.engine.recogniser()
        earlier = OwnCalibration(
            "older", ImpostorDistribution(10 + 2 * shift, 2, 10**6), ImpostorDistribution(10, 2, 0)
        )
        gallery.store.set_calibration(usual.method.family, earlier)
        [match] = gallery.identify(rendered("Head A"))
        rise = gallery.search().recogniser.calibration.threshold(0.01) - usual.calibration.threshold(0.01)
    assert (match.name, rise) == ("Head A", pytest.approx(max(shift, 0) * usual.calibration.fitted.spread))


def test_a_mistyped_gallery_is_neither_calibrated_nor_reset(labelled, tmp_path):
    for what in ("--reset", labelled):
        assert enface("calibrate", what, "-g", tmp_path / "typo.db", "--json").lines[0]["error"] == "bad_gallery"
    assert not (tmp_path / "typo.db").exists()


def test_too_few_people_and_a_file_that_is_no_network_are_refused(labelled, gallery_file, tmp_path):
    shutil.copytree(labelled / "1", tmp_path / "few" / "1")
    assert "too few people" in enface("calibrate", tmp_path / "few", "-g", gallery_file).err
    assert "at least 50" in enface("calibrate", labelled, "--descriptor", toy_descriptor(tmp_path / "own.onnx", 8)).err
    (tmp_path / "bad.onnx").write_text("not a network")
    assert (
        enface("calibrate", labelled, "--descriptor", tmp_path / "bad.onnx", "--json").lines[0]["error"] == "bad_model"
    )


def test_a_descriptor_that_takes_blue_first_is_calibrated_without_labels_for_every_use(data, tmp_path):
    model = onnx.load(obtain(SFACE))
    model.graph.initializer.append(numpy_helper.from_array(np.array([2, 1, 0]), "reversed"))
    model.graph.node.insert(0, helper.make_node("Gather", ["data", "reversed"], ["rgb"], axis=1))
    next(node for node in model.graph.node[1:] if "data" in node.input).input[0] = "rgb"
    onnx.save(model, own := tmp_path / "own.onnx")
    photos = sorted((data / "fairface" / "train").iterdir())[:150]
    run = enface("calibrate", *photos, "--descriptor", own, "--bgr")
    assert (run.status, "a gallery of up to" in run.out, (tmp_path / "own.scoring.npz").exists()) == (0, True, True)

    engine, [face] = Engine(descriptor=own), find_faces(london(4))
    assert engine.recogniser().method.embed(face) @ Engine().recogniser().method.embed(face) > 0.995
    assert [bool(engine.verify(london(4), london(other, "smiling_front"))) for other in (4, 5)] == [True, False]
    with Gallery(":memory:", engine=engine) as gallery:
        gallery.enroll("Ada", london(4))
        assert [gallery.identify(london(each, "smiling_front"))[0].name for each in (4, 5)] == ["Ada", None]
        with pytest.raises(DifferentPeopleError):
            gallery.enroll("Ada", london(5))

    toy_descriptor(own, 8)
    with pytest.raises(BadModelError, match="fitted to another file"):
        Engine(descriptor=own).recogniser()
    (tmp_path / "own.scoring.npz").write_bytes(b"PK")
    with pytest.raises(BadModelError, match="damaged"):
        Engine(descriptor=own).recogniser()
