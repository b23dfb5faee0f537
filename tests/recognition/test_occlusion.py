import numpy as np
import pytest

import enface
from enface.defaults import default_engine
from enface.evaluation.artist_heads import load_artist_head
from enface.evaluation.occlusion import occluded, with_mask, with_sunglasses
from enface.faces.occlusion import occlusion_of
from enface.geometry.pose import Pose
from enface.head.synthetic import photograph
from enface.json_lines import MethodName
from enface.storage.records import StoredPhoto
from tests.support import data_with, london

subject_of = default_engine().subjects.face_of


def wearing(occluders, person, view="neutral_front"):
    return occluded(subject_of(london(person, view)), occluders, np.random.default_rng(0))


@pytest.mark.parametrize("view", ["neutral_front", "smiling_left_3quarter", "neutral_right_profile"])
def test_a_bare_face_sunglasses_and_a_mask_are_told_apart(view):
    assert occlusion_of(subject_of(london(2, view))).max() < 0.2
    eyes, mouth = occlusion_of(subject_of(wearing([with_sunglasses], 2, view)))
    assert (eyes > 0.8, mouth < 0.2) == (True, True)
    assert occlusion_of(subject_of(wearing([with_mask], 2, view)))[1] > 0.8


def test_points_that_a_user_left_unmarked_are_not_taken_for_hidden():
    points = np.full((68, 2), np.nan)
    points[[8, 30, 36, 45, 48, 54]] = subject_of(london(2)).points[[8, 30, 36, 45, 48, 54]]
    assert occlusion_of(enface.Face.from_points(london(2), points)).max() < 0.2


@pytest.mark.parametrize("method", MethodName)
@pytest.mark.parametrize("occluders", [[with_sunglasses], [with_mask], [with_mask, with_sunglasses]])
def test_wearing_the_same_thing_gives_a_stranger_no_name(method, occluders):
    with enface.Gallery(":memory:") as gallery:
        for person in (1, 2, 4, 5):
            gallery.enroll(str(person), wearing(occluders, person), method=method, force=True)
        strangers = [wearing(occluders, person) for person in (6, 7, 8, 9, 11, 12, 13, 14)]
        assert [match.name for photo in strangers for match in gallery.identify(photo, method=method)] == [None] * 8


@pytest.mark.parametrize("method", MethodName)
def test_sunglasses_that_go_unnoticed_at_enrolment_give_a_stranger_no_name(method):
    crops = [StoredPhoto.of(subject_of(london(person))).face() for person in (61, 20, 24, 31, 33, 37, 44)]
    enrolled, *strangers = (occluded(crop, [with_sunglasses], np.random.default_rng(6)) for crop in crops)
    assert occlusion_of(subject_of(enrolled))[0] < 0.5  # a reflection makes these lenses as bright as skin
    with enface.Gallery(":memory:") as gallery:
        gallery.enroll("Ada", enrolled, method=method, force=True)
        assert [match.name for photo in strangers for match in gallery.identify(photo, method=method)] == [None] * 6


def test_someone_enrolled_bare_is_still_named_in_sunglasses(london_gallery):
    found = [london_gallery.identify(wearing([with_sunglasses], n, "smiling_front"))[0] for n in range(1, 7)]
    assert [match.candidates[0].name for match in found] == [f"{n:03}" for n in range(1, 7)]
    assert sum(match.name is not None for match in found) >= 4


@pytest.mark.parametrize("yaw", [90, 80, -80])
def test_two_people_behind_the_same_hair_are_not_one(yaw):
    heads = [
        load_artist_head(next(data_with("heads").glob(f"heads/valid/{name}.glb"))) for name in ("AIAN_F_2", "AIAN_M_2")
    ]
    assert not enface.verify(*(photograph(head, Pose(yaw), 640) for head in heads))
