"""Unlabelled faces as one method sees them: who recurs among them, and a cohort that stands for them."""

from dataclasses import dataclass

import numpy as np

from enface.recognition.linkage import average_linkage
from enface.support.arrays import Floats, Indices, Mask, unit

SAME_PERSON_SPREADS = 4.0  # above the usual pair's similarity
BLENDED_PEOPLE = 4


@dataclass(frozen=True, eq=False)
class Pile:
    embeddings: Floats  # (N, D)
    conditions: Floats  # (N, CONDITIONS)
    people: Indices  # (N,): a number that one person's faces share
    is_degraded: Mask  # a copy of another, made worse on purpose


def people_among(embeddings: Floats) -> Indices:
    """Return a number for each face's person, by average linkage.

    It needs no threshold: most pairs are of two people, so the lower half of all similarities shows how those spread.
    """
    from scipy.spatial.distance import pdist

    distances = pdist(embeddings, "cosine")
    usual, one_spread_on = np.quantile(distances, [0.5, 0.841])
    limit = max(usual - SAME_PERSON_SPREADS * (one_spread_on - usual), usual / 4)
    return average_linkage(distances, limit)


def blended_cohort(embeddings: Floats, people: Indices, count: int) -> Floats:
    """Return blends around some of the faces. Each is of several people, so the cohort holds nobody's embedding."""
    blends = []
    for face in np.random.default_rng(0).permutation(len(people))[:count]:
        order = np.argsort(embeddings @ -embeddings[face])
        nearest = order[np.sort(np.unique(people[order], return_index=True)[1])]  # one face of each person
        blends.append(embeddings[nearest[:BLENDED_PEOPLE]].mean(axis=0))
    return unit(np.array(blends))
