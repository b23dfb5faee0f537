"""Sorting faces by person, from their keys alone. docs/library.md gives the reasons and the figures.

1. Average linkage, at a strict threshold, finds the groups. One lucky pair can't link two look-alikes.
2. What is left over, mostly profiles, joins a group at a lower threshold, if that group is clearly the nearest.

Scores are dot products, so the mean score between two clusters is that of their mean keys. No N × N matrix is needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from enface.arrays import Floats, Indices, Mask
from enface.recognition.fitting import ALIKE_SPREADS
from enface.recognition.normalisation import CONDITIONS, TERMS
from enface.recognition.recogniser import Recogniser

# Chosen on validation people, to keep precision above 99% in piles with one to eight photos of each. Choose them again
# when the normalisation changes. A rate is the share of strangers' pairs that pass, by the recogniser's calibration.
# It falls in proportion as a pile grows past the size beside it, so a face's risk stays the same.
LINK_RATE, LINK_CLUSTERS = 1e-4, 1000
JOIN_RATES, JOIN_GROUPS = (3e-3, 1.3e-2), 125  # for any fragment, and for one of profiles
JOIN_LEAD_SPREADS = 0.6
FRAGMENT = 3  # a cluster this small may join a larger one
JOINED_SIZES = (3, 2)  # the smallest group that may be joined, in each pass; a pair is often itself a fragment
TURNED = 0.7  # a cluster's mean turn, from 0 at the front to 1 at profile, beyond which it is one of profiles
TURN_COLUMN = CONDITIONS.index("turned") - TERMS  # in a probe's key
PILE_SHARE = 0.85
SAMPLED_FACES, FEW_FACES, STRANGERS_SPREADS = 400, 25, 3.1
BLOCK_SCORES = 2**23  # held at once
TIE = 1e-5  # copies of a photo differ by rounding alone
SURE_SPREADS, SLIGHT = 1.5, 1 / 8  # above the threshold; of a cluster's size


def cluster(recogniser: Recogniser, keys: Floats, photos: Indices) -> Indices:
    """Return a label (N,) for each probe's key (N, D). Two faces with the same number in `photos` never share one."""
    if len(keys) < 2:
        return np.arange(len(keys))
    faces = np.arange(len(keys))
    appearances = csr_array((np.ones(len(keys), np.float32), (faces, photos)))
    singles = _Clusters(faces, _beside_the_pile(recogniser, keys), np.ones(len(keys), np.float32), appearances)
    clusters = _linked(recogniser, singles)
    for smallest in JOINED_SIZES:
        clusters = _joined(recogniser, clusters, smallest)
    return clusters.labels


def _beside_the_pile(recogniser: Recogniser, keys: Floats) -> Floats:
    """Return the keys with a further cost for what each face shares with the whole pile, whatever that is.

    Most of a pile are strangers to a face, so its median score shows that. A median that is too high for strangers
    says that the pile is mostly of this very person, and costs nothing.
    """
    keys, impostors = keys.astype(np.float32), recogniser.calibration.distributions[0]
    sample = recogniser.normalisation.as_person_keys(keys[:: -(-len(keys) // SAMPLED_FACES)]).T
    for block in np.array_split(keys, -(-len(keys) * SAMPLED_FACES // BLOCK_SCORES)):
        excess = np.median(block @ sample, axis=1) - (
            impostors.centre - ALIKE_SPREADS * impostors.spread
        )  # a mixed pile's
        excess *= (excess > 0) & (excess < STRANGERS_SPREADS * impostors.spread)
        block[:, -1] -= excess * len(keys) / (len(keys) + FEW_FACES) * PILE_SHARE
    return keys


@dataclass(frozen=True, eq=False)
class _Clusters:
    labels: Indices  # of each face
    means: Floats  # (C, D): of each cluster's keys
    sizes: Floats
    photos: csr_array  # (C, photos): where each appears

    def __len__(self) -> int:
        return len(self.sizes)

    def compatible(self, sources: Indices, targets: Indices, scores: Floats) -> tuple[Indices, Indices]:
        """Return those of the moves that can be made together, the best first.

        No cluster both moves and receives, so nothing is chained. None receives two faces of one photo.
        """
        moves, receiving, gained = dict[int, int](), set[int](), set[tuple[int, int]]()
        order, starts = np.argsort(-scores, kind="stable"), self.photos.indptr
        for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True):
            if source in receiving or target in moves:
                continue
            brought = {(target, photo) for photo in self.photos.indices[starts[source] : starts[source + 1]].tolist()}
            if gained.isdisjoint(brought):
                moves[source] = target
                receiving.add(target)
                gained |= brought
        return np.array([*moves], int), np.array([*moves.values()], int)

    def merged(self, sources: Indices, targets: Indices) -> tuple["_Clusters", Indices]:
        """Return the clusters with each source in its target, and each old cluster's new number."""
        old = np.arange(len(self))
        moved = old.copy()
        moved[sources] = targets
        new = np.unique(moved, return_inverse=True)[1]
        sums = csr_array((np.ones(len(self), np.float32), (new, old)))
        sizes = sums @ self.sizes
        shares = csr_array((self.sizes / sizes[new], (new, old)))
        return _Clusters(new[self.labels], shares @ self.means, sizes, sums @ self.photos), new

    def scores(self, recogniser: Recogniser, rows: Indices, columns: Indices) -> Iterator[tuple[Indices, Floats]]:
        """Yield blocks of the rows, with their mean scores against the columns.

        Clusters that share a photo score −∞, and so does a cluster against itself.
        """
        others = recogniser.normalisation.as_person_keys(self.means[columns]).T
        photos, step = self.photos[columns].T.tocsr(), max(BLOCK_SCORES // max(len(columns), 1), 1)
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            scores = self.means[block] @ others
            scores[(self.photos[block] @ photos).nonzero()] = -np.inf
            yield block, scores


def _linked(recogniser: Recogniser, clusters: _Clusters) -> _Clusters:
    """Average linkage, by merging in each round all pairs that are each other's nearest.

    A merger is never nearer to a third cluster than the nearer of its parts was. So only those whose nearest has
    just merged need a new search, and a cluster that is far from all others needs none again.
    """
    lowest = _threshold(recogniser, LINK_RATE, LINK_CLUSTERS, 1)
    sure = SURE_SPREADS * recogniser.calibration.distributions[0].spread
    nearest: Indices = np.arange(len(clusters))
    best = np.full(len(clusters), np.inf, np.float32)  # for a stale cluster, an upper bound
    stale: Mask = np.ones(len(clusters), bool)
    while True:
        active, threshold = np.flatnonzero(best >= lowest), _threshold(recogniser, LINK_RATE, LINK_CLUSTERS, len(best))
        for block, scores in clusters.scores(recogniser, np.flatnonzero(stale & (best >= threshold)), active):
            nearest[block], best[block], stale[block] = active[scores.argmax(axis=1)], scores.max(axis=1), False
        if not len(ready := np.flatnonzero(best >= threshold)):
            return clusters
        # Many faces may be nearest to one cluster, and would take a round each. Their order doesn't matter where the
        # match is beyond doubt, or where they hardly move the cluster's mean.
        is_mutual, is_sure = best[ready] >= best[nearest[ready]] - TIE, best[ready] >= threshold + sure
        ready = ready[is_mutual | is_sure | (clusters.sizes[ready] <= SLIGHT * clusters.sizes[nearest[ready]])]
        sources, targets = clusters.compatible(ready, nearest[ready], best[ready])
        merging = np.isin(np.arange(len(clusters)), [sources, targets])
        stale |= merging | merging[nearest]
        clusters, new = clusters.merged(sources, targets)
        kept = np.unique(new, return_index=True)[1]
        ceiling = np.full(len(clusters), -np.inf, np.float32)
        np.maximum.at(ceiling, new, best)
        nearest, best, stale = new[nearest[kept]], ceiling, stale[kept]


def _joined(recogniser: Recogniser, clusters: _Clusters, smallest: int) -> _Clusters:
    """Put each fragment into the group that it is clearly nearest to, among those of the `smallest` size or more.

    A fragment is a small cluster, or one of profiles alone, however large.
    """
    sizes, is_turned = clusters.sizes, clusters.means[:, TURN_COLUMN] > TURNED
    groups, fragments = np.flatnonzero(sizes >= smallest), np.flatnonzero((sizes <= FRAGMENT) | is_turned)
    if not (len(groups) and len(fragments)):
        return clusters
    of_faces, of_profiles = (_threshold(recogniser, rate, JOIN_GROUPS, len(groups)) for rate in JOIN_RATES)
    thresholds = np.where(is_turned, of_profiles, of_faces)
    lead = JOIN_LEAD_SPREADS * recogniser.calibration.distributions[0].spread
    offers = []
    for block, scores in clusters.scores(recogniser, fragments, groups):
        columns, best = scores.argmax(axis=1), scores.max(axis=1)
        scores[np.arange(len(block)), columns] = -np.inf
        nearest = groups[columns]
        is_clear = (best >= thresholds[block]) & (best >= scores.max(axis=1) + lead)
        is_smaller = (sizes[block] <= FRAGMENT) & (sizes[block] < sizes[nearest])
        passed = is_clear & (is_smaller | (is_turned[block] & ~is_turned[nearest]))
        offers.append((block[passed], nearest[passed], best[passed]))
    return clusters.merged(*clusters.compatible(*map(np.concatenate, zip(*offers, strict=True))))[0]


def _threshold(recogniser: Recogniser, rate: float, usual: int, count: int) -> float:
    return recogniser.calibration.threshold(rate * usual / max(count, usual))
