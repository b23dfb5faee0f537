"""Growing the scalp out to the hair's outline.

The hair is one smooth thickness over the scalp, found by Gaussian process regression from the photos' outlines.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from enface.geometry.mesh import facing
from enface.geometry.raster import covers
from enface.head.anatomy import EAR_CENTRE, SKULL_CENTRE, above_hairline_mm
from enface.head.fitting.overlay import Overlay
from enface.imaging.warps import sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Indices, Mask, Pixels, ramp, unit

THINNEST_MM, THICKEST_MM = -8.0, 32.0  # a skull may be smaller than the fitted one
TAPER_MM = 30.0  # from the hairline to where the hair has its full thickness
OUTLINE_SIGMA_MM = 7.0
EDGE_MM = 8
MIN_CONTRAST = 0.15  # in the logarithm of a colour
INSET_MM = 1.5  # keeps the mesh clear of the backdrop
# The prior: how much the thickness varies, all over the scalp and from place to place, and how alike the sides are.
OVERALL_SIGMA_MM = 6.0
LOCAL_SIGMA_MM = 7.0
REACH_MM = 50.0
SYMMETRY = 0.7
SEARCH_MM = np.arange(THINNEST_MM - 10, 2 * THICKEST_MM, 1.0)


def hair_offsets(overlays: Sequence[Overlay]) -> Floats:
    """Return what to add (V, 3) to a bald head. It is 0 if no photo shows the outline."""
    measured = [_thickness_at_outline(overlay) for overlay in overlays]
    vertices, thickness = (np.concatenate(each) for each in zip(*measured, strict=True))
    # Views that share a vertex give it their mean, which bounds the system's size.
    vertices, shared, counts = np.unique(vertices, return_inverse=True, return_counts=True)
    thickness = np.bincount(shared, thickness) / counts

    taper, directions = _growth()
    scalp = np.flatnonzero(taper)
    covariance = _covariance(scalp, vertices) * taper[vertices]
    among_measured = covariance[np.searchsorted(scalp, vertices)] * taper[vertices, None]
    weights = np.linalg.solve(among_measured + np.diag(OUTLINE_SIGMA_MM**2 / counts), thickness)
    full = np.zeros(len(taper))
    full[scalp] = np.clip(covariance @ weights, THINNEST_MM, THICKEST_MM)
    offsets: Floats = (full * taper)[:, None] * directions
    return offsets


def _thickness_at_outline(overlay: Overlay) -> tuple[Indices, Floats]:
    """Return the scalp's vertices that are on the bald head's outline, and how many mm beyond each the person ends."""
    view = overlay.view
    taper, directions = _growth()
    projected = view.project(overlay.vertices)
    chosen = np.flatnonzero((taper > 0.4) & (np.abs(facing(overlay.vertices, directions, view)) < 0.3))
    outward = unit(directions[chosen] @ view.rotation[:2].T) * view.pixels_per_mm
    on_outline = ~covers(projected, generic_head().triangles, projected[chosen, :2] + 1.5 * outward)
    chosen = chosen[on_outline]
    outward = outward[on_outline]
    if not len(chosen):
        return chosen, np.zeros(0)

    lines = projected[chosen, None, :2] + outward[:, None] * SEARCH_MM[:, None]
    in_photo = ((lines >= 0) & (lines <= np.array(overlay.pixels.shape[1::-1]) - 1)).all(axis=2)
    goes_on = in_photo & (overlay.silhouette.at(lines) > 0.5)
    end = goes_on.argmin(axis=1)
    is_seen = (end > 0) & in_photo[np.arange(len(end)), end]  # the frame's edge is no outline
    is_seen &= _ends_at_an_edge(overlay.pixels, lines, end)
    return chosen[is_seen], np.clip(SEARCH_MM[end[is_seen]] - INSET_MM, THINNEST_MM, THICKEST_MM)


def _ends_at_an_edge(pixels: Pixels, lines: Floats, end: Indices) -> Mask:
    """Return whether the colour changes where each line leaves the person. Before a like backdrop, that is a guess."""
    rows = np.arange(len(end))[:, None]
    across = np.clip(end[:, None] + np.arange(-EDGE_MM, EDGE_MM), 0, len(SEARCH_MM) - 1)
    inside, outside = np.split(np.log(sample(pixels, lines[rows, across]) + np.float32(40)), 2, axis=1)
    is_edge: Mask = np.abs(inside.mean(axis=1) - outside.mean(axis=1)).max(axis=1) > MIN_CONTRAST
    return is_edge


@cache
def _growth() -> tuple[Floats, Floats]:
    """Return each vertex's share of the full thickness, and the direction in which it moves."""
    vertices = generic_head().vertices
    from_ears = np.linalg.norm(vertices[:, 1:] - EAR_CENTRE, axis=1)
    taper = ramp(above_hairline_mm(), -8, TAPER_MM) * ramp(from_ears, 24, 50)
    return taper, unit((vertices - SKULL_CENTRE) * [1.25, 1, 0.9])


def _covariance(first: Indices, second: Indices) -> Floats:
    from scipy.spatial.distance import cdist

    places = generic_head().vertices / REACH_MM
    near, mirrored = (
        np.exp(-cdist(places[first], places[second] * [side, 1, 1], "sqeuclidean") / 2) for side in (1, -1)
    )
    covariance: Floats = OVERALL_SIGMA_MM**2 + LOCAL_SIGMA_MM**2 * (near + SYMMETRY * mirrored)
    return covariance
