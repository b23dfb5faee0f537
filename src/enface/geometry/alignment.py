"""Least-squares alignment of matched points, in two dimensions or three."""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Similarity:
    """The map from p to scale · rotation @ p + translation."""

    scale: float
    rotation: Floats
    translation: Floats

    @classmethod
    def fit(cls, source: Floats, target: Floats, weights: Floats | None = None) -> "Similarity":
        """Minimise Σ weight · |similarity(source) − target|² over points (N, D) (Umeyama, 1991)."""
        shares = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum(dtype=np.float64)
        source_mean, target_mean = shares @ source, shares @ target
        centred = source - source_mean
        weighted = shares[:, None] * centred
        covariance = (target - target_mean).T @ weighted
        _, left, right = cv2.SVDecomp(covariance)  # NumPy's takes ten times as long on a matrix so small
        if cv2.determinant(left @ right) < 0:  # never a reflection
            left[:, -1] *= -1
        rotation = np.asarray(left @ right, np.float64)
        scale = float(np.vdot(rotation, covariance) / np.vdot(weighted, centred))
        return cls(scale, rotation, target_mean - scale * (rotation @ source_mean))

    def __call__(self, points: Floats) -> Floats:
        return self.scale * points @ self.rotation.T + self.translation

    @property
    def matrix(self) -> Floats:
        """(D, D + 1), as an affine map."""
        return np.column_stack([self.scale * self.rotation, self.translation])

    @property
    def inverse(self) -> "Similarity":
        return Similarity(1 / self.scale, self.rotation.T, -self.translation @ self.rotation / self.scale)
