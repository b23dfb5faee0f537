"""Score normalisation: taking off a similarity what any two strangers of that kind would have in common.

    score = similarity − each face's own cost − Σ shared cost · condition of the one · condition of the other
    own cost = cohort score / 2 + Σ condition cost · condition

It all folds into one dot product of a probe's key with a person's, which is what a vector index can search.
"""

import math
from dataclasses import dataclass, fields

import numpy as np

from enface.faces.face import Face
from enface.support.arrays import Arrays, Floats, unit

COHORT_NEIGHBOURS = 16
CONDITIONS = ("turned", "poor")
TERMS = len(CONDITIONS) + 2  # of a key, after the embedding
# A stranger may match any of a person's n photos, so each photo's score is lowered by this many spreads times ln n.
SPREADS_PER_LOG_PHOTO = 0.35
FULL_SET = 8  # more photos than this hardly change a person's mean


def conditions_of(face: Face) -> Floats:
    """Return each of the CONDITIONS, from 0 to 1."""
    return np.array([face.pose.profile_share, (1 - face.quality) ** 2], np.float32)


@dataclass(frozen=True, eq=False)
class Normalisation:
    pose_offset: Floats  # (D,): what a turn to profile adds to anybody's embedding
    cohort: Floats  # (C, D): blends of faces of every kind, children's too
    usual_cohort_score: float
    shared_costs: Floats  # how much more strangers score where both faces are in one of the CONDITIONS
    condition_costs: Floats  # the same for each face that is; a profile's is negative, since its strangers score less
    set_cost: float  # the same against several photos taken together, for each e-fold in their number
    spread: float  # of strangers' scores

    @classmethod
    def neutral(cls, size: int) -> "Normalisation":
        """Return the normalisation of embeddings about which nothing has been learned."""
        return cls(
            np.zeros(size), np.zeros((0, size)), 0.0, np.zeros(len(CONDITIONS)), np.zeros(len(CONDITIONS)), 0.0, 0.1
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Normalisation":
        values = (arrays[field.name].astype(np.float32) for field in fields(cls))
        return cls(*(value if value.ndim else float(value) for value in values))  # type: ignore[arg-type]

    def corrected(self, embeddings: Floats, conditions: Floats) -> Floats:
        """Return embeddings (..., D) as they would be from the front."""
        return unit(embeddings - conditions[..., :1] * self.pose_offset).astype(np.float32)

    def cohort_scores(self, corrected: Floats) -> Floats:
        """Return how much closer than usual each embedding (N, D) is to its nearest in the cohort.

        One that is farther gains nothing: its kind of face may just be missing there.
        """
        if not len(self.cohort):
            return np.zeros(len(corrected))
        nearest = np.partition(corrected @ self.cohort.T, -COHORT_NEIGHBOURS)[:, -COHORT_NEIGHBOURS:]
        scores: Floats = np.maximum(nearest.mean(axis=1) - self.usual_cohort_score, 0)
        return scores

    def own_costs(self, corrected: Floats, conditions: Floats) -> Floats:
        return self.cohort_scores(corrected) / 2 + conditions @ self.condition_costs

    def probe_keys(self, embeddings: Floats, conditions: Floats) -> Floats:
        """Return a key for each row of embeddings (N, D) and conditions."""
        corrected = self.corrected(embeddings, conditions)
        terms = (corrected, conditions, np.ones(len(corrected)), -self.own_costs(corrected, conditions))
        return np.column_stack(terms).astype(np.float32)

    def person_keys(self, embeddings: Floats, conditions: Floats) -> Floats:
        """Return a key for the mean of a person's photos and, if there are several, one for each.

        The mean names most people. The photos' own keys keep each matching when the mean is of two people.
        The plainest photo pays nothing for the others, so that it scores as it would alone.
        """
        photos, count = self.corrected(embeddings, conditions), len(conditions)
        rows = np.vstack([unit(photos.mean(axis=0)), photos]).astype(np.float32)
        conditions = np.vstack([conditions.mean(axis=0), conditions])
        costs = self.own_costs(rows, conditions)
        costs[0] += self.set_cost * math.log(min(count, FULL_SET))
        others = np.arange(count) != conditions[1:].sum(axis=1).argmin()
        costs[1:] += others * SPREADS_PER_LOG_PHOTO * self.spread * math.log(count)
        keys = np.column_stack([rows, -self.shared_costs * conditions, -costs, np.ones(len(rows))]).astype(np.float32)
        return keys if count > 1 else keys[:1]

    def as_person_keys(self, probe_keys: Floats) -> Floats:
        """Return the keys that probes would have as people of one photo each."""
        corrected, conditions, one, cost = np.hsplit(probe_keys, np.array([-TERMS, -2, -1]))
        return np.hstack([corrected, -self.shared_costs * conditions, cost, one], dtype=np.float32)
