"""Smooth bumps on the face, for the shape that the 100 modes lack. They are the same on both sides."""

from functools import cache

import numpy as np

from enface.geometry.mesh import vertex_normals
from enface.head.anatomy import on_bare_face
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, ramp, unit

DETAIL_MODES = 60
SPREAD_MM = 0.7  # of the surface, under standard normal weights
WIDTH = 0.8  # of a bump, beside the distance to its neighbours
NORMAL_REACH_MM = 6.0


@cache
def detail_modes() -> Floats:
    """Return the offsets (DETAIL_MODES, V, 3): Gaussian bumps along the surface's normal."""
    from scipy.spatial.distance import cdist

    generic = generic_head()
    centres = _centres()
    squares = cdist(centres, generic.vertices, "sqeuclidean")
    widths = WIDTH * np.sort(cdist(centres, centres), axis=1)[:, 1:4].mean(axis=1, keepdims=True)
    normals = unit(np.exp(-squares / (2 * NORMAL_REACH_MM**2)) @ vertex_normals(generic.vertices, generic.triangles))
    bumps = np.exp(-squares / (2 * widths**2))[:, :, None] * normals[:, None]
    bumps += bumps[:, generic.mirror] * [-1, 1, 1]
    spread = np.sqrt((bumps**2).sum(axis=(0, 2)))
    spread = np.maximum(spread, 0.7 * np.median(spread[on_bare_face()]))  # so that they fade past the face
    return np.asarray(SPREAD_MM * bumps / spread[:, None], np.float32)


def _centres() -> Floats:
    """Return points spread over half the face by farthest-point sampling, twice as closely along the profile."""
    generic = generic_head()
    half = generic.vertices[on_bare_face() & (generic.vertices[:, 0] >= 0)]
    closeness = 1 + ramp(half[:, 0], 30, 5) * ramp(half[:, 2], 30, 10)
    centres = [generic.points[30]]
    distances = np.full(len(half), np.inf)
    while len(centres) < DETAIL_MODES:
        distances = np.minimum(distances, np.linalg.norm(half - centres[-1], axis=1))
        centres.append(half[np.argmax(distances * closeness)])
    return np.array(centres)
