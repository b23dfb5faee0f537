"""Following faces through a video. When in doubt a track ends, because a name belongs to a whole track."""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from enface.arrays import Floats, Pixels, unit
from enface.faces.detector import detect
from enface.faces.face import Face
from enface.faces.finder import MIN_FACE_LOGIT, confirmed, faces_in, same_place
from enface.faces.framing import square_around
from enface.faces.landmarks import landmark_reader
from enface.imaging.video import Frame
from enface.imaging.warps import Square, cut_patch

SEARCH_EVERY_SECONDS = 0.4
MAX_TRACK_SECONDS = 30  # a track is named when it ends, so this bounds the wait and the memory
LOOK_SIZE = 24
MIN_LIKENESS = 0.9  # the correlation between one frame's face and the next's
CROSSING_DISTANCE = 0.55  # of a face's frame; any closer, and one face covers the other


@dataclass(frozen=True, eq=False)
class _Track:
    number: int
    started: float
    face: Face
    square: Square
    look: Floats
    crossing: bool


class Tracker:
    """The landmark network follows each face by itself, and the detector looks for new ones now and then."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbers = itertools.count(1)
        self._searched = -math.inf

    def __call__(self, frame: Frame) -> list[tuple[int, Face]]:
        """Each face with its track's number, the largest first. Give it the frames in order."""
        pixels, followed = frame.pixels, {}
        for track in self._tracks:
            found = landmark_reader()(pixels, track.square)
            square = square_around(found.photo_from_head)
            taken = any(same_place(square, square_around(face.landmarks.photo_from_head)) for face in followed)
            if found.face_logit > MIN_FACE_LOGIT and same_place(square, track.square) and not taken:
                followed[Face(found, (pixels.shape[1], pixels.shape[0]))] = track
        faces = list(followed)
        if len(faces) < len(self._tracks) or abs(frame.time - self._searched) >= SEARCH_EVERY_SECONDS:
            faces = confirmed(pixels, detect(pixels), faces) if faces else faces_in(pixels)
            self._searched = frame.time

        faces.sort(key=lambda face: -face.pixels_per_mm)
        squares = [square_around(face.landmarks.photo_from_head) for face in faces]
        self._tracks = []
        for face, square in zip(faces, squares, strict=True):
            look, before = _look(pixels, square), followed.get(face)
            crossing = any(_close(square, other) for other in squares if other is not square)
            if (
                before
                and before.crossing == crossing
                and look @ before.look > MIN_LIKENESS
                and frame.time - before.started < MAX_TRACK_SECONDS
            ):
                number, started = before.number, before.started
            else:
                number, started = next(self._numbers), frame.time
            self._tracks.append(_Track(number, started, face, square, look, crossing))
        return [(track.number, track.face) for track in self._tracks]


def _close(first: Square, second: Square) -> bool:
    return math.hypot(first.x - second.x, first.y - second.y) < CROSSING_DISTANCE * (first.side + second.side) / 2


def _look(pixels: Pixels, square: Square) -> Floats:
    """The face's coarse pattern of light and dark, without its overall shading."""
    inner = Square(square.x, square.y, 0.7 * square.side, square.angle)
    patch = cut_patch(pixels, inner.photo_from_patch(LOOK_SIZE), (LOOK_SIZE, LOOK_SIZE))
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return unit((cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 3)).ravel())
