"""Following faces through a video. When in doubt a track ends, because a name belongs to a whole track."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from enface.arrays import Floats, Pixels, unit
from enface.faces.detector import detect
from enface.faces.face import Face, Shot
from enface.faces.finder import confirmed, faces_in, is_accepted, same_place
from enface.faces.landmarks import landmark_reader
from enface.imaging.video import Frame
from enface.imaging.warps import Square, cut_patch

SEARCH_EVERY_SECONDS = 0.5
MAX_TRACK_SECONDS = 30  # a track is named when it ends, so this bounds the wait and the memory
CROSSING_DISTANCE = 0.55  # of a face's frame; any closer, and one face covers the other
LOOK_SIZE = 24
# A change is 1 − the correlation of two looks. Two people in the same seat differ by 0.05 or more.
NOTICEABLE_CHANGE, LARGEST_CHANGE = 0.04, 0.2
ABRUPT = 4  # times the track's usual change from frame to frame


@dataclass(eq=False)
class _Track:
    number: int
    started: float
    crossing: bool
    face: Face
    look: Floats
    anchor: Shot  # who the track is of
    checked_look: Floats
    usual_change: float = 0.02


class Tracker:
    """The landmark network follows each face by itself, and the detector looks for new ones now and then.

    `same_person` is asked whenever a face has changed noticeably, which catches a dissolve as well as a cut.
    """

    def __init__(self, same_person: Callable[[Shot, Shot], bool] | None = None) -> None:
        self._same_person = same_person
        self._tracks: list[_Track] = []
        self._numbers = itertools.count(1)
        self._searched = -math.inf

    def __call__(self, frame: Frame) -> list[tuple[int, Face]]:
        """Each face with its track's number, the largest first. Give it the frames in order."""
        pixels = frame.pixels
        followed: dict[Face, _Track] = {}
        for before in self._tracks:
            face = Face(landmark_reader()(pixels, before.face.frame), (pixels.shape[1], pixels.shape[0]))
            taken = any(same_place(face.frame, other.frame) for other in followed)
            if is_accepted(face) and same_place(face.frame, before.face.frame) and not taken:
                followed[face] = before
        faces = list(followed)
        if len(faces) < len(self._tracks) or abs(frame.time - self._searched) >= SEARCH_EVERY_SECONDS:
            faces = confirmed(pixels, detect(pixels), faces) if faces else faces_in(pixels)
            self._searched = frame.time

        self._tracks = []
        for face in sorted(faces, key=lambda face: -face.area):
            shot, look, track = Shot(pixels, face), _look(pixels, face.frame), followed.get(face)
            crossing = any(_close(face.frame, other.frame) for other in faces if other is not face)
            fresh = track is None or track.crossing != crossing or frame.time - track.started >= MAX_TRACK_SECONDS
            if track is None or fresh or not self._goes_on(track, shot, look):
                track = _Track(next(self._numbers), frame.time, crossing, face, look, shot, look)
            self._tracks.append(track)
        return [(track.number, track.face) for track in self._tracks]

    def _goes_on(self, track: _Track, shot: Shot, look: Floats) -> bool:
        change = 1 - float(look @ track.look)
        if change > min(max(NOTICEABLE_CHANGE, ABRUPT * track.usual_change), LARGEST_CHANGE):
            return False
        if self._same_person and 1 - look @ track.checked_look > NOTICEABLE_CHANGE:
            if not self._same_person(track.anchor, shot):
                return False
            track.checked_look = look
            if shot.face.pose.turn < track.anchor.face.pose.turn - 15:  # a clearer view to check against
                track.anchor = shot
        track.face, track.look, track.usual_change = shot.face, look, 0.7 * track.usual_change + 0.3 * change
        return True


def _close(first: Square, second: Square) -> bool:
    return math.hypot(first.x - second.x, first.y - second.y) < CROSSING_DISTANCE * (first.side + second.side) / 2


def _look(pixels: Pixels, square: Square) -> Floats:
    """The face's coarse pattern of light and dark, without its overall shading."""
    inner = Square(square.x, square.y, 0.7 * square.side, square.angle)
    patch = cut_patch(pixels, inner.photo_from_patch(LOOK_SIZE), (LOOK_SIZE, LOOK_SIZE))
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return unit((cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 3)).ravel())
