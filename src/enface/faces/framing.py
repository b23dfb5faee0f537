"""How a face is framed for the landmark network, and for the camera that its pose refers to."""

import math
from statistics import fmean

import numpy as np

from enface.geometry.alignment import Similarity
from enface.geometry.camera import Camera
from enface.imaging.warps import Square
from enface.support.arrays import Floats

FACE_WIDTH_MM = 145
PATCH_SIZE = 128
PATCH_MM = 225.0
PATCH_CENTRE = np.array([0.0, -5.0, 25.0])  # behind the face, so that a profile keeps its ear in the frame
ASSUMED_DISTANCE_MM = 1200.0
MIN_DISTANCE_MM = 180.0  # a focal length that puts the camera nearer belongs to a photo that was cropped since


def square_around(photo_from_head: Similarity) -> Square:
    """The frame for a head, given as a scaled orthographic view of the generic one."""
    x, y, _ = photo_from_head(PATCH_CENTRE).tolist()
    down_x, down_y, _ = photo_from_head.rotation[:, 1].tolist()
    return Square(x, y, PATCH_MM * photo_from_head.scale, math.degrees(math.atan2(-down_x, down_y)))


def camera_facing(points: Floats, pixels_per_mm: float) -> Camera:
    """A camera aimed at these points from a usual distance, for when the real one is unknown."""
    x, y = map(fmean, points[:, :2].T.tolist())
    return Camera(pixels_per_mm * ASSUMED_DISTANCE_MM, (x, y))
