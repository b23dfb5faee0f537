"""Where the parts of a head lie in its texture, and arithmetic on maps in that layout."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.geometry.raster import Fragments, rasterise
from enface.head.anatomy import above_hairline_mm, on_ears, on_neck
from enface.imaging.warps import blurred, filled
from enface.models.generic_head import generic_head
from enface.support.arrays import Array, Floats, ramp

TEXTURE_SPAN_MM = 280.0  # a texture's side, at the scale that it has on the face
GRID = 128  # the side of the small texture on which light, masks and weights are worked out; a cell is about 2 mm


@dataclass(frozen=True, eq=False)
class Regions:
    """Maps (GRID, GRID), from 0 to 1."""

    face: Floats  # from the brows to the chin
    below_brows: Floats
    forehead: Floats  # between the brows and the usual hairline
    front: Floats  # the middle of the face, and of the forehead
    features: Floats  # the eyes and the mouth, which move between photos
    skin: Floats  # how surely it is bare skin
    scalp: Floats  # above the usual hairline
    near_hair: Floats  # the scalp, and skin that hair often covers
    above_hairline_mm: Floats  # the one map in mm; negative on bare skin
    ears: Floats
    neck: Floats
    under_jaw: Floats
    bare_neck: Floats  # without the throat, where a beard may grow
    lit: Floats  # the face and the forehead, fading over the sides of the cheeks


@cache
def texels(size: int) -> Fragments:
    """Return which point of the head each texel is."""
    corners = generic_head().corner_uv.reshape(-1, 2) * size - 0.5
    flat = np.column_stack([corners, np.zeros(len(corners))])
    return rasterise(flat, np.arange(len(flat)).reshape(-1, 3), (size, size))


def resized(picture: Array, size: int) -> Array:
    """Return a square map at another size."""
    return cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA if size < len(picture) else cv2.INTER_LINEAR)


@cache
def cell_areas() -> Floats:
    """Return the mm² of the head that each cell of the grid stands for, for the whole head and for the face alone."""
    generic = generic_head()
    cells = texels(GRID)
    a, b, c = generic.vertices[generic.triangles].transpose(1, 0, 2)
    on_head = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    in_texture = np.abs(np.linalg.det(generic.corner_uv[:, 1:] - generic.corner_uv[:, :1])) * GRID**2
    areas = (on_head / in_texture)[cells.triangle] * cells.covered
    return np.array([areas, areas * generic.is_face[generic.triangles[cells.triangle]].all(axis=2)])


def on_grid(values: Floats) -> Floats:
    """Return values (V, C) at the vertices as a map (GRID, GRID, C), which goes on smoothly past the mesh's edge."""
    cells = texels(GRID)
    return filled(cells.interpolate(values, generic_head().triangles), cells.covered * 1.0)


@cache
def regions() -> Regions:
    from scipy.spatial import KDTree

    generic = generic_head()
    x, y, z = generic.vertices.T
    ears = on_ears()
    neck = on_neck()
    brows = ramp(KDTree(generic.points[17:27]).query(generic.vertices)[0], 14, 8)
    brow_x, brow_y, _ = generic.points[17:27].T
    above_brows_mm = np.interp(x, brow_x, brow_y) - y
    features = ramp(KDTree(generic.points[36:]).query(generic.vertices)[0], 13, 6)
    plain = (1 - ears) * (1 - brows) * (1 - features)
    above_hairline = np.minimum(above_hairline_mm(), 60 - 80 * ears)
    beard_or_fringe = np.maximum(ramp(y, 0, 20), ramp(y, -60, -80))
    maps = {
        "face": ramp(z, 62, 42) * ramp(y, -85, -68) * (1 - neck),
        "below_brows": ramp(z, 62, 42) * ramp(y, -60, -50) * (1 - neck),
        "forehead": ramp(above_brows_mm, -2, 2) * ramp(above_hairline, 0, -8) * (1 - ears),
        "front": ramp(z + 0.5 * np.minimum(y + 70, 0), 32, 14) * (1 - neck),
        "features": features,
        "skin": plain * ramp(above_hairline, -10, -24) * ramp(z, 72, 55) * (1 - neck) * (1 - 0.6 * beard_or_fringe),
        "scalp": plain * ramp(above_hairline, -6, 6),
        "near_hair": plain * ramp(above_hairline, -32, -18),
        "above_hairline_mm": above_hairline,
        "ears": ears,
        "neck": neck,
        "under_jaw": neck * ramp(z, 130, 70),
        "bare_neck": neck * np.maximum(ramp(z, 55, 80), ramp(y, 92, 105)),
        "lit": ramp(z, 80, 25) * (1 - neck),
    }
    spread = on_grid(np.column_stack([*maps.values()]))
    planes = (blurred(np.ascontiguousarray(plane + plane[:, ::-1]) / 2, 0.7) for plane in spread.transpose(2, 0, 1))
    return Regions(**dict(zip(maps, planes, strict=True)))


def scaled(colours: Floats, factor: Floats) -> Floats:
    """Return (H, W, 3) times (H, W), several times faster than by broadcasting."""
    return np.asarray(cv2.multiply(colours, cv2.merge([factor] * 3), dtype=cv2.CV_32F), np.float32)


def mixed(first: Floats, second: Floats, share: Floats) -> Floats:
    """Return `first` (H, W, 3) where `share` (H, W) is 0, and `second` where it is 1."""
    first, second, share = (np.ascontiguousarray(each, np.float32) for each in (first, second, share))
    return np.asarray(cv2.blendLinear(first, second, 1 - share, share), np.float32)
