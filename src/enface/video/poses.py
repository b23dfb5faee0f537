"""Positions, expressions and gazes for a stream of frames, with each person's own shape."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from enface.errors import PhotoError
from enface.expression.person import Person
from enface.expression.posed import PosedFace
from enface.expression.posing import Poser
from enface.expression.reading import Reading
from enface.imaging.reading import PhotoLike
from enface.imaging.video import Clip, Frame
from enface.support.parallel import side_by_side
from enface.video.tracked import Tracked
from enface.video.tracker import Tracker
from enface.video.tracklets import LOST_SECONDS

LOOKAHEAD_FRAMES = 600


@dataclass(frozen=True, eq=False)
class _Sighting:
    frame: int
    time: float
    track: int
    reading: Reading
    person: Person


class PoseTracker:
    """Follows the heads of one camera or video. Give it the frames in order, from one thread at a time."""

    def __init__(self, tracker: Tracker, poser: Poser, jobs: int) -> None:
        self._tracker = tracker
        self._poser = poser
        self._jobs = jobs
        self._latest: dict[int, _Sighting] = {}  # of each track that may go on

    def update(self, frame: PhotoLike, time: float | None = None) -> list[PosedFace]:
        """Return the faces of a camera's frame, the largest first. `time` is in seconds, and by default the clock's."""
        return self._posed(self._sighted(self._tracker.update(frame, time)))

    def follow_live(self, frame: Frame) -> list[PosedFace]:
        """Return the faces of a live source's frame, unsmoothed and under the frame's own number."""
        return self._posed(self._sighted(self._tracker.follow_live(frame)))

    def through(self, clip: Clip, max_frames: int | None = None) -> Iterator[list[PosedFace]]:
        """Yield the faces of each of a file's frames, unsmoothed.

        It reads ahead, so that a track's first frames have the person's shape too.
        """
        waiting = deque[list[_Sighting]]()
        try:
            for faces, _ in self._tracker.through(clip, max_frames=max_frames):
                waiting.append(self._sighted(faces))
                if len(waiting) > LOOKAHEAD_FRAMES:
                    yield self._posed(waiting.popleft())
        except PhotoError:
            yield from map(self._posed, waiting)  # what came before the damage still counts
            raise
        yield from map(self._posed, waiting)

    def _sighted(self, faces: list[Tracked]) -> list[_Sighting]:
        readings = side_by_side(self._poser.read, [each.face for each in faces], self._jobs)
        for each, reading in zip(faces, readings, strict=True):
            person = self._latest[each.track].person if each.track in self._latest else Person()
            person.learn_from(reading)
            self._latest[each.track] = _Sighting(each.frame, each.time, each.track, reading, person)
        if faces:
            now = faces[0].time
            self._latest = {track: last for track, last in self._latest.items() if 0 <= now - last.time <= LOST_SECONDS}
        return [self._latest[each.track] for each in faces]

    def _posed(self, sightings: list[_Sighting]) -> list[PosedFace]:
        return [
            replace(self._poser.in_track(each.reading, each.person), frame=each.frame, time=each.time, track=each.track)
            for each in sightings
        ]
