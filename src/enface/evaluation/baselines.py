"""What the two papers compare themselves with. Each gives the (probes, people) scores."""

from collections.abc import Sequence

import numpy as np

from enface.arrays import Floats, Pixels
from enface.recognition.waveletface import LEVELS, discriminants, distance_from, haar_lowpass, scatters, span_of


def chien_scores(gallery: Sequence[Sequence[Pixels]], probes: Sequence[Pixels]) -> Floats:
    """Chien and Wu's discriminant waveletfaces with the nearest feature space, on whole unaligned photos."""

    def waveletfaces(photos: Sequence[Pixels]) -> Floats:
        grey = np.array(photos).mean(axis=3)
        padding = [(0, 0), *((0, -length % 2**LEVELS) for length in grey.shape[1:])]
        return haar_lowpass(np.pad(grey, padding, mode="edge"), LEVELS).reshape(len(photos), -1)

    classes = [waveletfaces(photos) for photos in gallery]
    projection = discriminants(*scatters(classes), len(classes) - 1)
    spans = [span_of(faces @ projection) for faces in classes]
    return -np.array([[distance_from(span, vector) for span in spans] for vector in waveletfaces(probes) @ projection])


def plain_eigenface_scores(gallery: Sequence[Pixels], probes: Sequence[Pixels]) -> Floats:
    """Turk and Pentland's eigenfaces of the gallery, and the nearest neighbour, on crops of one size."""
    from scipy.spatial.distance import cdist

    known, shown = (np.array(photos).mean(axis=3).reshape(len(photos), -1) for photos in (gallery, probes))
    eigenfaces = np.linalg.svd(known - known.mean(axis=0), full_matrices=False)[2][:-1]
    scores: Floats = -cdist(shown @ eigenfaces.T, known @ eigenfaces.T)
    return scores
