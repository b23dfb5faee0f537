"""The edges of the lids and the lips, on which a slight misfit puts the white of an eye or a tooth."""

from functools import cache

import cv2
import numpy as np

from enface.head.anatomy import Opening, openings
from enface.head.texture.illumination import from_log, to_log
from enface.head.texture.layout import TEXTURE_SPAN_MM, mixed, scaled, texels
from enface.imaging.warps import blurred
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp

MARGIN_MM = 2.2
WINDOW_MM = 12.0


def with_clean_rims(texture: Pixels) -> Pixels:
    """Return the texture with no rim paler than the skin beside it, since a blink would draw that out in streaks."""
    cleaned = texture.copy()
    mm = len(texture) / TEXTURE_SPAN_MM
    for opening in openings():
        window, margin, beyond = _maps(opening, len(texture))
        colours = to_log(np.ascontiguousarray(texture[window]))
        beside = scaled(blurred(scaled(colours, beyond), 2 * mm), 1 / (blurred(beyond, 2 * mm) + 1e-9))
        is_paler = ramp(colours[:, :, 0] - beside[:, :, 0], -0.2, 0.0)
        beside[:, :, 0] = np.minimum(colours[:, :, 0], beside[:, :, 0])
        cleaned[window] = from_log(mixed(colours, beside, margin * is_paler))
    return cleaned


@cache
def _maps(opening: Opening, size: int) -> tuple[tuple[slice, slice], Floats, Floats]:
    """Return an opening's window in the texture, and there its margin and the skin beyond that."""
    mm = size / TEXTURE_SPAN_MM
    corners = generic_head().corner_uv[opening.cap].reshape(-1, 2) * size
    left, top = (corners.min(axis=0) - WINDOW_MM * mm).astype(int).tolist()
    right, bottom = (corners.max(axis=0) + WINDOW_MM * mm + 1).astype(int).tolist()
    window = np.s_[top:bottom, left:right]
    outside = (~opening.cap[texels(size).triangle[window]]).view(np.uint8)
    apart_mm = np.asarray(cv2.distanceTransform(outside, cv2.DIST_L2, 3), np.float32).clip(0, size) / mm
    beyond = ramp(apart_mm, MARGIN_MM - 0.8, MARGIN_MM + 0.8)
    return window, (1 - beyond) * cv2.dilate(outside, np.ones((3, 3), np.uint8)), beyond + np.float32(1e-4)
