"""Fitting a scoring to unlabelled faces, on embeddings whose truth is known."""

import numpy as np
import pytest

from enface.errors import BadArgumentError
from enface.recognition.fitting import fit
from enface.recognition.piles import Pile, people_among
from enface.support.arrays import unit

SIZE = 128


def faces(people, seed=0):
    """Return embeddings, and their conditions. Poor faces drift the same way, whoever they are."""
    random = np.random.default_rng(seed)
    identities, junk = unit(random.normal(size=(people.max() + 1, SIZE))), unit(np.ones(SIZE))
    poor = (random.random(len(people)) < 0.2) * 0.6
    noise = unit(random.normal(size=(len(people), SIZE)))
    return unit(identities[people] + 0.6 * noise + poor[:, None] * junk), np.column_stack([0 * poor, poor])


def fitted(people):
    embeddings, conditions = faces(people)
    return fit(Pile(embeddings, conditions, people_among(embeddings), conditions[:, 1] > 0))


def test_people_who_recur_are_told_apart_without_labels():
    people = np.repeat(np.arange(60), np.arange(60) % 9 + 1)
    found = people_among(faces(people)[0])
    assert np.mean((found[:, None] == found) == (people[:, None] == people)) > 0.999


def test_people_who_recur_hardly_move_the_threshold():
    once, often = fitted(np.arange(1500))[1], fitted(np.r_[np.zeros(500, int), np.arange(1000) % 200])[1]
    assert often.threshold(1e-3) == pytest.approx(once.threshold(1e-3), abs=0.03)
    assert often.pairs < once.pairs / 20


def test_new_strangers_keep_the_rate_whether_or_not_both_are_poor():
    normalisation, impostors = fitted(np.arange(3000))
    embeddings, conditions = faces(np.arange(2000), seed=1)
    keys, is_poor = normalisation.probe_keys(embeddings, conditions), conditions[:, 1] > 0
    for chosen in (keys[is_poor], keys[~is_poor]):  # thresholds allow for a more alike crowd
        scores = (chosen @ normalisation.as_person_keys(chosen).T)[np.triu_indices(len(chosen), 1)]
        assert 1e-5 < np.mean(scores > impostors.threshold(0.01)) < 0.01


def test_many_photos_of_a_few_people_are_refused():
    with pytest.raises(BadArgumentError, match="only 12 different people"):
        fitted(np.arange(600) % 12)
