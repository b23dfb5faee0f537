"""The three patches that the feature network reads: each eye with its brow, and the mouth."""

import math
from dataclasses import dataclass

import numpy as np

from enface.faces.framing import square_around
from enface.geometry.alignment import Similarity
from enface.imaging.warps import Square
from enface.support.arrays import Floats, Indices

PATCH_SIZE = 64
RIGHT_IRIS = 68  # the irises follow iBUG's 68 points
LEFT_IRIS = 69
# For the right eye and then the left: two points of a lid, from the outer corner inward.
UPPER_LIDS = np.array([[37, 38], [44, 43]])
LOWER_LIDS = np.array([[41, 40], [46, 47]])


@dataclass(frozen=True, eq=False)
class Part:
    """A part of the face, and how its patch is framed."""

    points: Indices  # which of the 70 points the network finds here
    outputs: slice  # where those are among the network's points
    outline: slice  # the patch is centred on these of the 68 points
    rise_mm: float  # and then moved up by this much
    side_mm: float
    mirrored: bool = False

    def square(self, points: Floats, photo_from_head: Similarity) -> Square:
        """Return the patch's square in a photo, given the face's 68 points there."""
        x, y = points[self.outline, :2].mean(axis=0).tolist()
        angle = square_around(photo_from_head).angle
        rise = self.rise_mm * photo_from_head.scale
        x += rise * math.sin(math.radians(angle))
        y -= rise * math.cos(math.radians(angle))
        return Square(x, y, self.side_mm * photo_from_head.scale, angle)


# An eye's points are its six on the lids, the five of its brow and the middle of its iris. The left eye is mirrored,
# so that the network needs to know only one.
EYE_OUTPUTS = slice(0, 12)
MOUTH_OUTPUTS = slice(12, 32)
RIGHT_EYE = Part(np.array([36, 37, 38, 39, 40, 41, 17, 18, 19, 20, 21, RIGHT_IRIS]), EYE_OUTPUTS, slice(36, 42), 9, 64)
LEFT_EYE = Part(
    np.array([45, 44, 43, 42, 47, 46, 26, 25, 24, 23, 22, LEFT_IRIS]), EYE_OUTPUTS, slice(42, 48), 9, 64, mirrored=True
)
MOUTH = Part(np.arange(48, 68), MOUTH_OUTPUTS, slice(48, 60), 0, 88)
EYES = (RIGHT_EYE, LEFT_EYE)
PARTS = (*EYES, MOUTH)
