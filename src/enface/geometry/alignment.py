"""Least-squares alignment of matched points, in two dimensions or three."""

from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats
from enface.jit import compiled


@compiled
def nearest_rotation(covariance: Floats) -> Floats:
    """Return the rotation R that maximises trace(Rᵀ · covariance). Never a reflection."""
    left, _, right = np.linalg.svd(covariance)
    if np.linalg.det(left @ right) < 0:
        left[:, -1] *= -1
    rotation: Floats = left @ right
    return rotation


@compiled
def _fitted(source: Floats, target: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
    count, dimensions = source.shape
    source_mean, target_mean = np.zeros(dimensions), np.zeros(dimensions)
    total, spread, covariance = weights.sum(), 0.0, np.zeros((dimensions, dimensions))
    for j in range(count):
        for k in range(dimensions):
            source_mean[k] += weights[j] * source[j, k] / total
            target_mean[k] += weights[j] * target[j, k] / total
    for j in range(count):
        for k in range(dimensions):
            spread += weights[j] * (source[j, k] - source_mean[k]) ** 2
            for m in range(dimensions):
                covariance[m, k] += weights[j] * (target[j, m] - target_mean[m]) * (source[j, k] - source_mean[k])
    rotation = nearest_rotation(covariance)
    scale = (rotation * covariance).sum() / spread
    return scale, rotation, target_mean - scale * (rotation * source_mean).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Similarity:
    """The map from p to scale · rotation @ p + translation."""

    scale: float
    rotation: Floats
    translation: Floats

    @classmethod
    def fit(cls, source: Floats, target: Floats, weights: Floats | None = None) -> "Similarity":
        """Minimise Σ weight · |similarity(source) − target|² over points (N, D) (Umeyama, 1991)."""
        shares = np.ones(len(source)) if weights is None else weights
        return cls(*_fitted(*(np.ascontiguousarray(each, np.float64) for each in (source, target, shares))))

    def __call__(self, points: Floats) -> Floats:
        return self.scale * points @ self.rotation.T + self.translation

    @property
    def matrix(self) -> Floats:
        """(D, D + 1), as an affine map."""
        return np.column_stack([self.scale * self.rotation, self.translation])

    @property
    def inverse(self) -> "Similarity":
        return Similarity(1 / self.scale, self.rotation.T, -self.translation @ self.rotation / self.scale)
