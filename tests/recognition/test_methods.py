from dataclasses import replace

import numpy as np
import pytest

import enface
from enface.defaults import default_engine
from enface.evaluation.datasets import fairface
from enface.json_lines import MethodName
from enface.papers.multi_view import s5_waveletface as waveletface
from enface.recognition.alignment import ARCFACE_POINTS, aligned_face, five_points
from tests.support import KNOWN, london, rendered


@pytest.mark.parametrize("method", MethodName)
def test_one_gallery_serves_every_method_at_a_new_angle(gallery_file, method):
    with enface.Gallery(gallery_file) as gallery:
        for name in KNOWN:
            [match] = gallery.identify(rendered(name, 18, 9, 12), method=method)
            assert (match.name, match.method) == (name, method)


@pytest.mark.parametrize("method", MethodName)
def test_one_person_with_one_photo_is_told_from_strangers(tmp_path, method):
    with enface.Gallery(tmp_path / "one.db") as gallery:
        gallery.enroll("004", london(4), method=method)
        assert gallery.identify(london(4, "smiling_front"), method=method)[0].name == "004"
        assert {gallery.identify(london(other), method=method)[0].name for other in (1, 2, 3, 5, 6)} == {None}


@pytest.mark.parametrize("method", ["waveletface", "eigenface"])
def test_side_photos_cost_the_papers_methods_few_frontal_names(method):
    def named(*views):
        with enface.Gallery(":memory:") as gallery:
            for person in people:
                gallery.enroll(str(person), [london(person, view) for view in views], method=method, force=True)
            return sum(
                gallery.identify(london(each, "smiling_front"), method=method)[0].name == str(each) for each in people
            )

    people = (1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13)
    assert named("neutral_front", "neutral_left_3quarter", "neutral_right_3quarter") >= named("neutral_front") - 1 > 4


def test_a_profile_can_be_the_only_photo(tmp_path):
    with enface.Gallery(tmp_path / "profiles.db") as gallery:
        for person in (1, 2, 4):
            gallery.enroll(str(person), london(person, "neutral_left_profile"))
        for view in ("smiling_right_profile", "neutral_front"):
            assert [gallery.identify(london(person, view))[0].candidates[0].name for person in (1, 2, 4)] == list("124")


def test_verify_is_symmetric_and_is_false_for_two_people():
    same = enface.verify(london(1), london(1, "smiling_left_3quarter"))
    assert same.same
    assert same.score == pytest.approx(enface.verify(london(1, "smiling_left_3quarter"), london(1)).score)
    assert not enface.verify(london(1), london(2))


def test_three_haar_levels_are_the_block_means_times_eight():
    picture = np.random.default_rng(0).normal(size=(168, 112))
    assert waveletface.lowest_band(picture[None], 3)[0] == pytest.approx(
        8 * picture.reshape(21, 8, 14, 8).mean(axis=(1, 3))
    )


def test_the_feature_space_distance_is_an_orthogonal_projection():
    span = waveletface.span_of(np.array([[2.0, 0, 0], [1, 1, 0], [3, 1, 0]]))
    assert waveletface.distance_from(span, np.array([5.0, -7, 3])) == pytest.approx(3)


def test_cnfs_sees_the_probe_through_each_candidates_own_head():
    recogniser, [face] = default_engine().recogniser("waveletface"), enface.find_faces(rendered("Head A", 35))
    own = recogniser.template([face])
    other_head = own.details.copy()
    other_head[: 68 * 3] *= np.tile([1.1, 0.9, 1.3], 68)
    right, wrong = recogniser.method.comparer([own, replace(own, details=other_head)])(face, None)
    assert right == pytest.approx(1, abs=0.01)
    assert wrong < right - 0.02


def test_from_the_front_the_alignment_is_arcfaces_template():
    [face] = enface.find_faces(rendered("Head A"))
    rows, columns = np.indices(face.pixels.shape[:2])
    marked = np.zeros_like(face.pixels)
    for x, y in five_points(face.landmarks.ibug):
        marked[np.hypot(columns - x, rows - y) < 5 * face.pixels_per_mm] = 255
    aligned = aligned_face(marked, face.landmarks.ibug, face.pose)
    assert all(aligned[y, x, 0] > 100 for x, y in ARCFACE_POINTS.round().astype(int))


@pytest.mark.parametrize(("gain", "haze"), [(0.5, 0), (0.55, 100)])
def test_a_dim_or_hazy_photo_is_described_as_the_clear_one(gain, haze):
    [face] = enface.find_faces(london(1))
    dull = replace(face, pixels=(face.pixels * gain + haze).astype(np.uint8))
    assert enface.embed(face)[0].vector @ enface.embed(dull)[0].vector > 0.85


@pytest.mark.parametrize("age", ["age 0-2", "age 3-9"])
def test_children_are_not_named_as_each_other(data, age):
    photos = [each for each in fairface(data, "children") if each.training][1::2]
    faces = [
        face for each in [s for s in photos if s.groups[2] == age][:70] for face in enface.find_faces(each.path)[:1]
    ]
    with enface.Gallery(":memory:") as gallery:
        for number, face in enumerate(faces[:10]):
            gallery.enroll(str(number), face, force=True)
        assert sum(gallery.identify(face)[0].name is not None for face in faces[10:]) <= 2
