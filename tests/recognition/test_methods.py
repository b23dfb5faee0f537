import numpy as np
import pytest
from enface.recognition.choice import METHODS, Choice
from enface.recognition.conditions import Condition
from hypothesis import given
from hypothesis import strategies as st

import enface
from enface.errors import BadArgumentError, UnsupportedRateError
from enface.evaluation.calibrating import StrangerScores, fit_calibration
from enface.faces.face import Shot
from enface.faces.finder import subject_of
from enface.recognition import waveletface
from enface.recognition.calibration import calibration_of
from enface.recognition.method import Enrolment
from tests.support import KNOWN, london, rendered

conditions = st.builds(Condition, st.integers(0, 3), st.booleans())


@pytest.mark.parametrize("method", METHODS)
def test_one_gallery_serves_every_method_at_a_new_angle(gallery_file, method):
    with enface.Gallery(gallery_file) as gallery:
        for name in KNOWN:
            [match] = gallery.identify(rendered(name, 18, 9, 12), method=method)
            assert (match.name, match.method) == (name, method)


@pytest.mark.parametrize("method", METHODS)
def test_one_person_with_one_photo_is_told_from_strangers(tmp_path, method):
    with enface.Gallery(tmp_path / "one.db") as gallery:
        gallery.enroll("004", london(4), method=method)
        assert gallery.identify(london(4, "smiling_front"), method=method)[0].name == "004"
        assert {gallery.identify(london(other), method=method)[0].name for other in (1, 2, 3, 5, 6)} == {None}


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
    assert waveletface.haar_lowpass(picture, 3) == pytest.approx(8 * picture.reshape(21, 8, 14, 8).mean(axis=(1, 3)))


def test_the_feature_space_distance_is_an_orthogonal_projection():
    span = waveletface.span_of(np.array([[2.0, 0, 0], [1, 1, 0], [3, 1, 0]]))
    assert waveletface.distance_from(span, np.array([5.0, -7, 3])) == pytest.approx(3)


def test_cnfs_sees_the_probe_through_each_candidates_own_head():
    method, shot = Choice.of("waveletface").method(), subject_of(rendered("Head A", 35))
    own = method.template(Enrolment.of([shot])).numbers
    other_head = own.copy()
    other_head[: 68 * 3] *= np.tile([1.1, 0.9, 1.3], 68)
    right, wrong = method.matcher([own, other_head])(method.probe(shot))
    assert right == pytest.approx(1, abs=0.01)
    assert wrong < right - 0.02


@given(st.sampled_from(METHODS), conditions, st.floats(0.01, 0.2), st.integers(1, 5000))
def test_thresholds_rise_with_strictness_size_photos_and_poor_quality(method, condition, rate, people):
    threshold = calibration_of(Choice.of(method).method()).threshold
    usual = threshold(condition, rate, people, people)
    assert threshold(condition, rate / 2, people, people) > usual
    assert threshold(condition, rate, 2 * people, 2 * people) > usual
    assert threshold(condition, rate, people, 3 * people) >= usual
    assert threshold(Condition(condition.band, True), rate, people, people) >= usual


@pytest.mark.parametrize(
    ("rate", "error"),
    [(1e-9, UnsupportedRateError), (0, BadArgumentError), (1, BadArgumentError), (np.nan, BadArgumentError)],
)
def test_a_rate_that_cannot_be_kept_is_refused(rendered_gallery, rate, error):
    with enface.Gallery(rendered_gallery) as gallery, pytest.raises(error):
        gallery.identify(rendered("Head A"), false_accept_rate=rate)


@pytest.mark.parametrize("people", [1, 100, 10_000])
def test_a_calibration_keeps_its_rate_on_a_known_distribution(people):
    from scipy.stats import norm

    measured = StrangerScores(np.random.default_rng(0).normal(size=200_000), 200_000)
    threshold = fit_calibration([{Condition(0, False): measured}], np.zeros(4)).threshold(
        Condition(0, False), 0.01, people, people
    )
    assert 0.0005 < 1 - norm.cdf(threshold) ** people < 0.01


def normal_calibration():
    measured = StrangerScores(np.random.default_rng(0).normal(size=400_000), 400_000)
    return fit_calibration([{Condition(0, False): measured}], np.zeros(4))


def share_passed(galleries, rate):
    threshold = normal_calibration().threshold
    return np.mean([scores.max() >= threshold(Condition(0, False), rate, 100, 100, scores) for scores in galleries])


@pytest.mark.parametrize("alike", [10, 25, 60, 100])
def test_the_rate_holds_however_many_of_the_gallery_are_like_the_stranger(alike):
    galleries = np.random.default_rng(1).normal(size=(6000, 100)) - 2 * (np.arange(100) >= alike)
    assert 0.015 < share_passed(galleries, 0.05) < 0.06


def test_a_gallery_more_alike_than_any_in_the_calibration_is_given_a_higher_threshold():
    galleries = np.random.default_rng(1).normal(0.7, 1, (3000, 100))
    by_size_alone = normal_calibration().threshold(Condition(0, False), 0.05, 100, 100)
    assert share_passed(galleries, 0.05) < np.mean(galleries.max(axis=1) >= by_size_alone) / 2


@given(st.sampled_from(METHODS), conditions, st.integers(1, 300), st.floats(-0.5, 0.5), st.integers(0, 999))
def test_enrolling_another_person_never_lowers_the_threshold(method, condition, people, likeness, seed):
    threshold = calibration_of(Choice.of(method).method()).threshold
    scores = np.random.default_rng(seed).normal(likeness, 0.2, people + 1)
    before, after = (threshold(condition, 0.01, size, size, scores[:size]) for size in (people, people + 1))
    assert threshold(condition, 0.01, min(people, 25), min(people, 25)) <= before <= after


def test_a_persons_own_score_does_not_move_their_threshold():
    threshold, others = normal_calibration().threshold, np.random.default_rng(0).normal(size=99)
    assert len({threshold(Condition(0, False), 0.01, 100, 100, np.append(others, own)) for own in (4, 9)}) == 1


@pytest.mark.parametrize(("gain", "haze"), [(0.5, 0), (0.55, 100)])
def test_a_dim_or_hazy_photo_is_described_as_the_clear_one(gain, haze):
    shot = subject_of(london(1))
    dull = Shot((shot.pixels * gain + haze).astype(np.uint8), shot.face)
    assert Choice.of("fusion").method().likeness([shot, dull]).std() < 0.01
