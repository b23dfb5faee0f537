"""Closing the lips. The fit leaves a slit between them, through which the teeth would show."""

from functools import cache

import numpy as np

from enface.head.anatomy import openings
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, ramp

PARTED_MM = (2.5, 4.5)  # a gap under the first is an error of the fit, and one over the second is real
OVERLAP_MM = 0.4
REACH_MM = 9.0


def closing_offsets(neutral: Floats, worn: Floats) -> Floats:
    """Return what to add (V, 3) to a head so that its lips meet: at rest, and as it is `worn` if they nearly do."""
    at_rest = _gaps(neutral)
    as_worn = _gaps(worn)
    is_parted = ramp(as_worn.max(), *PARTED_MM)
    gaps = is_parted * at_rest + (1 - is_parted) * np.maximum(as_worn, at_rest)
    return np.outer(-_lip_sides() * np.maximum(gaps + OVERLAP_MM, 0) / 2, [0, 1, 0])


def _gaps(vertices: Floats) -> Floats:
    """Return the mm between the lips, straight above or below each vertex."""
    rim = openings()[2].rim
    across = generic_head().vertices[:, 0]
    rim = rim[np.argsort(across[rim])]
    lips = rim[_lip_sides()[rim] >= 0], rim[_lip_sides()[rim] <= 0]
    lower, upper = (np.interp(across, across[lip], vertices[lip, 1]) for lip in lips)
    gaps: Floats = (lower - upper) * (np.abs(across) < across[rim[-1]])
    return gaps


@cache
def _lip_sides() -> Floats:
    """Return 1 at the lower lip's edge and −1 at the upper one's, fading away from them."""
    from scipy.spatial import KDTree

    generic = generic_head()
    rim = openings()[2].rim
    drop = generic.expression_modes[generic.expression_names.index("jawOpen"), :, 1]
    at_corners = drop[rim[generic.vertices[rim, 0].argmax()]]
    distances = KDTree(generic.vertices[rim]).query(generic.vertices)[0]
    sides: Floats = np.clip(drop - at_corners, -1, 1) * ramp(distances, REACH_MM, 0)
    return sides
