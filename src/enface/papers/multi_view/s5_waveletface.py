"""Discriminant waveletfaces with the corresponding nearest feature space (multi-view paper, §5)."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PIL import Image

from enface.faces.face import Face
from enface.head.reconstruction import Head, head_with_surface
from enface.json_lines import MethodName
from enface.models.generic_head import generic_head
from enface.models.shipped import fingerprint, trained
from enface.papers.lighting import standardised
from enface.papers.multi_view.s3_mblpe import deformed_head, fit_faces
from enface.papers.multi_view.s4_alignment import SIZE, front_of, frontal_views, paper_view
from enface.papers.multi_view.settings import DEFAULT, PRINTED, Settings
from enface.papers.paper import Paper
from enface.recognition.method import Comparer, Template
from enface.support.arrays import Floats, unit

MAX_SPAN = 8  # a span of many more photos would hold every face
HEAD_NUMBERS = 68 * 3
# The shipped scatters count as this many of the gallery's own degrees of freedom.
PRIOR_WITHIN = 100
PRIOR_BETWEEN = 30
SHRINKAGE = 0.2
UNLIKEST_SCORE = -0.4
VERSION = 6  # raise it with any change to the code that alters templates


def lowest_band(pictures: Floats, levels: int, wavelet: str = "haar") -> Floats:
    """Return the wavelet transform's lowest band for (M, H, W) pictures. Each level halves them."""
    import pywt

    if any(padding := [-length % 2**levels for length in pictures.shape[1:]]):
        pictures = np.pad(pictures, [(0, 0), (0, padding[0]), (0, padding[1])], mode="edge")
    for axis in (1, 2) * levels:
        pictures, _ = pywt.dwt(pictures, wavelet, "periodization", axis)
    return pictures


def waveletfaces(face: Face, heads: Floats, settings: Settings = DEFAULT) -> Floats:
    """Return the waveletface of the photo through each of M heads, which at three levels is (M, 21 · 14)."""
    skipped = 2 if settings.wavelet == "haar" and not settings.draws_full_size else 0
    views, covered = frontal_views(face, heads, 2**skipped, settings)
    pictures = standardised(views, covered.astype(np.float32))
    lowest = lowest_band(pictures, settings.wavelet_levels - skipped, settings.wavelet)
    return lowest.reshape(len(heads), -1) * np.float32(2**skipped)


def _training_statistics(levels: int, wavelet: str) -> tuple[Floats, Floats, Floats]:
    """Return the training people's mean and scatters, resampled from the shipped transform to this one."""
    learned = trained("waveletface")
    shipped = DEFAULT.wavelet_levels
    mean = learned["mean"]
    within = learned["within"]
    between = learned["between"]
    if levels == shipped and wavelet == DEFAULT.wavelet:
        return mean, within, between
    basis = np.eye(len(mean), dtype=np.float32).reshape(len(mean), SIZE[1] >> shipped, -1)
    resampling = lowest_band(np.array([cv2.resize(each, SIZE) for each in basis]) / 2**shipped, levels, wavelet)
    resampling = resampling.reshape(len(mean), -1)
    return mean @ resampling, resampling.T @ within @ resampling, resampling.T @ between @ resampling


def scatters(classes: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return the sums of squares within and between classes of (photos, D) vectors."""
    means = np.array([vectors.mean(axis=0) for vectors in classes], np.float64)
    within = np.vstack([vectors - mean for vectors, mean in zip(classes, means, strict=True)])
    between = means - means.mean(axis=0)
    return within.T @ within, between.T @ between


def discriminants(within: Floats, between: Floats, count: int) -> Floats:
    """Return the LDA matrix (D, count). The within-class scatter is singular without the shrinkage."""
    from scipy.linalg import eigh

    regular = within + SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    return np.asarray(eigh(between, regular, subset_by_index=[len(within) - count, len(within) - 1])[1], np.float32)


def span_of(vectors: Floats) -> Floats:
    """Return an orthonormal basis, as rows, of the feature space that a person's vectors span."""
    _, sizes, basis = np.linalg.svd(vectors, full_matrices=False)
    return basis[: min(np.count_nonzero(sizes > 1e-4 * sizes[0]), MAX_SPAN)]


def distance_from(span: Floats, vector: Floats) -> float:
    """Return the distance of a vector from a feature space (Eq. 19 and 20)."""
    return float(np.linalg.norm(vector - (span @ vector) @ span))


def _space_distances(photos: Floats) -> Callable[[Floats], Floats]:
    """Return a measure from the space of all of a person's photos, and from each photo's own line."""
    spans = [span_of(photos), *unit(photos)[:, None]]
    return lambda vector: np.array([distance_from(span, vector) for span in spans])


def _neighbour_distances(photos: Floats) -> Callable[[Floats], Floats]:
    """Return a measure from the nearest of a person's photos, and from each photo."""

    def distances(vector: Floats) -> Floats:
        from_each = np.linalg.norm(photos - vector, axis=1)
        return np.append(from_each.min(), from_each)

    return distances


class Waveletface(Paper):
    """The multi-view paper's method.

    The embedding is the default waveletface through the generic head. It only shortlists and normalises; CNFS compares.
    """

    name = MethodName.waveletface
    family = "waveletface"
    size = DEFAULT.lda_size
    default = DEFAULT
    printed = PRINTED

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(settings)
        self.fingerprint = f"{VERSION}-{self.label}-{fingerprint('generic_head.npz', 'waveletface.npz')}"

    def head(self, faces: Sequence[Face]) -> Head:
        return head_with_surface(faces, deformed_head(fit_faces(faces, self.settings).points))

    def portrait(self, faces: Sequence[Face], yaw: float, pitch: float, size: int) -> Image.Image:
        return paper_view(faces, yaw, pitch, size, self.settings)

    def embed(self, face: Face) -> Floats:
        return _projected(waveletfaces(face, front_of(generic_head().vertices)[None])[0])

    def enroll(self, faces: Sequence[Face]) -> tuple[Floats, Floats]:
        head = fit_faces(faces, self.settings).points if self.settings.classifier == "cnfs" else generic_head().points
        mesh = front_of(deformed_head(head))[None]
        vectors = np.array([waveletfaces(face, mesh, self.settings)[0] for face in faces])
        embeddings = _projected(vectors) if self.settings == DEFAULT else np.array(list(map(self.embed, faces)))
        return embeddings, np.concatenate([head.ravel(), vectors.ravel()])

    def comparer(self, templates: Sequence[Template]) -> Comparer:
        """Fit the discriminants to these people, and return a comparer by the settings' classifier.

        The scatters start from the training people's, so that one person or one photo each is enough.
        """
        mean, usual_within, usual_between = _training_statistics(self.settings.wavelet_levels, self.settings.wavelet)
        details = [template.details for template in templates]
        meshes = np.array([front_of(deformed_head(each[:HEAD_NUMBERS].reshape(68, 3))) for each in details])
        classes = [each[HEAD_NUMBERS:].reshape(-1, len(mean)) for each in details]
        within, between = scatters(classes)
        within = (within + PRIOR_WITHIN * usual_within) / (sum(map(len, classes)) - len(classes) + PRIOR_WITHIN)
        projection = discriminants(
            within, between + PRIOR_BETWEEN * usual_between, min(self.settings.lda_size, len(mean))
        )
        centre = mean @ projection
        projected = [vectors @ projection for vectors in classes]
        keys = [len(template.keys) for template in templates]
        if self.settings.classifier == "nn":
            measures = list(map(_neighbour_distances, projected))
        else:
            measures = list(map(_space_distances, projected))
        if self.settings.classifier != "cnfs":
            meshes = meshes[:1]  # they are all the generic head

        def similarities(face: Face, _: Floats) -> Floats:
            """Return 1 − (distance from the candidate's space / distance from the mean face)².

            That is twice a cosine's slope, so that the normalisation's terms don't outweigh the distances.
            """
            vectors = waveletfaces(face, meshes, self.settings) @ projection
            own_vectors = np.broadcast_to(vectors, (len(templates), len(centre)))
            distances = np.concatenate(
                [measure(vector)[:count] for measure, vector, count in zip(measures, own_vectors, keys, strict=True)]
            )
            scores = 1 - np.square(distances) / np.mean(((vectors - centre) ** 2).sum(axis=1))
            # Very unlike people would score without bound, and pass for a wide spread of strangers.
            return np.asarray(scores / (1 + np.minimum(scores, 0) / UNLIKEST_SCORE))

        return similarities


def _projected(vectors: Floats) -> Floats:
    learned = trained("waveletface")
    return unit((vectors - learned["mean"]) @ learned["projection"]).astype(np.float32)
