"""Score normalisation: taking off a similarity what any two strangers of that kind would have in common.

    score = similarity − each face's own cost − Σ shared cost · condition of the one · condition of the other
    own cost = cohort score / 2 + Σ condition cost · condition

It all folds into one dot product of a probe's key with a person's, which is what a vector index can search.
"""

import math
from dataclasses import dataclass

import numpy as np

from enface.arrays import Arrays, Floats, unit
from enface.faces.face import Face
from enface.faces.occlusion import occlusion_of
from enface.recognition.alignment import turn_of
from enface.recognition.method import Description

COHORT_NEIGHBOURS = 16
CONDITIONS = ("turned", "eyes hidden", "mouth hidden", "nearly all hidden")
# Each of n photos gives a stranger a chance. Raising the bar by this many spreads for each e-fold keeps their sum.
SPREADS_PER_LOG_PHOTO = 0.35
FULL_SET = 8  # more photos than this hardly change a person's mean


def conditions_of(face: Face) -> Floats:
    """Return each of the CONDITIONS, from 0 to 1."""
    turn, (eyes, mouth) = turn_of(face.pose), occlusion_of(face)
    return np.array([turn, eyes, mouth, eyes * max(turn, mouth)], np.float32)


@dataclass(frozen=True, eq=False)
class Normalisation:
    pose_offset: Floats  # (D,): what a turn to profile adds to anybody's embedding
    cohort: Floats  # (C, D): the centres of clusters of faces of every kind, children's too
    usual_cohort_score: float  # added back, so that scores stay near the similarities
    shared_costs: Floats  # how much more strangers score where both faces are in one of the CONDITIONS
    condition_costs: Floats  # the same for each face that is; a profile's is negative, since its strangers score less
    set_cost: float  # the same against the mean of several photos, for each e-fold in their number
    spread: float  # of strangers' scores

    @classmethod
    def neutral(cls, size: int) -> "Normalisation":
        """Return the normalisation of embeddings about which nothing has been learned."""
        return cls(
            np.zeros(size), np.zeros((0, size)), 0.0, np.zeros(len(CONDITIONS)), np.zeros(len(CONDITIONS)), 0.0, 0.1
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Normalisation":
        numbers = {name: float(arrays[name]) for name in ("usual_cohort_score", "set_cost", "spread")}
        tables = {
            name: arrays[name].astype(np.float32)
            for name in ("pose_offset", "cohort", "shared_costs", "condition_costs")
        }
        return cls(**numbers, **tables)  # type: ignore[arg-type]

    def corrected(self, embeddings: Floats, conditions: Floats) -> Floats:
        """Return embeddings (..., D) as they would be from the front."""
        return unit(embeddings - conditions[..., :1] * self.pose_offset).astype(np.float32)

    def cohort_scores(self, corrected: Floats) -> Floats:
        """Return how much closer than usual each embedding (N, D) is to its nearest in the cohort."""
        if not len(self.cohort):
            return np.zeros(len(corrected))
        nearest = np.partition(corrected @ self.cohort.T, -COHORT_NEIGHBOURS)[:, -COHORT_NEIGHBOURS:]
        scores: Floats = nearest.mean(axis=1) - self.usual_cohort_score
        return scores

    def own_costs(self, corrected: Floats, conditions: Floats) -> Floats:
        return self.cohort_scores(corrected) / 2 + conditions @ self.condition_costs

    def probe_keys(self, embeddings: Floats, conditions: Floats) -> Floats:
        """Return a key for each row of embeddings (N, D) and conditions."""
        corrected = self.corrected(embeddings, conditions)
        terms = (corrected, conditions, np.ones(len(corrected)), -self.own_costs(corrected, conditions))
        return np.column_stack(terms).astype(np.float32)

    def person_keys(self, person: Description, conditions: Floats) -> Floats:
        """Return a key for the person's mean and, if there are several photos, one for each.

        The mean names most people. The photos' own keys keep each matching when the mean is of two people.
        """
        photos, count = self.corrected(person.embeddings, conditions), len(conditions)
        rows = np.vstack([unit(photos.mean(axis=0) + person.rendered), photos]).astype(np.float32)
        conditions = np.vstack([conditions.mean(axis=0), conditions])
        costs = self.own_costs(rows, conditions) + self.set_cost * math.log(min(count, FULL_SET))
        costs[1:] += SPREADS_PER_LOG_PHOTO * self.spread * math.log(count)
        keys = np.column_stack([rows, -self.shared_costs * conditions, -costs, np.ones(len(rows))]).astype(np.float32)
        return keys if count > 1 else keys[:1]

    def as_person_keys(self, probe_keys: Floats) -> Floats:
        """Return the keys that probes would have as people of one photo each."""
        corrected, conditions, one, cost = np.hsplit(probe_keys, np.array([-2 - len(CONDITIONS), -2, -1]))
        return np.hstack([corrected, -self.shared_costs * conditions, cost, one]).astype(np.float32)
