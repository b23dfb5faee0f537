"""A head's surface from one photo, as a combination of example heads (single-view paper, §II-B)."""

import cv2
import numpy as np

from enface.faces.face import Face
from enface.models.generic_head import generic_head
from enface.papers.single_view.s2b_face_spaces import FaceSpace, example_surfaces, face_space
from enface.papers.single_view.settings import DEFAULT, Settings
from enface.support.arrays import Floats


def recover_surface(face: Face, settings: Settings = DEFAULT) -> Floats:
    """Return the vertices (V, 3) of the head."""
    if settings.surface != "recovered":
        return generic_head().vertices
    generic, nearest, crop = generic_head(), settings.pose_class(face.pose), face.cropped()
    grey, points = cv2.cvtColor(crop.pixels, cv2.COLOR_RGB2GRAY), crop.landmarks.ibug
    if nearest.yaw < 0:
        grey, points = cv2.flip(grey, 1), points[generic.dense_mirror[:68]] * [-1, 1] + [grey.shape[1] - 1, 0]
    space = face_space(abs(nearest.yaw), nearest.pitch, settings.examples, settings.flow_weight)
    described = space.reference.describe(grey, points, settings.flow_weight)
    weights = example_weights(space, described, settings.is_regularised)
    offsets = np.tensordot(weights, example_surfaces(settings.examples), 1)
    twins = offsets[generic.mirror] * [-1, 1, 1]
    if settings.is_regularised:
        return np.asarray(generic.vertices + (offsets + twins) / 2)
    return np.asarray(generic.vertices + (twins if nearest.yaw < 0 else offsets))


def example_weights(space: FaceSpace, described: Floats, is_regularised: bool) -> Floats:
    """Return the weights of the examples that, added to their mean, best explain a described photo. They sum to 0.

    The paper gives the photo's coefficients (Eq. 4) to the PCA of the surfaces. But two PCAs don't share coefficients,
    since their order and signs are arbitrary, whereas weights on the examples do carry over.

    The ridge is the squared distance from the face space. Hair, skin and light that no example has would otherwise be
    read as shape, so the less the examples explain a photo, the nearer its head stays to the generic one.
    """
    centred = described - space.origin
    coefficients = space.basis @ centred
    ridge = np.square(centred - coefficients @ space.basis).sum() * is_regularised
    weights: Floats = space.mixtures @ (coefficients * space.spreads / (space.spreads**2 + ridge))
    return weights
