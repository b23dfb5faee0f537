"""Telling a photo that was seen before, although it was saved anew or its face was cropped a little differently."""

from collections.abc import Sequence

import cv2
import numpy as np

from enface.faces.face import Face
from enface.imaging.warps import cut_patch
from enface.support.arrays import Floats

SIZE, BLUR, MARGIN = 64, 1.0, 6
SAME_DIFFERENCE = 0.05  # two photos of one sitting differ by 0.1 or more


def is_among(face: Face, others: Sequence[Face]) -> bool:
    """Return whether one of the others comes from the same photo."""
    near = [other for other in others if np.abs(other.pose.rotation - face.pose.rotation).max() < 0.1]
    return any(difference(face, other) < SAME_DIFFERENCE for other in near)


def difference(first: Face, second: Face) -> float:
    """Return how far two faces' pixels differ once one is laid on the other, as a share of their contrast."""
    held, offered, warp = _patch(first), _patch(second), np.eye(2, 3, dtype=np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-4)
    try:
        cv2.findTransformECC(held, offered, warp, cv2.MOTION_AFFINE, criteria)
    except cv2.error:  # it gives up on pictures that have nothing in common
        return np.inf
    laid = cv2.warpAffine(offered, warp, (SIZE, SIZE), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    inner = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return float(np.sqrt(np.square(laid - held)[inner].mean() / held[inner].var()))


def _patch(face: Face) -> Floats:
    patch = cut_patch(face.pixels, face.frame.photo_from_patch(SIZE), (SIZE, SIZE))
    return np.asarray(cv2.GaussianBlur(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), BLUR))
