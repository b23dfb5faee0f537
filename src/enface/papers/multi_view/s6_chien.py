"""The paper's baseline: Chien and Wu's discriminant waveletfaces, on whole photos with no alignment."""

from collections.abc import Sequence

import numpy as np

from enface.papers.multi_view.s5_waveletface import discriminants, distance_from, lowest_band, scatters, span_of
from enface.papers.multi_view.settings import PRINTED
from enface.support.arrays import Floats, Pixels


def chien_scores(gallery: Sequence[Sequence[Pixels]], probes: Sequence[Pixels]) -> Floats:
    """Return the scores (probes, people)."""

    def waveletfaces(photos: Sequence[Pixels]) -> Floats:
        return lowest_band(np.array(photos).mean(axis=3), PRINTED.wavelet_levels).reshape(len(photos), -1)

    classes = [waveletfaces(photos) for photos in gallery]
    projection = discriminants(*scatters(classes), len(classes) - 1)
    spans = [span_of(faces @ projection) for faces in classes]
    return -np.array([[distance_from(span, vector) for span in spans] for vector in waveletfaces(probes) @ projection])
