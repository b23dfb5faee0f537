"""A head's surface from one photo, as a combination of example heads (single-view paper, §II-B)."""

import cv2
import numpy as np

from enface.arrays import Floats
from enface.faces.face import Face
from enface.head.example_spaces import example_surfaces, face_space, pose_class

RIDGE = 3.0  # in units of the mean eigenvalue


def recover_surface(face: Face) -> Floats:
    """The vertices (V, 3).

    Two separate PCAs don't share coefficients, since their order and signs are arbitrary. So the photo's
    coefficients (Eq. 4) become weights on the example heads, and the weights carry over to their surfaces.
    """
    nearest, crop = pose_class(face.pose), face.cropped()
    space = face_space(nearest.yaw, nearest.pitch)
    described = space.reference.describe(cv2.cvtColor(crop.pixels, cv2.COLOR_RGB2GRAY), crop.landmarks.ibug)
    coefficients = space.basis @ (described - space.origin)
    weights = space.mixtures @ (coefficients * space.spreads / (space.spreads**2 + RIDGE * np.mean(space.spreads**2)))
    surfaces = example_surfaces()
    return np.tensordot(weights + (1 - weights.sum()) / len(surfaces), surfaces, 1)
