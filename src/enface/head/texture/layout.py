"""Where the parts of a head lie in its texture."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.geometry.raster import Fragments, rasterise
from enface.imaging.warps import blurred, filled
from enface.models.generic_head import generic_head
from enface.support.arrays import Array, Floats, ramp

TEXTURE_SPAN_MM = 280.0  # a texture's side, at the scale that it has on the face
GRID = 128  # the side of the small texture on which light, masks and weights are worked out; a cell is about 2 mm
# Two lines round the head, from the side: depths in mm, and the height at each.
HAIRLINE = ((0, 22, 38, 55, 68, 80, 100, 116, 135, 180), (-112, -108, -92, -58, -34, -44, -46, -22, 18, 32))
JAWLINE = ((20, 55, 85, 115, 180), (88, 66, 28, 28, 45))


@dataclass(frozen=True, eq=False)
class Regions:
    """Maps (GRID, GRID), from 0 to 1."""

    face: Floats  # from the brows to the chin
    below_brows: Floats
    front: Floats  # the middle of the face, and of the forehead
    features: Floats  # the eyes and the mouth, which move between photos
    skin: Floats  # how surely it is bare skin
    scalp: Floats  # above the usual hairline
    near_hair: Floats  # the scalp, and skin that hair often covers
    neck: Floats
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
    generic, cells = generic_head(), texels(GRID)
    a, b, c = generic.vertices[generic.triangles].transpose(1, 0, 2)
    on_head = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    in_texture = np.abs(np.linalg.det(generic.corner_uv[:, 1:] - generic.corner_uv[:, :1])) * GRID**2
    areas = (on_head / in_texture)[cells.triangle] * cells.covered
    return np.array([areas, areas * generic.is_face[generic.triangles[cells.triangle]].all(axis=2)])


@cache
def regions() -> Regions:
    from scipy.spatial import KDTree

    generic = generic_head()
    _, y, z = generic.vertices.T
    ears = ramp(KDTree(generic.dense_points[generic.dense_points[:, 2] > 75]).query(generic.vertices)[0], 17, 9)
    brows = ramp(KDTree(generic.points[17:27]).query(generic.vertices)[0], 14, 8)
    features = ramp(KDTree(generic.points[36:]).query(generic.vertices)[0], 13, 6)
    plain = (1 - ears) * (1 - brows) * (1 - features)
    above_hairline, neck = np.interp(z, *HAIRLINE) - y, ramp(y - np.interp(z, *JAWLINE), -6, 8)
    beard_or_fringe = np.maximum(ramp(y, 0, 20), ramp(y, -60, -80))
    maps = {
        "face": ramp(z, 62, 42) * ramp(y, -85, -68) * (1 - neck),
        "below_brows": ramp(z, 62, 42) * ramp(y, -60, -50) * (1 - neck),
        "front": ramp(z + 0.5 * np.minimum(y + 70, 0), 32, 14) * (1 - neck),
        "features": features,
        "skin": plain * ramp(above_hairline, -12, -28) * ramp(z, 72, 55) * (1 - neck) * (1 - 0.6 * beard_or_fringe),
        "scalp": plain * ramp(above_hairline, -8, 8),
        "near_hair": plain * ramp(above_hairline, -34, -20),
        "neck": neck,
        "lit": ramp(z, 80, 25) * (1 - neck),
    }
    cells = texels(GRID)
    spread = filled(cells.interpolate(np.column_stack([*maps.values()]), generic.triangles), cells.covered * 1.0)
    planes = (blurred(np.ascontiguousarray(plane + plane[:, ::-1]) / 2, 0.7) for plane in spread.transpose(2, 0, 1))
    return Regions(**dict(zip(maps, planes, strict=True)))
