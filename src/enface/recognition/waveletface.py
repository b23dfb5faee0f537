"""Discriminant waveletfaces with the corresponding nearest feature space (multi-view paper, §5)."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from enface.arrays import Floats, unit
from enface.faces.cover import cover_of
from enface.faces.crops import head_crop
from enface.faces.face import Shot
from enface.head.frontal import front_of, frontal_views
from enface.head.mblpe import deformed_head
from enface.imaging.lighting import standardised
from enface.recognition.conditions import Condition
from enface.recognition.method import Enrolment, Matcher, Probe, Template, model_name
from enface.models.generic_head import generic_head
from enface.models.shipped import trained

LEVELS = 3
DIMENSIONS = 60
MAX_SPAN = 8  # a span of many more photos would hold every face
HEAD_NUMBERS = 68 * 3
# The shipped scatters count as this many of the gallery's own degrees of freedom.
PRIOR_WITHIN, PRIOR_BETWEEN = 100, 30
SHRINKAGE = 0.2
COVER_COST = np.array([0.15, 0.1, 0.25])  # off the score, for each of the two faces that is hidden


def haar_lowpass(pictures: Floats, levels: int) -> Floats:
    """The lowest band of the Haar transform of (..., H, W) pictures. Each level sums 2 × 2 blocks and halves them."""
    for _ in range(levels):
        rows = pictures[..., ::2, :] + pictures[..., 1::2, :]
        pictures = (rows[..., ::2] + rows[..., 1::2]) / 2
    return pictures


def waveletfaces(shot: Shot, heads: Floats, as_printed: bool = False) -> Floats:
    """(M, 14 · 21): the photo through each head.

    The first two levels only average, so the view is drawn at their size unless the paper is followed to the letter.
    """
    skipped = 0 if as_printed else 2
    views, covered = frontal_views(shot, heads, 2**skipped, as_printed)
    lowest = haar_lowpass(standardised(views, covered.astype(np.float32)), LEVELS - skipped)
    return lowest.reshape(len(heads), -1) * np.float32(2**skipped)


def scatters(classes: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The sums of squares within and between classes of (photos, D) vectors."""
    means = np.array([vectors.mean(axis=0) for vectors in classes], np.float64)
    within, between = (
        np.vstack([vectors - mean for vectors, mean in zip(classes, means, strict=True)]),
        means - means.mean(axis=0),
    )
    return within.T @ within, between.T @ between


def discriminants(within: Floats, between: Floats, count: int) -> Floats:
    """The LDA matrix (D, count). The within-class scatter is singular without the shrinkage."""
    regular = within + SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    return np.asarray(eigh(between, regular, subset_by_index=[len(within) - count, len(within) - 1])[1], np.float32)


def span_of(vectors: Floats) -> Floats:
    """An orthonormal basis, as rows, of the feature space that a person's vectors span."""
    _, sizes, basis = np.linalg.svd(vectors, full_matrices=False)
    return basis[: min(np.count_nonzero(sizes > 1e-4 * sizes[0]), MAX_SPAN)]


def distance_from(span: Floats, vector: Floats) -> float:
    """Eq. 19 and 20."""
    return float(np.linalg.norm(vector - (span @ vector) @ span))


class Waveletface:
    name = "waveletface"
    is_shipped = True

    def __init__(self, as_printed: bool = False) -> None:
        self._as_printed, self._prior = as_printed, trained("waveletface")
        self.model = model_name(self.name + "-as-printed" * as_printed, 3, "waveletface.npz")

    def template(self, person: Enrolment) -> Template:
        mesh = front_of(deformed_head(person.head))
        faces = np.array([waveletfaces(shot, mesh[None], self._as_printed)[0] for shot in person.shots])
        cost = np.mean([COVER_COST @ cover_of(shot) for shot in person.shots])
        numbers = np.concatenate([person.head.ravel(), faces.ravel(), [cost]], dtype=np.float32)
        return Template(numbers, self._key(faces.mean(axis=0))[None])

    def probe(self, shot: Shot) -> Probe:
        crop = head_crop(shot)
        key = self._key(waveletfaces(crop, front_of(generic_head().vertices)[None], self._as_printed)[0])
        return Probe(shot.face, Condition.of(shot), key, crop=crop)

    def matcher(self, templates: Sequence[Floats]) -> Matcher:
        """The scatters start from the training people's, so that one person or one photo each is enough."""
        prior = self._prior
        meshes = np.array([front_of(deformed_head(numbers[:HEAD_NUMBERS].reshape(68, 3))) for numbers in templates])
        classes = [numbers[HEAD_NUMBERS:-1].reshape(-1, len(prior["mean"])) for numbers in templates]
        costs = np.array([numbers[-1] for numbers in templates])
        within, between = scatters(classes)
        within = (within + PRIOR_WITHIN * prior["within"]) / (sum(map(len, classes)) - len(classes) + PRIOR_WITHIN)
        projection = discriminants(within, between + PRIOR_BETWEEN * prior["between"], DIMENSIONS)
        spans = [span_of(faces @ projection) for faces in classes]
        # The gallery's own mean takes over as it grows, which takes a shared studio out of the scores.
        centre = (sum(faces.mean(axis=0) for faces in classes) + 3 * prior["mean"]) / (len(classes) + 3) @ projection

        def scores(probe: Probe) -> Floats:
            """1 − (distance from the candidate's space / distance from the mean face)²."""
            assert probe.crop is not None
            vectors = waveletfaces(probe.crop, meshes, self._as_printed) @ projection
            distances = np.array([distance_from(span, vector) for span, vector in zip(spans, vectors, strict=True)])
            closeness: Floats = 1 - distances**2 / np.mean(((vectors - centre) ** 2).sum(axis=1))
            closeness -= costs + COVER_COST @ cover_of(probe.crop)
            return closeness

        return scores

    def _key(self, face: Floats) -> Floats:
        return unit((face - self._prior["mean"]) @ self._prior["projection"]).astype(np.float32)
