"""A head's surface from one photo, as a combination of example heads (single-view paper, §II-B)."""

import cv2
import numpy as np

from enface.arrays import Floats
from enface.faces.face import Face
from enface.head.example_spaces import FaceSpace, example_surfaces, face_space, pose_class
from enface.models.generic_head import generic_head


def recover_surface(face: Face) -> Floats:
    """Return the vertices (V, 3) of a symmetric head."""
    generic, nearest, crop = generic_head(), pose_class(face.pose), face.cropped()
    grey, points = cv2.cvtColor(crop.pixels, cv2.COLOR_RGB2GRAY), crop.landmarks.ibug
    if nearest.yaw < 0:
        grey, points = cv2.flip(grey, 1), points[generic.dense_mirror[:68]] * [-1, 1] + [grey.shape[1] - 1, 0]
    space = face_space(abs(nearest.yaw), nearest.pitch)
    offsets = np.tensordot(example_weights(space, space.reference.describe(grey, points)), example_surfaces(), 1)
    surface: Floats = generic.vertices + (offsets + offsets[generic.mirror] * [-1, 1, 1]) / 2
    return surface


def example_weights(space: FaceSpace, described: Floats) -> Floats:
    """Return the weights of the examples that, added to their mean, best explain a described photo. They sum to 0.

    The paper gives the photo's coefficients (Eq. 4) to the PCA of the surfaces. But two PCAs don't share coefficients,
    since their order and signs are arbitrary, whereas weights on the examples do carry over.

    The ridge is the squared distance from the face space. Hair, skin and light that no example has would otherwise be
    read as shape, so the less the examples explain a photo, the nearer its head stays to the generic one.
    """
    centred = described - space.origin
    coefficients = space.basis @ centred
    ridge = np.square(centred - coefficients @ space.basis).sum()
    weights: Floats = space.mixtures @ (coefficients * space.spreads / (space.spreads**2 + ridge))
    return weights
