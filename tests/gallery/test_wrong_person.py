"""Someone else's photo among a person's own."""

from functools import cache
from itertools import permutations

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from benchmarks.enrolment import acceptance
from enface import errors
from enface.defaults import default_engine
from enface.evaluation import datasets
from enface.recognition.linkage import average_linkage
from tests.support import data_with, enface, london, rendered, saved, studio

BOTH = ["poor_face", "different_people"]


def three_photos(person):
    return [studio(person, view) for view in ("neutral_front", "neutral_left_3quarter", "neutral_right_3quarter")]


@cache
def blurred(person):
    return cv2.GaussianBlur(studio(person, size=400), (0, 0), 7)


def rates(samples, is_own):
    engine = default_engine()
    recogniser = engine.recogniser("fusion")
    probes = {sample: recogniser.probe(engine.faces_in(sample.path)[0]) for sample in samples}
    return {figure.measure.split(": ")[1]: figure.value for figure in acceptance(recogniser, probes, is_own, "")}


def test_few_strangers_pass_beside_three_studio_photos_at_any_angle():
    views = ("smiling_front", "smiling_left_3quarter", "smiling_right_profile")
    people = datasets.by_person(each for each in datasets.london(data_with("london")) if each.training)
    samples = [each for own in list(people.values())[:20] for each in own if each.in_three_photos or each.view in views]
    accepted = rates(samples, lambda sample: sample.in_three_photos)
    for angle in ("front", "three-quarter view", "profile"):
        assert accepted[f"a stranger's {angle} accepted"] <= 1.5
        assert accepted[f"one's own {angle} accepted"] == 100


def test_ones_own_everyday_profiles_pass():
    people = datasets.by_person(each for each in datasets.cfp(data_with("cfp")) if each.training)
    samples = [each for own in list(people.values())[:15] for each in own if each.path.stem != "04"]
    accepted = rates(samples, lambda sample: sample.view == "frontal")
    assert accepted["one's own profile accepted"] >= 92
    assert accepted["a stranger's profile accepted"] <= 1.5


def test_the_order_of_the_photos_does_not_matter(in_memory):
    faces = [default_engine().find_faces(photo)[0] for photo in (*three_photos(1)[:2], studio(2))]
    for order in permutations(range(3)):
        assert list(in_memory.review("Ada", [faces[each] for each in order]).photos) == [order.index(2)]


def test_overruling_a_poor_face_does_not_let_a_stranger_in(in_memory):
    photos = [*three_photos(1), blurred(2)]
    review = in_memory.review("Ada", photos)
    assert [error.code for error in review.refusals[3]] == BOTH
    assert "blurred" in str(review.photos[3])
    assert "someone other" in str(review.photos[3])
    assert in_memory.review("Ada", photos, overrule=[3]).photos[3].code == "different_people"
    with pytest.raises(errors.DifferentPeopleError):
        in_memory.enroll("Ada", photos, overrule=[3])
    assert in_memory.enroll("Ada", photos, overrule=[3, 3]).photos == 4


def test_poor_photos_do_not_outvote_a_good_one(in_memory):
    review = in_memory.review("Ada", [blurred(2), blurred(2)[:, ::-1], studio(1)])
    assert {index: [error.code for error in each] for index, each in review.refusals.items()} == {0: BOTH, 1: BOTH}


def test_the_command_tells_of_both_refusals_before_it_advises_force(tmp_path):
    photos = [london(1), saved(tmp_path / "blurred.jpg", blurred(2))]
    run = enface("enroll", "Ada", *photos, "-g", ":memory:")
    told = " ".join(run.err.split())
    assert "blurred, dark or covered" in told
    assert "someone other than" in told


def test_a_second_person_under_a_name_is_told_that_it_is_taken(in_memory):
    in_memory.enroll("Ada", rendered("Head A"))
    with pytest.raises(errors.DifferentPeopleError, match="another person needs another name"):
        in_memory.enroll("Ada", [rendered("stranger"), rendered("stranger", 20)])


@pytest.mark.parametrize("count", range(2, 9))
def test_average_linkage_gives_each_item_a_group(count):
    distances = pdist(np.arange(count)[:, None])
    assert average_linkage(distances, count).tolist() == [1] * count
    assert len(set(average_linkage(distances, 0.5))) == count
