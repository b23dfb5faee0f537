"""What `fusion` learned from the training people: how to turn descriptors into keys whose dot product is the score."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from enface.arrays import Floats, unit
from enface.recognition.conditions import BAND_YAWS, band_of
from enface.models.shipped import trained

# How much a photo in each band of pose (columns) counts, for a probe in each band (rows).
PHOTO_WEIGHTS = np.array([[1.5, 1.0, 0.4, 0.15], [0.9, 1.2, 0.6, 0.25], [0.55, 0.7, 1.2, 0.8], [0.45, 0.55, 1.0, 1.5]])
COHORT_NEIGHBOURS = 8
COVER_BIAS = np.array([0.23, 0.26, 0.5])  # how much more strangers score where both faces are hidden alike


@dataclass(frozen=True, eq=False)
class Look:
    """What is measured of one photo."""

    descriptor: Floats
    yaw: float
    cover: Floats  # from `cover_of`
    outline: Floats | None = None  # of brow, nose and chin; measured for profiles alone


@dataclass(frozen=True, eq=False)
class PersonLooks:
    photos: list[Look]
    rendered: Floats  # (bands, 128): the descriptors of the person's head at each band's yaw
    outline: Floats  # of that head


@dataclass(frozen=True, eq=False)
class Metric:
    centre: Floats  # (128,)
    pose_offsets: Floats  # (bands, 128): what turning does to anybody's descriptor
    rendered_offsets: Floats  # (bands, 128): the same for turning and rendering
    rendered_weight: Floats  # (bands,)
    whitening: Floats  # (bands, 128, 128): shrinks the directions in which one person's photos differ
    cohort: Floats  # (C, 128): centres of clusters of everyday faces
    cohort_weight: Floats
    usual_crowding: Floats  # (bands,)
    outline_means: Floats  # (bands + 1, P): of heads whose most turned photo is in each band; then of probes
    outline_axes: Floats  # (P, Q)
    outline_weight: Floats  # (bands,)
    photo_bias: Floats  # (bands, bands): how much more strangers score against a photo in that band

    @cached_property
    def _cohorts(self) -> Floats:
        return unit(self.cohort @ self.whitening).astype(np.float32)

    def corrected(self, look: Look) -> Floats:
        """The descriptor about the population's centre, as it would be from the front."""
        yaw = min(abs(look.yaw), BAND_YAWS[-1])
        above = max(bisect_left(BAND_YAWS, yaw), 1)
        share = (yaw - BAND_YAWS[above - 1]) / (BAND_YAWS[above] - BAND_YAWS[above - 1])
        offset = (1 - share) * self.pose_offsets[above - 1] + share * self.pose_offsets[above]
        corrected: Floats = look.descriptor - self.centre - offset
        return corrected

    def expected(self, person: PersonLooks) -> Floats:
        """(bands, 128): the corrected descriptor that a new photo of this person should have in each band."""
        weights = PHOTO_WEIGHTS[:, [band_of(look.yaw) for look in person.photos]]
        rendered_weight = self.rendered_weight[:, None] * np.sqrt(len(person.photos))
        total = weights @ np.array([self.corrected(look) for look in person.photos])
        total += rendered_weight * (person.rendered - self.centre - self.rendered_offsets)
        mean: Floats = total / (weights.sum(axis=1, keepdims=True) + rendered_weight)
        return mean

    def person_keys(self, person: PersonLooks) -> Floats:
        bands = [band_of(look.yaw) for look in person.photos]
        outline = unit((person.outline - self.outline_means[max(bands)]) @ self.outline_axes)
        keys = []
        for band, expected in enumerate(self.expected(person)):
            direction = unit(expected @ self.whitening[band])
            bias = np.average(self.photo_bias[band, bands], weights=PHOTO_WEIGHTS[band, bands])
            handicap = self.crowding(direction, band) + bias
            cover = np.average([look.cover for look in person.photos], axis=0, weights=PHOTO_WEIGHTS[band, bands])
            cues = [direction, self.outline_weight[band] * outline, -COVER_BIAS * cover]
            keys.append(np.concatenate([*cues, [-handicap, 1]]))
        return np.array(keys, np.float32)

    def probe_key(self, look: Look) -> Floats:
        band = band_of(look.yaw)
        direction = unit(self.corrected(look) @ self.whitening[band])
        outline: Floats = np.zeros(self.outline_axes.shape[1])
        if look.outline is not None:
            outline = unit((look.outline - self.outline_means[-1]) @ self.outline_axes)
        return np.concatenate([direction, outline, look.cover, [1, -self.crowding(direction, band)]], dtype=np.float32)

    def crowding(self, direction: Floats, band: int) -> float:
        """What to take off a score, for a face with more look-alikes than usual. It needs no group labels."""
        likeness = self._cohorts[band] @ direction.astype(np.float32)
        nearest = np.partition(likeness, -COHORT_NEIGHBOURS)[-COHORT_NEIGHBOURS:]
        return float(self.cohort_weight * (nearest.sum() / COHORT_NEIGHBOURS - self.usual_crowding[band]))


@cache
def shipped_metric() -> Metric:
    return Metric(**trained("fusion"))
