"""How well a photo shows who a face is, from 0 to 1. docs/identify.md says what uses it."""

from statistics import fmean

import cv2
import numpy as np

from enface.faces.framing import FACE_WIDTH_MM, square_around
from enface.faces.landmarks import Landmarks
from enface.imaging.warps import Square, cut_patch
from enface.support.arrays import Floats, Pixels

POOR = 0.4  # two faces below this can match because of what was lost, whoever they are
# Each was chosen on validation people, as about the level from which a better photo names no more of them.
AMPLE_WIDTH_PIXELS = 44
NO_DETAIL, AMPLE_DETAIL = 0.04, 0.32
CLEAR_EYES_MM, CLEAR_MOUTH_MM, MOUTH_WEIGHT = 0.5, 1.0, 0.3
PROFILE_DETAIL, PROFILE_SIGMA = 0.3, 1.3  # a clear profile has this much less detail, and this much larger sigmas
PATCH = 64


def quality_of(pixels: Pixels, landmarks: Landmarks, turn: float) -> float:
    """Return the product of a face's size, its sharpness, and how clearly its eyes and its mouth show.

    `turn` runs from 0 at the front to 1 at profile. The landmark network is unsure of what is dark or hidden.
    """
    size = FACE_WIDTH_MM * landmarks.photo_from_head.scale / AMPLE_WIDTH_PIXELS
    sharpness = (_detail(pixels, landmarks) * (1 + PROFILE_DETAIL * turn) - NO_DETAIL) / (AMPLE_DETAIL - NO_DETAIL)
    eyes, mouth = np.array([CLEAR_EYES_MM, CLEAR_MOUTH_MM]) * (1 + PROFILE_SIGMA * turn) / landmarks.feature_sigmas_mm
    return float(np.clip([size, sharpness, eyes, mouth**MOUTH_WEIGHT], 0, 1).prod())


def _detail(pixels: Pixels, landmarks: Landmarks) -> float:
    """Return the fine detail in the middle of a face, as a share of its contrast.

    It is the least of four directions', since a shake blurs along only one.
    """
    frame, (x, y) = square_around(landmarks.photo_from_head), map(fmean, landmarks.ibug[27:].T.tolist())
    patch = cut_patch(pixels, Square(x, y, 0.5 * frame.side, frame.angle).photo_from_patch(PATCH), (PATCH, PATCH))
    grey = cv2.GaussianBlur(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32), (5, 5), 0.8)

    def shifted(down: int, across: int) -> Floats:
        return np.asarray(grey[8 + down : down - 8, 8 + across : across - 8])

    steps = ((0, 2), (2, 0), (2, 2), (2, -2))
    least = min(cv2.norm(shifted(*step) + shifted(-step[0], -step[1]), 2 * shifted(0, 0)) for step in steps)
    return least / (PATCH - 16) / (float(cv2.meanStdDev(grey)[1].item()) + 1)
