"""Sorting faces by person, from their keys alone. docs/library.md gives the reasons and the figures.

1. Average linkage, at a strict threshold, finds the groups. One lucky pair can't link two look-alikes.
2. What is left over, mostly profiles, joins a group at a lower threshold, if that group is clearly the nearest.

Scores are dot products, so the mean score between two clusters is that of their mean keys. No N × N matrix is needed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.sparse.csgraph import connected_components

from enface.recognition.fitting import ALIKE_SPREADS
from enface.recognition.normalisation import CONDITIONS, TERMS
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats, Indices, Mask

# Chosen on validation people, to keep precision above 99% in piles with one to eight photos of each. Choose them again
# when the normalisation changes. A rate is the share of strangers' pairs that pass, by the recogniser's calibration.
# It falls in proportion as a pile grows past the size beside it, so a face's risk stays the same.
LINK_RATE = 1e-4
LINK_CLUSTERS = 1000
JOIN_RATES = (3e-3, 1.3e-2)  # for any fragment, and for one of profiles
JOIN_GROUPS = 125
JOIN_LEAD_SPREADS = 0.6
FRAGMENT = 3  # a cluster this small may join a larger one
JOINED_SIZES = (3, 2)  # the smallest group that may be joined, in each pass; a pair is often itself a fragment
TURNED = 0.7  # a cluster's mean turn, from 0 at the front to 1 at profile, beyond which it is one of profiles
TURN_COLUMN = CONDITIONS.index("turned") - TERMS  # in a probe's key
PILE_SHARE = 0.85
SAMPLED_FACES = 400
FEW_FACES = 25
STRANGERS_SPREADS = 3.1
# Two faces of one picture are one person only at a score, about 0.70, that is well above the 0.64 that two brothers
# have reached. It linked the frontal and three-quarter views on each of 22 strips of one sitting.
TWICE_RATE = 1e-9
BLOCK_SCORES = 2**22  # held at once
TIE = 1e-5  # copies of a photo differ by rounding alone
SURE_SPREADS = 1.5  # above the threshold
SLIGHT = 1 / 8  # of a cluster's size


@dataclass(frozen=True, eq=False)
class Known:
    """What is known of the faces (N,) beforehand. 0 stands for nothing."""

    together: Indices  # those with one number start as one cluster
    people: Indices  # those with two numbers never share one
    denials: Sequence[tuple[int, int]] = ()  # (face, a number in `together`): it never joins that cluster
    is_settled: Mask | None = None  # these have been compared with each other before


def cluster(recogniser: Recogniser, keys: Floats, photos: Indices, known: Known | None = None) -> Indices:
    """Return a label (N,) for each probe's key (N, D).

    Two faces with the same number in `photos` don't share one, unless they surely are one person, as on a photo-booth
    strip.
    """
    if len(keys) < 2:
        return np.arange(len(keys))
    known = known or Known(*np.zeros((2, len(keys)), int))
    faces = np.arange(len(keys))
    costs = _pile_costs(recogniser, keys)
    has, cannot_link = _constraints(recogniser, keys, photos, known)
    is_new = np.ones(len(keys), bool) if known.is_settled is None else ~known.is_settled
    starts = np.where(known.together, -known.together, faces)
    _, firsts, inverse = np.unique(starts, return_index=True, return_inverse=True)
    clusters = _Clusters(faces, keys, np.ones(len(keys), np.float32), has, cannot_link, is_new)
    clusters, _ = clusters.merged(faces, firsts[inverse])
    clusters.means[:, -1] -= np.bincount(clusters.labels, costs) / clusters.sizes
    clusters = _linked(recogniser, clusters)
    for smallest in JOINED_SIZES:
        clusters = _joined(recogniser, clusters, smallest)
    return clusters.labels


def twice_threshold(recogniser: Recogniser) -> float:
    """Return the score at which two faces of one picture are taken for one person."""
    return recogniser.calibration.threshold(TWICE_RATE)


def _constraints(recogniser: Recogniser, keys: Floats, photos: Indices, known: Known) -> tuple[csr_array, csr_array]:
    """Return the marks that each face has, and those that it can't be linked with. Each is (faces, marks)."""
    faces = np.arange(len(keys))

    def marked(rows: Indices, columns: Indices, width: int = len(keys)) -> csr_array:
        return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(keys), width))

    photo_marks, photo_bars = _photo_marks(recogniser, keys, photos)
    in_photo = marked(faces, photo_marks)
    not_in_photo = marked(*photo_bars.T)

    claimed = np.flatnonzero(known.people)
    decided = marked(claimed, np.zeros_like(claimed), 1)

    deniers, denied = np.array(known.denials, int).reshape(-1, 2).T
    numbers, places = np.unique(denied, return_inverse=True)
    members = np.flatnonzero(np.isin(known.together, numbers))
    denying = marked(deniers, places, len(numbers))
    in_denied = marked(members, np.searchsorted(numbers, known.together[members]), len(numbers))

    # No cluster may be linked with itself. A face that bars its own photo's mark sees to that already.
    barring, barred = photo_bars.T
    free = np.setdiff1d(faces, barring[barred == photo_marks[barring]])
    own = marked(free, free)
    has = hstack([in_photo, decided, in_denied, denying, own], "csr")
    return has, hstack([not_in_photo, decided, denying, in_denied, own], "csr")


def _photo_marks(recogniser: Recogniser, keys: Floats, photos: Indices) -> tuple[Indices, Indices]:
    """Return each face's mark, and the pairs (face, mark) that can't be linked. A mark is the row of a face.

    A photo's faces usually share one mark, and bar it. Where it shows somebody twice, each person has a mark, and bars
    the others'.
    """
    _, firsts, inverse = np.unique(photos, return_index=True, return_inverse=True)
    marks = firsts[inverse]
    is_plain = np.ones(len(keys), bool)
    bars = []
    threshold = twice_threshold(recogniser)
    order = np.argsort(photos, kind="stable")
    for faces in np.split(order, np.flatnonzero(np.diff(photos[order])) + 1):
        if len(faces) < 2:
            continue
        is_twice = np.triu(keys[faces] @ recogniser.normalisation.as_person_keys(keys[faces]).T >= threshold, 1)
        if is_twice.any():
            _, people = connected_components(is_twice, directed=False)
            own = faces[np.unique(people, return_index=True)[1]]
            marks[faces] = own[people]
            is_plain[faces] = False
            rows, columns = np.nonzero(marks[faces][:, None] != own)
            bars.append(np.column_stack([faces[rows], own[columns]]))
    return marks, np.vstack([np.column_stack([np.flatnonzero(is_plain), marks[is_plain]]), *bars])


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
    has: csr_array  # (C, marks): a cluster never joins one that has a mark in its `cannot_link`
    cannot_link: csr_array
    is_new: Mask

    def __len__(self) -> int:
        return len(self.sizes)

    def compatible(self, sources: Indices, targets: Indices, scores: Floats) -> tuple[Indices, Indices]:
        """Return those of the moves that can be made together, the best first.

        No cluster both moves and receives, so nothing is chained. None receives two that can't be linked.
        """
        moves: dict[int, int] = {}
        receiving: set[int] = set()
        gained: set[tuple[int, int]] = set()
        order = np.argsort(-scores, kind="stable")
        for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True):
            if source in receiving or target in moves:
                continue
            has, cannot_link = (
                {(target, mark) for mark in each.indices[each.indptr[source] : each.indptr[source + 1]].tolist()}
                for each in (self.has, self.cannot_link)
            )
            if gained.isdisjoint(cannot_link):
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
        marks = (sums @ self.has, sums @ self.cannot_link)
        is_new = sums @ self.is_new > 0
        return _Clusters(new[self.labels], shares @ self.means, sizes, *marks, is_new), new

    def scores(self, recogniser: Recogniser, rows: Indices, columns: Indices) -> Iterator[tuple[Indices, Floats]]:
        """Yield blocks of the rows, with their mean scores against the columns.

        Clusters that can't be linked score −∞, and so does a cluster against itself.
        """
        others = recogniser.normalisation.as_person_keys(self.means[columns]).T
        marks = self.has[columns].T.tocsr()
        step = max(BLOCK_SCORES // max(len(columns), 1), 1)
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            scores = self.means[block] @ others
            scores[(self.cannot_link[block] @ marks).nonzero()] = -np.inf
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
        active = np.flatnonzero(best >= lowest)
        threshold = _threshold(recogniser, LINK_RATE, LINK_CLUSTERS, len(best))
        for block, scores in clusters.scores(
            recogniser, np.flatnonzero(stale & clusters.is_new & (best >= threshold)), active
        ):
            nearest[block] = active[scores.argmax(axis=1)]
            best[block] = scores.max(axis=1)
            stale[block] = False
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
        nearest = new[nearest[kept]]
        best = ceiling
        stale = stale[kept]


def _joined(recogniser: Recogniser, clusters: _Clusters, smallest: int) -> _Clusters:
    """Put each fragment into the group that it is clearly nearest to, among those of the `smallest` size or more.

    A fragment is a small cluster, or one of profiles alone, however large.
    """
    sizes = clusters.sizes
    is_turned = clusters.means[:, TURN_COLUMN] > TURNED
    groups = np.flatnonzero(sizes >= smallest)
    fragments = np.flatnonzero(((sizes <= FRAGMENT) | is_turned) & clusters.is_new)
    if not (len(groups) and len(fragments)):
        return clusters
    of_faces, of_profiles = (_threshold(recogniser, rate, JOIN_GROUPS, len(groups)) for rate in JOIN_RATES)
    thresholds = np.where(is_turned, of_profiles, of_faces)
    lead = JOIN_LEAD_SPREADS * recogniser.calibration.distributions[0].spread
    offers = []
    for block, scores in clusters.scores(recogniser, fragments, groups):
        columns = scores.argmax(axis=1)
        best = scores.max(axis=1)
        scores[np.arange(len(block)), columns] = -np.inf
        nearest = groups[columns]
        is_clear = (best >= thresholds[block]) & (best >= scores.max(axis=1) + lead)
        is_smaller = (sizes[block] <= FRAGMENT) & (sizes[block] < sizes[nearest])
        passed = is_clear & (is_smaller | (is_turned[block] & ~is_turned[nearest]))
        offers.append((block[passed], nearest[passed], best[passed]))
    return clusters.merged(*clusters.compatible(*map(np.concatenate, zip(*offers, strict=True))))[0]


def _threshold(recogniser: Recogniser, rate: float, usual: int, count: int) -> float:
    return recogniser.calibration.threshold(rate * usual / max(count, usual))
