"""How a video changes between frames: where a face is heading, and where the shot is cut."""

import math
from collections import deque
from collections.abc import Iterable
from statistics import median_low

import cv2
import numpy as np

from enface.imaging.warps import Square
from enface.support.arrays import Floats, Pixels, unit

VELOCITY_SECONDS = 0.2  # over which a velocity is averaged
CELL = 16  # pixels to a cell of a thumbnail
CHANGED_LEVELS = 14  # of grey, by which a changed cell differs
# A change is 1 − the correlation of two thumbnails. A cut's is several times the recent ones, within these bounds.
CUT_RATIO = 4.0
CUT_CHANGES = (0.04, 0.5)
RECENT_FRAMES = 7


class Motion:
    """A square that moves at a constant velocity between the times at which it is seen."""

    def __init__(self, square: Square, time: float) -> None:
        self.square = square
        self.time = time
        self._velocity = 0j
        self._steps = 0

    def at(self, time: float) -> Square:
        square = self.square
        moved = self._velocity * (time - self.time)
        return Square(square.x + moved.real, square.y + moved.imag, square.side, square.angle)

    def observe(self, square: Square, time: float) -> None:
        if (elapsed := time - self.time) > 0:
            self._steps += 1
            velocity = complex(square.x - self.square.x, square.y - self.square.y) / elapsed
            weight = max(1 / self._steps, 1 - math.exp(-elapsed / VELOCITY_SECONDS))
            self._velocity += weight * (velocity - self._velocity)
        self.square = square
        self.time = time


class Thumbnail:
    """A whole frame, small and grey."""

    def __init__(self, pixels: Pixels) -> None:
        size = (max(pixels.shape[1] // CELL, 1), max(pixels.shape[0] // CELL, 1))
        samples = cv2.resize(pixels, (4 * size[0], 4 * size[1]), interpolation=cv2.INTER_NEAREST)
        self._cells = cv2.resize(cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        coarse = cv2.resize(self._cells, (16, 12), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
        self._pattern: Floats = unit(coarse - coarse.mean())

    def change_from(self, other: "Thumbnail") -> float:
        return float(np.square(self._pattern - other._pattern).sum()) / 2

    def differs_from(self, other: "Thumbnail", apart_from: Iterable[Square]) -> bool:
        """Return whether anything has changed outside the heads in these squares."""
        if self._cells.shape != other._cells.shape:
            return True
        difference = cv2.absdiff(self._cells, other._cells)
        for head in apart_from:
            cv2.circle(difference, (int(head.x / CELL), int(head.y / CELL)), round(0.8 * head.side / CELL), 0, -1)
        return bool(difference.max() > CHANGED_LEVELS)


class CutDetector:
    """Finds cuts on the whole frame. A pan or a crowd changes every frame, so the threshold follows them."""

    def __init__(self) -> None:
        self._previous: Thumbnail | None = None
        self._changes = deque([0.0], RECENT_FRAMES)

    def is_cut(self, frame: Thumbnail) -> bool:
        previous = self._previous
        self._previous = frame
        if previous is None:
            return True
        change = frame.change_from(previous)
        is_cut = change > self.threshold()
        self._changes.append(change)
        return is_cut

    def threshold(self, frames: int = 1) -> float:
        """Return the most that one shot changes by over so many frames. A small shift counts by its square."""
        return min(max(CUT_RATIO * median_low(self._changes) * frames**2, CUT_CHANGES[0]), CUT_CHANGES[1])
