"""A fitted head laid exactly onto one photo, so that the photo can be used as its texture."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from enface.geometry.camera import View
from enface.head.fitting.silhouette import Silhouette, silhouette_of
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels

REACH_MM = 25.0
MODEL_ERROR_MM = 2.0


@dataclass(frozen=True, eq=False)
class Overlay:
    pixels: Pixels
    view: View
    vertices: Floats  # (V, 3) in the head's frame, with this photo's expression
    silhouette: Silhouette
    preference: float = 1.0  # its weight in the texture, beside the other photos
    doubt_mm: float = 0.0  # of the eyes' points, plus the mouth's

    @classmethod
    def onto(cls, pixels: Pixels, view: View, vertices: Floats, points: Floats, sigma: Floats) -> "Overlay":
        """Move the mesh across the line of sight until its dense points meet `points`, as far as they are sure."""
        dense = generic_head().dense
        kernel = _kernel()
        projected = view.project(vertices)
        noise = (sigma / (MODEL_ERROR_MM * view.pixels_per_mm)) ** 2
        pulls = np.linalg.solve(kernel[dense] + np.diag(noise), points - projected[dense, :2])
        projected[:, :2] += kernel @ pulls.astype(np.float32)
        return cls.of(pixels, view, view.to_head(view.camera.unproject(projected)))

    @classmethod
    def of(cls, pixels: Pixels, view: View, vertices: Floats) -> "Overlay":
        return cls(pixels, view, vertices, silhouette_of(pixels, view, vertices))

    def with_hair(self, offsets: Floats) -> "Overlay":
        return replace(self, vertices=self.vertices + offsets)


@cache
def _kernel() -> Floats:
    from scipy.spatial.distance import cdist

    generic = generic_head()
    kernel: Floats = np.exp(-cdist(generic.vertices, generic.dense_points) / REACH_MM).astype(np.float32)
    return kernel
