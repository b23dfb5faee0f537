"""Fitting a method's normalisation and impostor distribution to a pile of faces. Every method takes these steps.

1. Half of the people give the pose offset and the cohort.
2. The other half are scored against each other, as strangers.
3. Each condition costs what it adds to those strangers' highest scores, and so does a set of photos.
4. The impostor distribution is fitted to the scores that are left.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from enface.errors import BadArgumentError
from enface.recognition.calibration import RATE_SHARE, ImpostorDistribution
from enface.recognition.normalisation import CONDITIONS, Normalisation
from enface.recognition.piles import Pile, blended_cohort
from enface.support.arrays import Floats, Indices, unit

MIN_PEOPLE, PHOTOS_PER_PERSON, SET_PHOTOS = 50, 10, 3
# These were chosen on validation people.
POSE_OFFSET_SHARE, COHORT_SIZE, ALIKE_SPREADS, UNLIKE_SHARE = 0.6, 1000, 0.6, 0.6
MIN_SET_SPREADS = 0.15  # sets from one sitting cost less than everyday ones do
ANCHOR_RATES, COMPARED_RATE = (1e-2, 1e-4), 3e-3
WITHOUT, WITH, MIN_FACES = 0.15, 0.35, 25  # of a condition; and the faces that it takes to measure a cost
UNMEASURED_SPREADS = (1.0, 3.0)  # the shared costs where the pile has too few faces in a condition

# From some faces of the pile, and some sets of its faces that each stand for an enrolled person, to their similarities.
Similarities = Callable[[Indices, Sequence[Indices]], Floats]


def fit(
    pile: Pile, similarities: Similarities | None = None, most: int = 2500
) -> tuple[Normalisation, ImpostorDistribution]:
    """Return the normalisation and the impostor distribution, from at most so many strangers' faces.

    `similarities` is for a method that doesn't compare by cosine.
    """
    learning, strangers = _halves(pile.people)
    normalisation, strangers = _learned(pile, learning), strangers[:most]
    size, conditions, people = pile.embeddings.shape[1], pile.conditions[strangers], pile.people[strangers]

    def scores_against(sets: Sequence[Indices]) -> Floats:
        """Return each stranger's score against each set as a whole, with NaN against their own."""
        probes = normalisation.probe_keys(pile.embeddings[strangers], conditions)
        keys = np.array([normalisation.person_keys(pile.embeddings[each], pile.conditions[each])[0] for each in sets])
        raw = similarities(strangers, sets) if similarities else probes[:, :size] @ keys[:, :size].T
        is_own = people[:, None] == [pile.people[each[0]] for each in sets]
        return np.where(is_own, np.nan, raw + probes[:, size:] @ keys[:, size:].T)

    scores = scores_against(list(strangers[:, None]))
    own, shared = _condition_costs(scores, conditions)
    scores -= (conditions @ own)[:, None] + conditions @ own + conditions * shared @ conditions.T

    is_plain, count = ~pile.is_degraded[strangers], len(set(people))
    plain = scores[np.ix_(is_plain, is_plain)]
    found = ImpostorDistribution.fit(plain[~np.isnan(plain)], count * (count - 1))
    if not found.spread > 0:
        raise BadArgumentError("these faces all score alike; the photos must show different people")
    # Strangers before one camera score higher than those of a mixed pile, so the distribution is raised for them.
    found = replace(found, centre=found.centre + (alike := ALIKE_SPREADS * found.spread))
    impostors = ImpostorDistribution.through(
        {rate: found.cautious_threshold(RATE_SHARE * rate) for rate in ANCHOR_RATES}, found.pairs
    )

    set_cost, recurring = (
        MIN_SET_SPREADS * impostors.spread,
        (strangers[is_plain & (people == each)] for each in set(people)),
    )
    if len(sets := [each[:SET_PHOTOS] for each in recurring if len(each) >= SET_PHOTOS]) >= MIN_FACES:
        apart = scores_against(list(np.concatenate(sets)[:, None]))
        set_cost = max(set_cost, (_highest(scores_against(sets)) - _highest(apart)) / math.log(SET_PHOTOS))
    own, shared = own - UNLIKE_SHARE * alike, shared + 2 * UNLIKE_SHARE * alike
    return replace(
        normalisation, condition_costs=own, shared_costs=shared, set_cost=set_cost, spread=impostors.spread
    ), impostors


def _halves(people: Indices) -> tuple[Indices, Indices]:
    """Return the faces of half of the people, and those of the others. Nobody has more than a few."""
    random, everyone = np.random.default_rng(0), np.unique(people)
    if len(everyone) < MIN_PEOPLE:
        raise BadArgumentError(
            f"these photos seem to show only {len(everyone)} different people; "
            f"it takes at least {MIN_PEOPLE}, and thousands are better"
        )
    faces = [random.permutation(np.flatnonzero(people == each))[:PHOTOS_PER_PERSON] for each in everyone]
    faces = [faces[each] for each in random.permutation(len(faces))]
    return np.concatenate(faces[::2]), np.concatenate(faces[1::2])


def _learned(pile: Pile, faces: Indices) -> Normalisation:
    """Return a normalisation with the pose offset and the cohort of these faces, and no costs."""
    plain = ~pile.is_degraded
    turns = pile.conditions[plain, 0] - pile.conditions[plain, 0].mean()
    slope = turns @ pile.embeddings[plain] / (turns @ turns + MIN_FACES)  # shrunk, since few profiles give mostly noise
    posed = replace(Normalisation.neutral(len(slope)), pose_offset=POSE_OFFSET_SHARE * slope)
    corrected = unit(posed.corrected(pile.embeddings, pile.conditions))
    posed = replace(posed, cohort=blended_cohort(corrected[faces], pile.people[faces], COHORT_SIZE))
    others = plain & ~np.isin(pile.people, pile.people[faces])
    return replace(posed, usual_cohort_score=float(np.median(posed.cohort_scores(corrected[others]))))


def _condition_costs(scores: Floats, conditions: Floats) -> tuple[Floats, Floats]:
    """Return each condition's cost for a face that is in it, and its further cost where both faces are."""
    own, shared = np.zeros(len(CONDITIONS)), np.array(UNMEASURED_SPREADS) * np.nanstd(scores)
    usual = conditions.max(axis=1) < WITHOUT
    for condition, values in enumerate(conditions.T):
        affected = (values > WITH) & (np.delete(conditions, condition, axis=1) < WITH).all(axis=1)
        if min(usual.sum(), affected.sum()) >= MIN_FACES:
            pairs = ((usual, usual), (affected, usual), (affected, affected))
            neither, one, both = (_highest(scores[np.ix_(*each)]) for each in pairs)
            level = values[affected].mean()
            own[condition] = (one - neither) / level
            shared[condition] = (max(both, neither) - 2 * one + neither) / level**2
    return own, shared


def _highest(scores: Floats) -> float:
    return float(np.nanquantile(scores, 1 - COMPARED_RATE))
