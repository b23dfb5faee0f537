"""Least-squares alignment of matched points, in two dimensions or three."""

from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, compiled


@compiled
def nearest_rotation(covariance: Floats) -> Floats:
    """The rotation R that maximises trace(Rᵀ · covariance). Never a reflection."""
    left, _, right = np.linalg.svd(covariance)
    if np.linalg.det(left @ right) < 0:
        left[:, -1] *= -1
    rotation: Floats = left @ right
    return rotation


@dataclass(frozen=True, eq=False)
class Similarity:
    """p -> scale · rotation @ p + translation."""

    scale: float
    rotation: Floats
    translation: Floats

    @classmethod
    def fit(cls, source: Floats, target: Floats, weights: Floats | None = None) -> "Similarity":
        """Minimise Σ weight · |similarity(source) − target|² over points (N, D) (Umeyama, 1991)."""
        share = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
        source_mean, target_mean = share @ source, share @ target
        centred = source - source_mean
        covariance = (target - target_mean).T @ (share[:, None] * centred)
        rotation = nearest_rotation(covariance.astype(np.float64))
        scale = float((rotation * covariance).sum() / (share @ (centred**2).sum(axis=1)))
        return cls(scale, rotation, target_mean - scale * rotation @ source_mean)

    def __call__(self, points: Floats) -> Floats:
        return self.scale * points @ self.rotation.T + self.translation

    @property
    def matrix(self) -> Floats:
        """(D, D + 1), as an affine map."""
        return np.column_stack([self.scale * self.rotation, self.translation])

    @property
    def inverse(self) -> "Similarity":
        return Similarity(1 / self.scale, self.rotation.T, -self.translation @ self.rotation / self.scale)
