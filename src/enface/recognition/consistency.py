"""Whether photos that are said to be of one person plainly aren't."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enface.faces.face import Face
from enface.recognition.linkage import average_linkage
from enface.recognition.normalisation import FULL_SET, TERMS
from enface.recognition.recogniser import Probe, Recogniser
from enface.support.arrays import Floats, Mask, unit


@dataclass(frozen=True)
class Tolerance:
    """The share of strangers who pass as the same person, by the calibration, as a face turns.

    Strangers score alike at every angle. One person's photos score less once a face is turned, so more must pass there.
    """

    frontal_rate: float
    turned_rate: float
    frontal_turn: float  # degrees
    full_turn: float


# All were chosen on validation people.
IN_PHOTOS = Tolerance(0.006, 0.013, 40.0, 55.0)  # a three-quarter view is as easy to know as a frontal one
IN_A_TRACK = Tolerance(0.012, 0.08, 15.0, 40.0)  # its place vouches for the face too, and a false split costs more
MERGE_RATE = 0.004
KNOWN_FACE_RATE = 0.002  # the chance that anybody in a photo of strangers is picked as the held person


def agreement_threshold(recogniser: Recogniser, face: Face, tolerance: Tolerance = IN_A_TRACK) -> float:
    """Return the score below which this face is taken to be someone else than a frontal one."""
    thresholds = [recogniser.calibration.threshold(rate) for rate in (tolerance.frontal_rate, tolerance.turned_rate)]
    return float(np.interp(face.pose.turn, (tolerance.frontal_turn, tolerance.full_turn), thresholds))


def agreement(recogniser: Recogniser, probes: Sequence[Probe], tolerance: Tolerance = IN_A_TRACK) -> Floats:
    """Return by how much each pair of faces passes its threshold."""
    thresholds = np.array([agreement_threshold(recogniser, probe.face, tolerance) for probe in probes])
    margins: Floats = recogniser.pair_scores(probes) - np.minimum(thresholds, thresholds[:, None])
    return margins


def known_face(recogniser: Recogniser, held: Sequence[Face], faces: Sequence[Face]) -> Face | None:
    """Return the one face among several that is surely the held person's, if there is just one."""
    scores = recogniser.pair_scores([recogniser.probe(face) for face in (*held, *faces)])[len(held) :, : len(held)]
    passed = np.flatnonzero(scores.max(axis=1) >= recogniser.calibration.threshold(KNOWN_FACE_RATE, scores.size))
    return faces[passed[0]] if len(passed) == 1 else None


def are_one_person(recogniser: Recogniser, first: Sequence[Face], second: Sequence[Face]) -> bool:
    """Return whether most faces of each set agree with the other set, so that one misfiled photo can't join two people.

    A merge can't be undone, so its rate is stricter, and turned faces get no allowance.
    """
    scores = recogniser.pair_scores([recogniser.probe(face) for face in (*first, *second)])[: len(first), len(first) :]
    threshold = recogniser.calibration.threshold(MERGE_RATE)
    return all(np.mean(scores.mean(axis=axis) >= threshold) > 0.5 for axis in (0, 1))


def odd_ones_out(
    recogniser: Recogniser, faces: Sequence[Face], trusted: int = 0, sources: Sequence[int] | None = None
) -> list[int]:
    """Return the indices of the faces that don't belong with the first `trusted`, or else with the largest group.

    Where no group is the largest, nobody can say which is right, and all faces are odd. Faces with the same number
    in `sources`, such as a clip's views, share one vote.
    """
    if len(faces) <= max(trusted, 1):
        return []
    return odd_probes(recogniser, [recogniser.probe(face) for face in faces], trusted, sources)


def odd_probes(
    recogniser: Recogniser, probes: Sequence[Probe], trusted: int = 0, sources: Sequence[int] | None = None
) -> list[int]:
    """Return the same for two or more faces that are already described.

    Faces are grouped by average linkage, so one lucky pair can't link two people. The other groups are then scored
    against the main one's mean, as a gallery would score them. That knows the person better than any one photo does.
    """
    margins = agreement(recogniser, probes, IN_PHOTOS)
    ceiling = margins.max()  # SciPy takes no distance below zero
    distances = ceiling - margins
    distances[:trusted, :trusted] = 0
    groups = average_linkage(distances[np.triu_indices(len(probes), 1)], limit=ceiling)

    sources = sources or range(len(probes))
    views = Counter(sources)
    votes = np.bincount(groups, [1 / views[source] for source in sources])
    main = groups[0] if trusted else votes.argmax()
    against_main = margins[:, groups == main].mean(axis=1) + _gain_of_mean(recogniser, probes, groups == main)
    odd = [group for group in np.unique(groups) if group != main and against_main[groups == group].mean() < 0]
    if not trusted and np.isclose(votes[odd], votes.sum() - votes[odd].sum()).any():
        return list(range(len(probes)))
    return [int(index) for index in np.flatnonzero(np.isin(groups, odd))]


def _gain_of_mean(recogniser: Recogniser, probes: Sequence[Probe], members: Mask) -> Floats:
    """Return how much more each face scores against the members' mean embedding than against each, on average."""
    embeddings = np.array([probe.key[:-TERMS] for probe in probes])
    mean = embeddings[members].mean(axis=0)
    set_cost = recogniser.normalisation.set_cost * math.log(min(members.sum(), FULL_SET))
    gains: Floats = embeddings @ (unit(mean) - mean) - set_cost
    return gains
