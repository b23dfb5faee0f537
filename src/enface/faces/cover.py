"""How much of a face is hidden by sunglasses, a mask, a hand or hair."""

from statistics import fmean

import numpy as np

from enface.arrays import Floats, ramp
from enface.faces.face import Shot
from enface.imaging.warps import sample

# On the generic head's left side: skin that a lens would cover, then skin of the cheek and nose that it wouldn't.
UNDER_LENS = np.array([[24.0, -31, 0], [32, -27, 0], [41, -27, 3], [46, -31, 7]])
BELOW_LENS = np.array([[24.0, 5, -7], [31, 7, -6], [42, 6, -1], [6, -9, -33], [37, 22, -3], [43, 18, 1]])
BOTH_SIDES = np.vstack([UNDER_LENS, BELOW_LENS]) * np.array([[[-1, 1, 1]], [[1, 1, 1]]])
ONE_SIDED_YAW = 25.0
# The doubt in mm, about the eyes and then about the mouth, at which each is bare and at which it is hidden.
BARE, HIDDEN = np.array([1.3, 1.6]), np.array([2.0, 2.6])
PROFILE_EYE_DOUBT = 1.2  # a bare eye is harder to place from the side


def cover_of(shot: Shot) -> Floats:
    """From 0 to 1 each: how hidden the eyes are, the mouth is, and nearly all of the face is.

    The landmark network is unsure of what it can't see. It has learned where eyes lie behind sunglasses,
    so there its doubt is scaled by their darkness.
    """
    turned = min(max((abs(shot.face.pose.yaw) - 55) / 15, 0), 1)
    sigma_mm = shot.face.landmarks.sigma / shot.face.pixels_per_mm
    eye_doubt = _surer_half(sigma_mm[36:48]) / _eye_brightness(shot) / PROFILE_EYE_DOUBT**turned
    doubts = np.array([eye_doubt, _surer_half(sigma_mm[48:68])])
    eyes, mouth = ramp((doubts - BARE) / (HIDDEN - BARE), 0, 1).tolist()
    whole = eyes * max(mouth, turned * eyes)  # a profile has little else than its eye's region
    return np.array([eyes, mouth, whole], np.float32)


def _surer_half(sigma: Floats) -> float:
    count = len(sigma) // 2
    return float(sum(sorted(sigma.tolist())[:count])) / count


def _eye_brightness(shot: Shot) -> float:
    """Of the brighter eye that is in view, as a share of its cheek's."""
    colours = sample(shot.pixels, shot.face.landmarks.photo_from_head(BOTH_SIDES)[:, :, :2]).tolist()
    in_view = (each for side, each in zip((-1, 1), colours, strict=True) if side * shot.face.pose.yaw > -ONE_SIDED_YAW)
    levels = ([max(colour) + 10 for colour in side] for side in in_view)
    return max(fmean(side[: len(UNDER_LENS)]) / fmean(side[len(UNDER_LENS) :]) for side in levels)
