"""How well a photo shows a face."""

from statistics import fmean

import cv2
import numpy as np

from enface.faces.face import Face
from enface.imaging.warps import Square, cut_patch


def sharpness(face: Face) -> float:
    """Return the fine detail in the middle of a face as a share of the coarse. Below about 0.3 it is blurred."""
    x, y = map(fmean, face.landmarks.ibug[27:].T.tolist())
    middle = Square(x, y, 0.45 * face.frame.side, face.frame.angle)
    grey = cv2.cvtColor(cut_patch(face.pixels, middle.photo_from_patch(64), (64, 64)), cv2.COLOR_RGB2GRAY)
    smooth = cv2.blur(levels := grey.astype(np.float32), (3, 3))
    return cv2.norm(levels, smooth) / (cv2.norm(smooth, cv2.blur(smooth, (9, 9))) + 20)
