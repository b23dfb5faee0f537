"""The landmark network, and the only code that knows its inputs and outputs. training/README.md describes it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from enface.faces.framing import PATCH_CENTRE, PATCH_MM, PATCH_SIZE
from enface.geometry.alignment import Similarity
from enface.geometry.pose import Pose
from enface.imaging.warps import Square, cut_patch, transformed
from enface.models.generic_head import generic_head
from enface.models.runtime import OnnxNetwork
from enface.models.shipped import TRAINED, fingerprint
from enface.support.arrays import Floats, Pixels

MARKED = "marked"  # the model of points that a user gave, which no network may replace
# Of `Landmarks.face_score`, which is about 10 for a clear face, and below −5 for most things that fool the detector.
ACCEPTED, SURE = 2.0, 6.5
GUESSED_MM = 20.0


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The generic head's dense points in a photo, the hidden ones too."""

    points: Floats  # (K, 3) pixels; depth has an arbitrary origin
    sigma: Floats  # (K,) pixels: the expected error along x or y
    face_logit: float
    model: str = ""  # which network measured them

    @classmethod
    def guessed_in(cls, square: Square, face_logit: float = 0.0, model: str = "") -> "Landmarks":
        """Return the generic head's points, facing the camera in this frame, for a face that can't be measured."""
        generic, scale = generic_head(), square.side / PATCH_MM
        points = scale * (generic.dense_points - PATCH_CENTRE) @ Pose(roll=square.angle).rotation.T
        return cls(
            points + np.array([square.x, square.y, 0]), np.full(len(points), GUESSED_MM * scale), face_logit, model
        )

    @property
    def ibug(self) -> Floats:
        """The usual 68 points (68, 2)."""
        return self.points[:68, :2]

    @cached_property
    def photo_from_head(self) -> Similarity:
        generic = generic_head()
        return Similarity.fit(generic.dense_points, self.points, 1 / self.sigma)

    @cached_property
    def uncertainty_mm(self) -> float:
        """The usual error of the surer inner points. It grows with blur, darkness, smallness and occlusion."""
        return float(sum(sorted(self.sigma[17:68].tolist())[:30])) / (30 * self.photo_from_head.scale)

    @property
    def feature_sigmas_mm(self) -> Floats:
        """The usual error of the surer half of the eyes' points, and of the mouth's. It is 0.5 for a user's own."""
        if self.model == MARKED:  # a point that wasn't marked isn't therefore hidden
            return np.full(2, 0.5)
        halves = [sorted(each.tolist())[: len(each) // 2] for each in (self.sigma[36:48], self.sigma[48:68])]
        return np.array([fmean(each) / self.photo_from_head.scale for each in halves])

    @property
    def face_score(self) -> float:
        """How sure the network is of an upright face. Where there is none, it is also very unsure of its points."""
        return self.face_logit - self.uncertainty_mm

    @property
    def is_measured(self) -> bool:
        """Whether the points are sure enough to go by."""
        return self.face_score >= ACCEPTED

    @property
    def confidence(self) -> float:
        """The face score on a logistic scale from 0 to 1, which is 0.5 at ACCEPTED and 0.9 at SURE."""
        return (1 + math.tanh(math.atanh(0.8) * (self.face_score - ACCEPTED) / (SURE - ACCEPTED))) / 2

    def moved_to(self, points: Floats, zoom: float = 1.0) -> "Landmarks":
        """Return the landmarks at these points, in a picture that is `zoom` times as large."""
        return replace(self, points=points, sigma=zoom * self.sigma)

    def averaged(self, other: "Landmarks") -> "Landmarks":
        points, sigma = (self.points + other.points) / 2, (self.sigma + other.sigma) / 2
        return Landmarks(points, sigma, (self.face_logit + other.face_logit) / 2, self.model)


class LandmarkReader:
    def __init__(self, path: Path, device: str = "cpu", model: str = "") -> None:
        self._network = OnnxNetwork(path.read_bytes(), device)
        self.model = model

    @classmethod
    def shipped(cls, device: str = "cpu", exact: bool = False) -> "LandmarkReader":
        """Return enface's own. On a CPU it runs in 8 bits, in half the time, unless it must be `exact`.

        That moves a point by a tenth of its own error, so both forms go by one name.
        """
        file = "landmarks.onnx" if exact or device != "cpu" else "landmarks-8-bit.onnx"
        return cls(TRAINED / file, device, f"landmarks-{fingerprint('landmarks.onnx')}")

    def __call__(self, pixels: Pixels, square: Square, mirrored: bool = False) -> Landmarks:
        """Read one patch. Its mirror image is a second opinion, with errors of its own."""
        photo_from_patch = square.photo_from_patch(PATCH_SIZE, mirrored)
        points, sigma, logit = self._network(cut_patch(pixels, photo_from_patch, (PATCH_SIZE, PATCH_SIZE))[None])
        order = generic_head().dense_mirror if mirrored else slice(None)
        step, points = square.side / PATCH_SIZE, points[0, order].astype(np.float64)
        points[:, :2], points[:, 2] = transformed(photo_from_patch, points[:, :2]), step * points[:, 2]
        return Landmarks(points, step * sigma[0, order].astype(np.float64), logit.item(), self.model)
