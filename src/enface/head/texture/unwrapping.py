"""One photo in the texture's layout, with how well it shows each part of the head."""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.geometry.mesh import facing, vertex_normals
from enface.geometry.raster import rasterise
from enface.head.fitting.overlay import Overlay
from enface.head.fitting.silhouette import signed_distance
from enface.head.texture.layout import GRID, TEXTURE_SPAN_MM, regions, texels
from enface.imaging.warps import blurred, cut_patch, sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp, unit

COLLAR_MM, COLLAR_SLOPE = 125.0, 0.35  # a plane across the neck, below which photos mostly show clothes
MASK_MM = 2.0  # the size of a pixel in the mask of what is hidden
MASK_MARGIN = 8  # pixels around the head
FRAME_MM = 6.0  # over which a photo fades out toward its edge
RIM_MM = 5.0  # how far from the fitted outline the true one may be


@dataclass(frozen=True, eq=False)
class Unwrapped:
    """All but `pixels` are (GRID, GRID)."""

    pixels: Pixels  # at the texture's size
    normals: Floats  # in the camera's frame
    visible: Floats  # from 0 to 1
    sharpness: Floats  # from 1 where the surface faces the camera, to 0 where it is edge-on


def unwrap(overlay: Overlay, size: int) -> Unwrapped:
    generic = generic_head()
    view = overlay.view
    projected = view.project(overlay.vertices)
    normals = vertex_normals(overlay.vertices, generic.triangles)
    cosine = facing(overlay.vertices, normals, view)
    usable = ramp(cosine, -0.1, 0.1) * ramp(generic.vertices @ [0, 1, COLLAR_SLOPE], COLLAR_MM, COLLAR_MM - 15)
    usable *= _clear_of_lashes(projected, view.pixels_per_mm)

    def on_grid(values: Floats) -> Floats:
        return texels(GRID).interpolate(values.reshape(len(values), -1), generic.triangles).squeeze()

    visible = on_grid(usable) * _in_plain_view(overlay, on_grid(projected))
    pixels = _sampled(overlay, projected, size)
    return Unwrapped(pixels, on_grid(normals @ view.rotation.T), visible, on_grid(np.maximum(cosine, 0)))


def _clear_of_lashes(projected: Floats, pixels_per_mm: float) -> Floats:
    """Return 0 for vertices that lie well behind an eye or a brow's inner end, and else 1.

    Lashes and brows stand out from the mesh, so from the side they hide the root of the nose.
    """
    from scipy.spatial.distance import cdist

    generic = generic_head()
    standing = projected[generic.landmarks[[21, 22, *range(36, 48)]]]
    near = np.flatnonzero(np.abs(generic.vertices[:, 1] + 45) + np.maximum(generic.vertices[:, 2], 0) < 45)
    apart_mm = cdist(projected[near, :2], standing[:, :2]) / pixels_per_mm
    hidden = ramp(apart_mm, 7, 4) * ramp(projected[near, 2:] - standing[:, 2] - apart_mm, 3, 7)
    clear = np.ones(len(projected))
    clear[near] = 1 - hidden.max(axis=1)
    return clear


def _sampled(overlay: Overlay, projected: Floats, size: int) -> Pixels:
    """Return the photo's colour at each texel. A large photo is shrunk first, so that it doesn't alias."""
    step = max(overlay.view.pixels_per_mm * TEXTURE_SPAN_MM / size, 1.0)
    corner = np.floor(projected[:, :2].min(axis=0)) - 1
    width, height = (np.ptp(projected[:, :2], axis=0) / step).astype(int) + 4
    patch = cut_patch(overlay.pixels, np.column_stack([step * np.eye(2), corner]), (width, height))
    return sample(patch, texels(size).interpolate((projected[:, :2] - corner) / step, generic_head().triangles))


def _in_plain_view(overlay: Overlay, cells: Floats) -> Floats:
    """Return 0 for the projected cells that are behind the head, off the photo or on the backdrop, and else 1."""
    generic = generic_head()
    step = MASK_MM * overlay.view.pixels_per_mm
    small = overlay.view.project(overlay.vertices)
    origin = small[:, :2].min(axis=0) - MASK_MARGIN * step
    small[:, :2] = (small[:, :2] - origin) / step
    size = (int(small[:, 0].max()) + MASK_MARGIN, int(small[:, 1].max()) + MASK_MARGIN)
    drawn = rasterise(small, generic.triangles, size)
    where = (cells[:, :, :2] - np.float32(origin)) / np.float32(step)
    picture = cut_patch(overlay.pixels, np.column_stack([step * np.eye(2), origin]), size)
    inside_mm = blurred(MASK_MM * signed_distance(drawn.covered), 1.0)
    in_frame = np.minimum(cells[:, :, :2], np.array(overlay.pixels.shape[1::-1]) - 1 - cells[:, :, :2]).min(axis=2)
    plain = ramp(in_frame.astype(np.float32) / np.float32(overlay.view.pixels_per_mm), 0, FRAME_MM)
    # The fit is sure of the face. A scalp, ear or neck may be well inside the fitted one, with backdrop around it.
    on_face = np.maximum(regions().face, regions().front)
    plain *= np.maximum(ramp(overlay.silhouette.at(cells[:, :, :2]), 0.6, 0.9), on_face)

    # The farthest of the four neighbours, so that a slope doesn't hide itself.
    surface = cv2.dilate(np.minimum(drawn.depth, np.float32(1e6)), np.ones((2, 2), np.uint8), anchor=(0, 0))
    in_front = ramp(cells[:, :, 2] - sample(surface, np.floor(where)), 8.0, 3.0)
    visible: Floats = plain * in_front * _clean_at_the_rim(overlay.pixels, cells, picture, where, inside_mm)
    return visible


def _clean_at_the_rim(pixels: Pixels, cells: Floats, picture: Pixels, where: Floats, inside_mm: Floats) -> Floats:
    """Return 0 for cells near the outline whose colour has a part of what lies just outside it, and else 1.

    In a profile the lips, the brows and the ridge of the nose all lie there, so the rim can't just be left out.
    """
    depth = sample(inside_mm, where)
    rim = (depth < RIM_MM + 1) & texels(GRID).covered
    clean = np.ones(depth.shape, np.float32)
    if rim.any():
        places = where[rim][None]
        depths = depth[rim][None, :, None]
        inward = unit(np.dstack([sample(cv2.Sobel(inside_mm, -1, *axis), places) for axis in ((1, 0), (0, 1))]))
        outer, inner = (
            sample(picture, places + inward * (mm - depths) / MASK_MM).astype(np.float32)
            for mm in (-RIM_MM, RIM_MM + 1)
        )
        own = sample(pixels, cells[rim][None, :, :2])
        apart = outer - inner
        leak = ((own - inner) * apart).sum(axis=2) / ((apart**2).sum(axis=2) + 600)
        clean[rim] = (1 - ramp(leak, 0.1, 0.3) * ramp(depths[:, :, 0], RIM_MM + 1, RIM_MM - 1))[0]
    return np.asarray(cv2.erode(clean, np.ones((3, 3), np.uint8)), np.float32)
