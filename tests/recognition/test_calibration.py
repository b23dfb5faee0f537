import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import enface
from enface.defaults import default_engine
from enface.errors import BadArgumentError, UnsupportedRateError
from enface.json_lines import MethodName
from enface.recognition.calibration import DEFAULT_RATE, Calibration, ImpostorDistribution
from enface.recognition.normalisation import CONDITIONS
from tests.support import rendered

SHIPPED = ImpostorDistribution(0.0, 1.0, 10**6)


@given(st.sampled_from(MethodName), st.floats(0.001, 0.2), st.integers(1, 5000))
def test_thresholds_rise_with_strictness_and_with_size(method, rate, people):
    threshold = default_engine().recogniser(method).calibration.threshold
    assert min(threshold(rate / 2, people), threshold(rate, people + 1)) > threshold(rate, people)


def test_the_default_rate_can_be_asked_of_a_hundred_thousand_people():
    assert default_engine().recogniser().calibration.lowest_rate * 100_000 <= DEFAULT_RATE


@pytest.mark.parametrize(
    ("rate", "error"),
    [(1e-9, UnsupportedRateError), (0, BadArgumentError), (1, BadArgumentError), (np.nan, BadArgumentError)],
)
def test_a_rate_that_cannot_be_kept_is_refused(rendered_gallery, rate, error):
    with enface.Gallery(rendered_gallery) as gallery, pytest.raises(error):
        gallery.identify(rendered("Head A"), false_accept_rate=rate)


@pytest.mark.parametrize("people", [1, 100, 10_000])
def test_a_fitted_tail_keeps_its_rate_on_a_known_distribution(people):
    impostors = ImpostorDistribution.fit(np.random.default_rng(0).normal(size=200_000), 200_000)
    assert 0.005 < 1 - norm.cdf(Calibration(impostors).threshold(0.01, people)) ** people < 0.014


@given(st.integers(6, 14), st.integers(0, 999), st.integers(1, 1000))
def test_a_small_calibration_never_loosens_a_threshold_or_narrows_the_rates(size, seed, people):
    pairs = size * (size - 1)
    own = Calibration(SHIPPED, ImpostorDistribution.fit(np.random.default_rng(seed).normal(-1, 0.5, pairs), pairs))
    assert own.threshold(0.01, people) >= Calibration(SHIPPED).threshold(0.01, people)
    assert own.lowest_rate == Calibration(SHIPPED).lowest_rate


def test_a_large_calibration_loosens_a_threshold_only_where_its_data_reaches():
    own = Calibration(SHIPPED, ImpostorDistribution.fit(np.random.default_rng(0).normal(-1, 1, 40_000), 40_000))
    assert norm.isf(0.001) - 1 < own.threshold(0.01, 10) < norm.isf(0.001) - 0.8
    assert own.threshold(0.01, 1000) == Calibration(SHIPPED).threshold(0.01, 1000)


def test_people_who_are_more_alike_than_usual_raise_the_threshold():
    own = Calibration(SHIPPED, ImpostorDistribution.fit(np.random.default_rng(0).normal(1, 1, 900), 900))
    assert own.threshold(0.01) == pytest.approx(norm.isf(0.01) + 1, abs=0.3)


@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (2, 1), (4, 1.3), (-0.5, 0.8)])
@pytest.mark.parametrize(("people", "seen"), [(25, 25), (250, 250), (2000, 200)])
def test_the_rate_holds_for_strangers_who_score_unlike_the_fitted_ones(centre, spread, people, seen):
    scores = -np.sort(-np.random.default_rng(0).normal(centre, spread, (1500, people)))[:, :seen]
    passed = [row[0] >= Calibration(SHIPPED).threshold_beside(row[1:], 0.02, people, people) for row in scores]
    assert np.mean(passed) < 0.025


@given(st.integers(0, 999), st.integers(1, 300))
def test_a_gallery_never_lowers_the_threshold_that_its_owner_measured(seed, people):
    own, scores = (
        Calibration(SHIPPED, ImpostorDistribution(0.5, 1, 900)),
        -np.sort(-np.random.default_rng(seed).normal(-3, 1, people - 1)),
    )
    assert own.threshold_beside(scores, 0.01, people, people) == own.threshold(0.01, people)


@given(st.integers(0, 999))
def test_the_dot_product_of_two_keys_is_the_normalised_score(seed):
    normalisation, random = default_engine().recogniser().normalisation, np.random.default_rng(seed)
    embeddings, conditions = random.normal(size=(2, 128)) / 11, random.random((2, len(CONDITIONS)))
    corrected = normalisation.corrected(embeddings, conditions)
    costs = normalisation.cohort_scores(corrected).mean() + normalisation.shared_costs @ conditions.prod(axis=0)
    costs += normalisation.condition_costs @ conditions.sum(axis=0)
    [probe] = normalisation.probe_keys(embeddings[:1], conditions[:1])
    [person] = normalisation.person_keys(embeddings[1:], conditions[1:])
    assert probe @ person == pytest.approx(corrected[0] @ corrected[1] - costs, abs=1e-5)
