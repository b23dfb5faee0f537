"""How much a followed face has changed, by a pattern that takes a fiftieth of an embedding's time."""

import cv2
import numpy as np

from enface.faces.face import Face
from enface.imaging.warps import Square, cut_patch
from enface.support.arrays import Floats, unit

# A change is 1 − the correlation of two patterns. Half of a dissolve between two people in one seat is more than these.
LEAST_CHANGE = 0.01
USUAL_STEPS = 4.0  # times the usual change from one frame to the next
LEAST_JUMP = 0.04
PATTERN_SIZE = 24


class ChangeDetector:
    """Compares each frame's face with the one before, and with the last one that was embedded."""

    def __init__(self, face: Face) -> None:
        self._latest = self._embedded = _pattern(face)
        self._usual_step = 0.0
        self._threshold = LEAST_CHANGE

    def has_jumped(self, face: Face) -> bool:
        """Take the next frame's face. Return whether it differs far more from the last than this face usually does."""
        pattern = _pattern(face)
        step = 1 - float(pattern @ self._latest)
        self._latest = pattern
        self._threshold = max(LEAST_CHANGE, USUAL_STEPS * self._usual_step)
        self._usual_step += 0.2 * (min(step, self._threshold) - self._usual_step)
        return step > max(self._threshold, LEAST_JUMP)

    def has_drifted(self, is_strict: bool) -> bool:
        """Return whether the face has changed since it was embedded. Unless `is_strict`, a lively one may more."""
        return 1 - float(self._latest @ self._embedded) > (LEAST_CHANGE if is_strict else self._threshold)

    def note_embedding(self) -> None:
        self._embedded = self._latest


def _pattern(face: Face) -> Floats:
    """Return the face's coarse pattern of light and dark, without its overall shading, as a unit vector."""
    inner = Square(face.frame.x, face.frame.y, 0.7 * face.frame.side, face.frame.angle)
    patch = cut_patch(face.pixels, inner.photo_from_patch(PATTERN_SIZE), (PATTERN_SIZE, PATTERN_SIZE))
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return unit((cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 3)).ravel())
