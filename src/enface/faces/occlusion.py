"""How much of a face is hidden by sunglasses, a mask, a hand or hair."""

from statistics import fmean

import numpy as np

from enface.faces.face import Face
from enface.imaging.warps import sample
from enface.support.arrays import Floats, ramp

# On the generic head's left side: skin that a lens would cover, then skin of the cheek and nose that it wouldn't.
UNDER_LENS = np.array([[24.0, -31, 0], [32, -27, 0], [41, -27, 3], [46, -31, 7]])
BELOW_LENS = np.array([[24.0, 5, -7], [31, 7, -6], [42, 6, -1], [6, -9, -33], [37, 22, -3], [43, 18, 1]])
BOTH_SIDES = np.vstack([UNDER_LENS, BELOW_LENS]) * np.array([[[-1, 1, 1]], [[1, 1, 1]]])
ONE_SIDED_YAW = 25.0
# The uncertainty in mm, about the eyes and then about the mouth, at which each is bare and at which it is hidden.
BARE, HIDDEN = np.array([1.1, 1.3]), np.array([1.7, 1.8])
PROFILE_SIGMA = 1.2  # a bare face's points are harder to place from the side


def occlusion_of(face: Face) -> Floats:
    """Return how hidden the eyes are and how hidden the mouth is, from 0 to 1 each."""
    return ramp((feature_doubts_mm(face) - BARE) / (HIDDEN - BARE), 0, 1)


def feature_doubts_mm(face: Face) -> Floats:
    """Return how unsure the eyes' points are, and the mouth's. That grows as they are covered, blurred or dark.

    The landmark network is unsure of what it can't see. It has learned where eyes lie behind sunglasses,
    so there its uncertainty is scaled by their darkness.
    """
    turned = min(max((abs(face.pose.yaw) - 55) / 15, 0), 1)
    doubts: Floats = face.landmarks.feature_sigmas_mm / [_eye_brightness(face), 1] / PROFILE_SIGMA**turned
    return doubts


def _eye_brightness(face: Face) -> float:
    """Return the brightness of the brighter eye that is in view, as a share of its cheek's."""
    colours = sample(face.pixels, face.landmarks.photo_from_head(BOTH_SIDES)[:, :, :2]).tolist()
    in_view = (each for side, each in zip((-1, 1), colours, strict=True) if side * face.pose.yaw > -ONE_SIDED_YAW)
    levels = ([max(colour) + 10 for colour in side] for side in in_view)
    return max(fmean(side[: len(UNDER_LENS)]) / fmean(side[len(UNDER_LENS) :]) for side in levels)
