"""Sorting faces by person, from their keys alone. docs/library.md gives the reasons and the figures.

1. Average linkage, at a strict threshold, finds the groups. One lucky pair can't link two look-alikes.
2. What is left over, mostly profiles, joins a group at a lower threshold, if that group is clearly the nearest.

Scores are dot products, so the mean score between two clusters is that of their mean keys. No N × N matrix is needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from enface.recognition.fitting import ALIKE_SPREADS
from enface.recognition.normalisation import CONDITIONS, TERMS
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats, Indices, Mask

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
TWICE_RATE = 1e-5  # the chance that a photo of strangers seems to show somebody twice
BLOCK_SCORES = 2**22  # held at once
TIE = 1e-5  # copies of a photo differ by rounding alone
SURE_SPREADS, SLIGHT = 1.5, 1 / 8  # above the threshold; of a cluster's size


@dataclass(frozen=True, eq=False)
class Known:
    """What is known of the faces (N,) beforehand. 0 stands for nothing."""

    together: Indices  # those with one number start as one cluster
    people: Indices  # those with two numbers never share one
    denials: Sequence[tuple[int, int]] = ()  # (face, person): it never joins that person
    is_settled: Mask | None = None  # these have been compared with each other before


def cluster(recogniser: Recogniser, keys: Floats, photos: Indices, known: Known | None = None) -> Indices:
    """Return a label (N,) for each probe's key (N, D).

    Two faces with the same number in `photos` don't share one, unless that photo surely shows somebody twice.
    """
    if len(keys) < 2:
        return np.arange(len(keys))
    known, faces = known or Known(*np.zeros((2, len(keys)), int)), np.arange(len(keys))
    costs, marks = _pile_costs(recogniser, keys), _marks(_without_collages(recogniser, keys, photos), known)
    is_new = np.ones(len(keys), bool) if known.is_settled is None else ~known.is_settled
    starts = np.where(known.together, -known.together, faces)
    _, firsts, inverse = np.unique(starts, return_index=True, return_inverse=True)
    clusters = _Clusters(faces, keys, np.ones(len(keys), np.float32), *marks, is_new).merged(faces, firsts[inverse])[0]
    clusters.means[:, -1] -= np.bincount(clusters.labels, costs) / clusters.sizes
    clusters = _linked(recogniser, clusters)
    for smallest in JOINED_SIZES:
        clusters = _joined(recogniser, clusters, smallest)
    return clusters.labels


def _without_collages(recogniser: Recogniser, keys: Floats, photos: Indices) -> Indices:
    """Number the photos from 0. Each face of a strip, a collage or a mirror counts as a photo of its own."""
    photos, order = photos.copy(), np.argsort(photos, kind="stable")
    spare = int(photos.max()) + 1
    for faces in np.split(order, np.flatnonzero(np.diff(photos[order])) + 1):
        if len(faces) > 1:
            scores = np.triu(keys[faces] @ recogniser.normalisation.as_person_keys(keys[faces]).T, 1)
            if scores.max() >= recogniser.calibration.threshold(TWICE_RATE, len(faces) * (len(faces) - 1) // 2):
                photos[faces] = spare + faces
    return np.unique(photos, return_inverse=True)[1]


def _marks(photos: Indices, known: Known) -> tuple[csr_array, csr_array]:
    """Return what each face has and what it shuns. The columns are photos, people, denials of them, and "a person"."""
    faces, claimed = np.arange(len(photos)), np.flatnonzero(known.people)
    deniers, denied = np.array(known.denials, int).reshape(-1, 2).T
    count = int(max(known.people.max(), denied.max(initial=0))) + 1
    person, denial, anyone = (len(photos) + count * block for block in range(3))

    def matrix(of_claims: int, of_denials: int) -> csr_array:
        rows = np.concatenate([faces, claimed, deniers, claimed])
        columns = np.concatenate([photos, of_claims + known.people[claimed], of_denials + denied, 0 * claimed + anyone])
        return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(photos), anyone + 1))

    return matrix(person, denial), matrix(denial, person)


def _pile_costs(recogniser: Recogniser, keys: Floats) -> Floats:
    """Return a further cost for what each face shares with the whole pile, whatever that is.

    Most of a pile are strangers to a face, so its median score shows that. A median that is too high for strangers
    says that the pile is mostly of this very person, and costs nothing.
    """
    impostors = recogniser.calibration.distributions[0]
    sample = recogniser.normalisation.as_person_keys(keys[:: -(-len(keys) // SAMPLED_FACES)]).T
    blocks = np.array_split(keys, -(-len(keys) * SAMPLED_FACES // BLOCK_SCORES))
    medians = np.concatenate([np.median(block @ sample, axis=1, overwrite_input=True) for block in blocks])
    excess = medians - (impostors.centre - ALIKE_SPREADS * impostors.spread)  # a mixed pile's
    excess *= (excess > 0) & (excess < STRANGERS_SPREADS * impostors.spread)
    return np.asarray(excess * len(keys) / (len(keys) + FEW_FACES) * PILE_SHARE)


@dataclass(frozen=True, eq=False)
class _Clusters:
    labels: Indices  # of each face
    means: Floats  # (C, D): of each cluster's keys
    sizes: Floats
    has: csr_array  # (C, marks): a cluster never joins one that has what it shuns, such as a face of the same photo
    shuns: csr_array
    is_new: Mask

    def __len__(self) -> int:
        return len(self.sizes)

    def compatible(self, sources: Indices, targets: Indices, scores: Floats) -> tuple[Indices, Indices]:
        """Return those of the moves that can be made together, the best first.

        No cluster both moves and receives, so nothing is chained. None receives two that shun each other.
        """
        moves, receiving, gained = dict[int, int](), set[int](), set[tuple[int, int]]()
        order = np.argsort(-scores, kind="stable")
        for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True):
            if source in receiving or target in moves:
                continue
            has, shuns = (
                {(target, mark) for mark in each.indices[each.indptr[source] : each.indptr[source + 1]].tolist()}
                for each in (self.has, self.shuns)
            )
            if gained.isdisjoint(shuns):
                moves[source] = target
                receiving.add(target)
                gained |= has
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
        marks, is_new = (sums @ self.has, sums @ self.shuns), sums @ self.is_new > 0
        return _Clusters(new[self.labels], shares @ self.means, sizes, *marks, is_new), new

    def scores(self, recogniser: Recogniser, rows: Indices, columns: Indices) -> Iterator[tuple[Indices, Floats]]:
        """Yield blocks of the rows, with their mean scores against the columns.

        Clusters that shun each other score −∞, and so does a cluster against itself.
        """
        others = recogniser.normalisation.as_person_keys(self.means[columns]).T
        marks, step = self.has[columns].T.tocsr(), max(BLOCK_SCORES // max(len(columns), 1), 1)
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            scores = self.means[block] @ others
            scores[(self.shuns[block] @ marks).nonzero()] = -np.inf
            yield block, scores


def _linked(recogniser: Recogniser, clusters: _Clusters) -> _Clusters:
    """Average linkage, by merging in each round all pairs that are each other's nearest.

    A merger is never nearer to a third cluster than the nearer of its parts was. So only those whose nearest has
    just merged need a new search, and a cluster that is far from all others needs none again.
    """
    lowest = _threshold(recogniser, LINK_RATE, LINK_CLUSTERS, 1)
    sure = SURE_SPREADS * recogniser.calibration.distributions[0].spread
    nearest: Indices = np.arange(len(clusters))
    best = np.full(len(clusters), np.inf, np.float32)  # for a stale or settled cluster, an upper bound
    stale: Mask = np.ones(len(clusters), bool)
    while True:
        active, threshold = np.flatnonzero(best >= lowest), _threshold(recogniser, LINK_RATE, LINK_CLUSTERS, len(best))
        for block, scores in clusters.scores(
            recogniser, np.flatnonzero(stale & clusters.is_new & (best >= threshold)), active
        ):
            nearest[block], best[block], stale[block] = active[scores.argmax(axis=1)], scores.max(axis=1), False
        if not len(ready := np.flatnonzero((best >= threshold) & np.isfinite(best))):
            return clusters
        # Many faces may be nearest to one cluster, and would take a round each. Their order doesn't matter where the
        # match is beyond doubt, or where they hardly move the cluster's mean.
        is_mutual = (best[ready] >= best[nearest[ready]] - TIE) | ~clusters.is_new[nearest[ready]]
        is_sure = best[ready] >= threshold + sure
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
    groups, fragments = (
        np.flatnonzero(sizes >= smallest),
        np.flatnonzero(((sizes <= FRAGMENT) | is_turned) & clusters.is_new),
    )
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
