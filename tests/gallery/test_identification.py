import gc
import itertools

import cv2
import numpy as np
import pytest

import enface
from tests.support import KNOWN, cfp, london, rendered, studio


def test_profiles_are_named_from_one_frontal_photo(london_gallery):
    views = ("neutral_left_profile", "smiling_right_profile")
    found = {(n, view): london_gallery.identify(london(n, view))[0].name for n in range(1, 13) for view in views}
    assert sum(name == f"{n:03}" for (n, _), name in found.items()) >= 11
    assert all(name in (None, f"{n:03}") for (n, _), name in found.items())


def test_everyday_profiles_are_named_from_one_frontal_photo(in_memory):
    people = range(1, 11)
    for person in people:
        in_memory.enroll(str(person), cfp(person))
    names = {person: in_memory.identify(cfp(person, "profile"))[0].name for person in range(1, 21)}
    assert sum(names[person] == str(person) for person in people) >= 7
    assert all(name in (None, str(person)) for person, name in names.items())


def test_a_name_goes_to_one_face_of_a_picture(london_gallery):
    def names(*pictures):
        matches = sorted(london_gallery.identify(np.hstack(pictures)), key=lambda match: match.box)
        return [match.name for match in matches]

    assert names(studio(3), studio(10)) == ["003", None]
    brother = cv2.addWeighted(studio(3), 0.7, studio(10), 0.3, 0)
    assert names(brother) == ["003"]
    assert names(brother, studio(3, "neutral_front")) == [None, "003"]


def test_a_stream_keeps_its_order_and_goes_on_past_a_bad_photo(rendered_gallery, tmp_path):
    blank = np.zeros((80, 80, 3), np.uint8)
    photos = [rendered("Head B"), b"junk", blank, tmp_path / "gone.jpg", 7, rendered("Head A")]
    with enface.Gallery(rendered_gallery, engine=enface.Engine(jobs=2)) as gallery:
        results = list(gallery.identify_many(iter(photos)))
    assert [[match.name for match in each] for each in results] == [["Head B"], [], [], [], [], ["Head A"]]
    assert [each.error is not None for each in results] == [False, True, False, True, True, False]


def test_an_endless_stream_is_read_only_a_little_ahead_and_may_reuse_its_buffer(rendered_gallery):
    buffer, read = np.empty_like(rendered("Head A")), []

    def camera():
        for name in itertools.cycle(KNOWN):
            buffer[:] = rendered(name)
            read.append(name)
            yield buffer

    with enface.Gallery(rendered_gallery, engine=enface.Engine(jobs=2)) as gallery:
        names = [each[0].name for each in itertools.islice(gallery.identify_many(camera()), 9)]
        gc.collect()
    assert (names, len(read) < 20) == (KNOWN * 3, True)


def test_a_gallery_in_memory_leaves_no_file_and_is_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with enface.Gallery(":memory:") as first, enface.Gallery(":memory:") as second:
        first.enroll("Head A", rendered("Head A"))
        assert (len(first), len(second), "Head A" in first, 7 in first) == (1, 0, True, False)
        first.forget("Head A")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "call",
    [
        lambda gallery: gallery.enroll(7, rendered("Head A")),
        lambda gallery: gallery.enroll("Ada", 7),
        lambda gallery: gallery.enroll("Ada", rendered("Head A"), consent=7),
        lambda gallery: gallery.enroll("Ada", rendered("Head A"), expires=7),
        lambda gallery: gallery.enroll("Ada", rendered("Head A"), face="1"),
        lambda gallery: gallery.enroll("Ada", rendered("Head A"), overrule=True),
        lambda gallery: gallery.identify(None),
        lambda gallery: gallery.identify(rendered("Head A"), top="3"),
        lambda gallery: gallery.identify(rendered("Head A"), method=["fusion"]),
        lambda gallery: gallery.identify(rendered("Head A"), false_accept_rate="0.1"),
        lambda gallery: gallery.tracker().update(rendered("Head A"), time="now"),
        lambda gallery: gallery.rename(None, "Ada"),
        lambda gallery: gallery.backup(7),
        lambda _: enface.Gallery(7),
        lambda _: enface.Gallery(":memory:", engine="cpu"),
    ],
)
def test_a_wrong_type_is_an_enface_error(in_memory, call):
    with pytest.raises(enface.EnfaceError):
        call(in_memory)
