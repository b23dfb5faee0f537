import io
import logging
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import enface
from enface.errors import SeveralFacesError
from enface.recognition.recogniser import PAIR_THRESHOLD
from tests.support import encoded, london, rendered, saved, studio
from tests.support import enface as command


def test_importing_loads_nothing_heavy():
    code = "import sys, enface; print(enface.__version__, {'numpy', 'PIL', 'onnxruntime'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == [enface.__version__, "set()"]


def test_two_engines_keep_their_own_settings_and_models():
    first, second = enface.Engine(jobs=1), enface.Engine(jobs=3)
    assert (first.jobs, second.jobs, first.finder is second.finder) == (1, 3, False)
    first.close()
    assert first.find_faces(rendered("Head A"))[0].box == second.find_faces(rendered("Head A"))[0].box


def test_embeddings_are_unit_vectors_that_tell_people_apart_by_plain_cosine():
    photos = [london(n, view) for n in (1, 2, 4) for view in ("neutral_front", "smiling_left_3quarter")]
    embeddings = [enface.embed(photo)[0] for photo in photos]
    vectors = np.array([each.vector for each in embeddings])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (vectors @ vectors.T >= PAIR_THRESHOLD).tolist() == np.kron(np.eye(3), np.ones((2, 2))).astype(bool).tolist()
    assert len({each.model for each in embeddings}) == 1


def test_a_face_goes_wherever_a_photo_does_and_is_not_detected_again(monkeypatch):
    engine, photo = enface.Engine(jobs=1), rendered("Head A", 30)
    [face], [embedding] = engine.find_faces(photo), engine.embed(photo)
    monkeypatch.setattr(engine.finder, "find", None)
    assert engine.find_faces(face) == [face]
    assert engine.embed(face)[0].vector == pytest.approx(embedding.vector)
    assert engine.verify(face, face).same
    assert engine.reconstruct(face).poses[0].yaw == pytest.approx(30, abs=4)
    with enface.Gallery(":memory:", engine=engine) as gallery:
        gallery.enroll("Head A", face)
        assert [gallery.identify(face)[0].name, next(gallery.identify_many([face]))[0].name] == ["Head A"] * 2


def test_every_form_of_a_photo_gives_the_same_face(tmp_path):
    content = encoded(rendered("Head A"), "PNG")
    (path := tmp_path / "a.png").write_bytes(content)
    with path.open("rb") as file:
        forms = [
            rendered("Head A"),
            content,
            path,
            str(path),
            file,
            io.BytesIO(content),
            Image.open(io.BytesIO(content)),
        ]
        assert len({enface.find_faces(form)[0].box for form in forms}) == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda: enface.Engine(device="tpu"),
        lambda: enface.Engine(jobs="2"),
        lambda: enface.Engine(jobs=0),
        lambda: enface.Engine(descriptor=7),
        lambda: enface.embed(object()),
        lambda: enface.find_faces(rendered("Head A"), boxes=(1, 2, 3, 4)),
        lambda: enface.verify(None, None),
        lambda: enface.reconstruct([]),
        lambda: enface.frontalize(rendered("Head A"), yaw="left"),
        lambda: enface.frontalize(rendered("Head A"), size=1.5),
    ],
)
def test_a_wrong_argument_is_an_enface_error(call):
    with pytest.raises(enface.EnfaceError):
        call()


def test_only_the_command_speaks_of_its_options(tmp_path):
    pair = saved(tmp_path / "pair.jpg", np.hstack([rendered("Head A"), rendered("Head B")]))
    with pytest.raises(SeveralFacesError, match=r"crop the photo$"):
        enface.reconstruct(pair)
    assert "crop the photo; or pick one with --face N" in command("verify", pair, pair).err


def test_debug_logging_names_nobody(caplog):
    with caplog.at_level(logging.DEBUG, "enface"), enface.Gallery(":memory:") as gallery:
        gallery.enroll("Head A", rendered("Head A"))
        gallery.identify(rendered("Head A", 10))
    assert (len(caplog.records) > 1, "Head A" in caplog.text) == (True, False)


def test_min_face_leaves_out_smaller_faces_and_threads_change_nothing():
    photo = np.full((480, 900, 3), 200, np.uint8)
    for left, person, size in ((0, 1, 480), (500, 2, 240), (780, 4, 90)):
        photo[:size, left : left + size] = studio(person, size=size)
    alone = enface.Engine(jobs=1).find_faces(photo)
    assert [face.as_json() for face in enface.Engine(jobs=3).find_faces(photo)] == [face.as_json() for face in alone]
    assert len(alone) == 3
    assert len(enface.Engine(min_face=80).find_faces(photo)) == 2
    with pytest.raises(enface.errors.BadArgumentError, match="24"):
        enface.Engine(min_face=10)
