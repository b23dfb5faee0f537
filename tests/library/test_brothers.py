"""Two brothers in one photo, whose faces score 0.64. The elder is enrolled from it, and each has photos of his own."""

import numpy as np
import pytest

from benchmarks.library import add_faces
from enface import Gallery, Index
from enface.recognition.method import Template
from enface.storage.records import Person, StoredPerson, StoredPhoto
from tests.library.test_grouping import blocks, keys_scoring


def enrol(gallery, keys):
    """Return the recogniser."""
    recogniser = gallery.engine.recogniser("fusion")
    record = StoredPerson(Person("Elder", 1), [StoredPhoto(b"", b"", b"", "")])
    gallery.store.save(record, {recogniser.model: Template(recogniser.normalisation.as_person_keys(keys), np.zeros(0))})
    return recogniser


@pytest.fixture(params=[1, 3], ids=["one photo", "and their own"])
def brothers(request, tmp_path):
    """The elder's faces come first."""
    count = request.param
    keys = keys_scoring(blocks([count, count], [[0.8, 0.64], [0.64, 0.8]]))
    photos = np.arange(2 * count)
    photos[count] = 0
    for photo in photos:
        (tmp_path / f"{photo}.jpg").touch()
    with Gallery(":memory:") as gallery, Index(tmp_path / "faces.db", gallery=gallery) as index:
        add_faces(index, enrol(gallery, keys[:1]), keys, photos, tmp_path)
        order = np.argsort(np.unique(photos, return_inverse=True)[1], kind="stable")
        index.elders = sorted((np.flatnonzero(order < count) + 1).tolist())
        index.count = count
        yield index


def test_the_name_goes_to_one_of_them(brothers):
    faces = [face for photo in brothers.group().photos for face in photo]
    assert sorted(face.id for face in faces if face.name) == brothers.elders
    assert sorted(each.id for each in brothers.find("Elder")) == brothers.elders


@pytest.mark.parametrize("is_gallery_first", [False, True])
def test_forgetting_one_leaves_the_other(brothers, is_gallery_first):
    if is_gallery_first:
        brothers.group()
        brothers.gallery.forget("Elder")
    assert sorted(brothers.erase("Elder").faces) == brothers.elders
    assert sum(map(len, brothers.group().photos)) == brothers.count


def test_one_face_that_was_taken_for_someone_does_not_doom_its_strangers_group(tmp_path):
    scores = blocks([1, 1, 5], [[1, 0.45, 0.2], [0.45, 1, 0.7], [0.2, 0.7, 0.7]])
    keys = keys_scoring(scores)
    with Gallery(":memory:") as gallery, Index(tmp_path / "faces.db", gallery=gallery) as index:
        add_faces(index, enrol(gallery, keys[:1]), keys[1:], np.arange(6))
        index.group()
        gallery.forget("Elder")
        assert sum(map(len, index.group().photos)) == 5
