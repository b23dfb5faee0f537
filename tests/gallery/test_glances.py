"""A profile's mirror image is embedded only where it could change the answer."""

import shutil

import pytest

from enface import Engine, Gallery
from enface.recognition.descriptor import Descriptor
from tests.support import enface, london

PEOPLE = (1, 2, 4, 5, 6, 7)
VIEWS = ("smiling_left_profile", "smiling_right_profile")


@pytest.fixture(scope="module")
def profiles():
    """Of the enrolled people, and of two strangers."""
    return [london(person, view) for person in (*PEOPLE, 8, 9) for view in VIEWS]


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery(tmp_path_factory.mktemp("glances") / "people.db", engine=Engine(jobs=1)) as gallery:
        for person in PEOPLE:
            gallery.enroll(f"Person {person}", london(person))
        yield gallery


@pytest.mark.parametrize("rate", [0.1, 0.01, 0.0001])
def test_the_names_are_those_of_a_full_look_for_fewer_embeddings(gallery, profiles, rate, monkeypatch):
    embedded = []
    embed = Descriptor.__call__
    monkeypatch.setattr(Descriptor, "__call__", lambda self, faces: embedded.extend(faces) or embed(self, faces))
    matches = [match for path in profiles for match in gallery.identify(path, false_accept_rate=rate)]
    assert len(profiles) <= len(embedded) < 1.7 * len(profiles)

    search = gallery.search()
    for match in matches:
        full = search.rank(search.recogniser.probe(match.face)).decide(match.face, rate, 1)
        assert match.name == full.name
        if abs(match.score - match.threshold) < search.recogniser.calibration.glance_error:
            assert match.score == full.score


def test_an_index_gives_the_same_scores(gallery, profiles, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for path in profiles:
        shutil.copy(path, photos)
    command = ("identify", photos, "-g", gallery.store.location, "--json", "--false-accept-rate", 0.001)
    direct, indexed = (enface(*command, *more).lines for more in ((), ("--index", tmp_path / "faces.db")))
    assert [(line["name"], line["threshold"]) for line in indexed] == [
        (line["name"], pytest.approx(line["threshold"], abs=2e-4)) for line in direct
    ]
    assert [line["score"] for line in indexed] == pytest.approx([line["score"] for line in direct], abs=2e-4)
