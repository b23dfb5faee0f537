"""Measurements of the face's outline: where the fitted head's silhouette meets an edge in the photo."""

import numpy as np

from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints, facing, vertex_normals
from enface.geometry.raster import covers
from enface.head.anatomy import on_bare_face
from enface.head.fitting.dense_fit import Measurements
from enface.imaging.warps import sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, unit

SEARCH_MM = 5.0
STEP_MM = 0.25
BEYOND_MM = 0.8
EDGE_SIGMA_MM = 1.0
MIN_CONTRAST = 14.0  # grey levels across a millimetre


def outline_measurements(pixels: Pixels, view: View, vertices: Floats, search_mm: float = SEARCH_MM) -> Measurements:
    """Return, for each silhouette vertex of the face, the one clear edge along its normal, if there is one."""
    generic = generic_head()
    normals = vertex_normals(vertices, generic.triangles)
    projected = view.project(vertices)
    grazing = np.abs(facing(vertices, normals, view)) < 0.25
    bare = on_bare_face() & (generic.vertices[:, 2] < 60)
    chosen = np.flatnonzero(grazing & bare)
    outward = unit(normals[chosen] @ view.rotation[:2].T)

    # Keep the vertices just past which the mesh ends.
    beyond = projected[chosen, :2] + BEYOND_MM * view.pixels_per_mm * outward
    on_outline = ~covers(projected, generic.triangles, beyond)
    chosen = chosen[on_outline]
    outward = outward[on_outline]
    if not len(chosen):
        return Measurements(SurfacePoints.at_vertices(chosen), outward, np.zeros(0), np.zeros(0))

    offsets_mm = np.arange(-search_mm - 0.5, search_mm + 0.6, STEP_MM)
    lines = projected[chosen, None, :2] + outward[:, None] * offsets_mm[:, None] * view.pixels_per_mm
    sideways = outward[:, None, ::-1] * [1, -1] * view.pixels_per_mm
    colours = np.mean([sample(pixels, lines + step * sideways) for step in (-1, 0, 1)], axis=0)
    contrast = np.sqrt(((colours[:, 4:] - colours[:, :-4]) ** 2).mean(axis=2))
    offsets_mm = offsets_mm[2:-2]
    best = (contrast * np.exp(-((offsets_mm / search_mm) ** 2))).argmax(axis=1)
    strength = contrast[np.arange(len(best)), best]
    second_edge = np.where(np.abs(offsets_mm - offsets_mm[best, None]) > 2, contrast, 0).max(axis=1)
    inside = ((lines > 0) & (lines < pixels.shape[1::-1])).all(axis=(1, 2))
    clear = inside & (strength > MIN_CONTRAST) & (strength > 1.4 * second_edge)

    position = (projected[chosen, :2] * outward).sum(axis=1) + offsets_mm[best] * view.pixels_per_mm
    sigma = np.full(clear.sum(), max(EDGE_SIGMA_MM * view.pixels_per_mm, 1.0))
    return Measurements(SurfacePoints.at_vertices(chosen[clear]), outward[clear], position[clear], sigma)
