"""Whether photos that are said to be of one person plainly aren't."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from enface.faces.face import Face
from enface.recognition.recogniser import Probe, Recogniser
from enface.support.arrays import Floats

# Two photos agree if they score what this share of strangers reach by the calibration, which is cautious. One person's
# photos are less alike when one is turned, so there the share is larger. Both were chosen on validation people.
FRONTAL_RATE, TURNED_RATE = 0.012, 0.08
FRONTAL_TURN, FULL_TURN = 15.0, 40.0  # degrees
MERGE_RATE = 0.004
KNOWN_FACE_RATE = 0.002  # the chance that anybody in a photo of strangers is picked as the held person


def agreement_threshold(recogniser: Recogniser, face: Face) -> float:
    """Return the score below which this face is taken to be someone else than a frontal one."""
    thresholds = [recogniser.calibration.threshold(rate) for rate in (FRONTAL_RATE, TURNED_RATE)]
    return float(np.interp(face.pose.turn, (FRONTAL_TURN, FULL_TURN), thresholds))


def agreement(recogniser: Recogniser, probes: Sequence[Probe]) -> Floats:
    """Return by how much each pair of faces passes its threshold."""
    thresholds = np.array([agreement_threshold(recogniser, probe.face) for probe in probes])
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

    Groups join while their faces agree on average, so one lucky pair can't link two people. Where no group is the
    largest, nobody can say which is right, and all faces are odd. Faces with the same number in `sources`, such as
    a clip's views, share one vote.
    """
    if len(faces) < 2:
        return []
    margins = agreement(recogniser, [recogniser.probe(face) for face in faces])
    members = np.eye(len(faces))[max(trusted - 1, 0) :]  # a row for each group
    members[0, :trusted] = 1
    while len(members) > 1:
        shares = members / members.sum(axis=1, keepdims=True)
        means = np.where(np.tri(len(members), dtype=bool), -np.inf, shares @ margins @ shares.T)
        first, second = np.unravel_index(means.argmax(), means.shape)
        if means[first, second] < 0:
            break
        members[first] += members[second]
        members = np.delete(members, second, axis=0)
    views = Counter(sources := sources or range(len(faces)))
    sizes = members @ np.array([1 / views[source] for source in sources])
    if not trusted and np.count_nonzero(np.isclose(sizes, sizes.max())) > 1:
        return list(range(len(faces)))
    return [int(index) for index in np.flatnonzero(members[0 if trusted else sizes.argmax()] == 0)]
