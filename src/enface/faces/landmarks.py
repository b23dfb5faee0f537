"""The landmark network, and the only code that knows its inputs and outputs. docs/model-card.md describes it."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from enface.arrays import Floats, Indices, Pixels, compiled
from enface.faces.framing import PATCH_SIZE
from enface.geometry.alignment import Similarity
from enface.imaging.warps import Square, cut_patch
from enface.models.generic_head import generic_head
from enface.models.runtime import OnnxNetwork
from enface.models.shipped import TRAINED


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The generic head's dense points in a photo, the hidden ones too."""

    points: Floats  # (K, 3) pixels; depth has an arbitrary origin
    sigma: Floats  # (K,) pixels: the expected error along x or y
    face_logit: float

    @cached_property
    def photo_from_head(self) -> Similarity:
        generic = generic_head()
        return Similarity.fit(generic.dense_points, self.points, 1 / self.sigma)

    @cached_property
    def uncertainty_mm(self) -> float:
        """The usual error of the surer inner points. It grows with blur, darkness, smallness and occlusion."""
        return float(sum(sorted(self.sigma[17:68].tolist())[:30])) / (30 * self.photo_from_head.scale)

    @property
    def evidence(self) -> float:
        """That this is an upright face. Where there is none, the network is also very unsure of its points."""
        return self.face_logit - self.uncertainty_mm

    def averaged(self, other: "Landmarks") -> "Landmarks":
        return Landmarks(
            (self.points + other.points) / 2, (self.sigma + other.sigma) / 2, (self.face_logit + other.face_logit) / 2
        )


class LandmarkReader:
    def __init__(self, path: Path) -> None:
        self._network = OnnxNetwork(path)

    def __call__(self, pixels: Pixels, square: Square, mirrored: bool = False) -> Landmarks:
        """Read one patch. Its mirror image is a second opinion, with errors of its own."""
        photo_from_patch = square.photo_from_patch(PATCH_SIZE, mirrored)
        points, sigma, logit = self._network(cut_patch(pixels, photo_from_patch, (PATCH_SIZE, PATCH_SIZE))[None])
        order = generic_head().dense_mirror if mirrored else np.arange(sigma.shape[1])
        return Landmarks(*_in_photo(points[0], sigma[0], order, photo_from_patch), logit.item())


@compiled
def _in_photo(points: Floats, sigma: Floats, order: Indices, affine: Floats) -> tuple[Floats, Floats]:
    step = np.hypot(affine[0, 0], affine[1, 0])
    placed, scaled = np.empty((len(order), 3)), np.empty(len(order))
    for j in range(len(order)):
        x, y, z = points[order[j]]
        for k in range(2):
            placed[j, k] = affine[k, 0] * x + affine[k, 1] * y + affine[k, 2]
        placed[j, 2], scaled[j] = step * z, step * sigma[order[j]]
    return placed, scaled


@cache
def landmark_reader() -> LandmarkReader:
    return LandmarkReader(TRAINED / "landmarks.onnx")
