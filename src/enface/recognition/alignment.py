"""Cutting out a face as an ArcFace-style network expects it, at any pose."""

from functools import cache

import numpy as np

from enface.geometry.alignment import Similarity
from enface.geometry.pose import Pose
from enface.imaging.warps import cut_patch
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels

SIZE = 112
ARCFACE_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
PROFILE_ZOOM = 0.07


def five_points(points: Floats) -> Floats:
    """Return the eyes, the nose's tip and the mouth's corners, from iBUG's 68 points."""
    return np.array([points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[30, 48, 54]]])


def aligned_face(pixels: Pixels, points: Floats, pose: Pose) -> Pixels:
    """Return the 112 × 112 picture in which the 68 points lie on the generic head's, at the same pose.

    From the front that is ArcFace's template. Unlike that, it keeps its meaning when the eyes line up at profile.
    What lies off the photo is black, as in the networks' training; a repeated edge names far fewer profiles.
    """
    turned = _head_in_template() @ Pose(pose.yaw, pose.pitch).rotation[:2].T * (1 + PROFILE_ZOOM * pose.profile_share)
    photo_from_patch = Similarity.fit(turned + ARCFACE_POINTS.mean(axis=0), points).matrix
    return cut_patch(pixels, photo_from_patch, (SIZE, SIZE), repeat_edge=False)


@cache
def _head_in_template() -> Floats:
    """Return the generic head's 68 points at the template's scale, about the centre of its five."""
    points = generic_head().points
    five = five_points(points)
    scaled: Floats = (points - five.mean(axis=0)) * Similarity.fit(five[:, :2], ARCFACE_POINTS).scale
    return scaled
