"""Poses and names for a stream of frames. Files, cameras and the page all come through here."""

import itertools
import math
import time as clock
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

from enface.errors import BadArgumentError
from enface.faces.finder import FaceFinder
from enface.imaging.reading import PhotoLike, read_photo
from enface.imaging.video import Clip, Frame
from enface.recognition.recogniser import Recogniser
from enface.support.parallel import read_ahead
from enface.video.identities import Identities
from enface.video.identity import Naming
from enface.video.smoothing import smoothed
from enface.video.tracked import Tracked
from enface.video.tracklets import Sighting, Tracklets, VideoFrame


@dataclass(frozen=True)
class TrackerOptions:
    """The defaults give poses alone, with no embeddings."""

    checker: Recogniser | None = None  # whose embeddings keep each track with one person
    naming: Naming | None = None
    searches_every_frame: bool = False  # so that nobody is missed as they walk in
    checks_every_change: bool = False  # of any face, where otherwise only a named one is watched


class Tracker:
    """Follows the faces of one camera or video. Give it the frames in order, from one thread at a time."""

    def __init__(self, finder: FaceFinder, jobs: int, options: TrackerOptions) -> None:
        self._jobs = jobs
        self._tracklets = Tracklets(finder, jobs, options.searches_every_frame)
        self._identities = None
        if options.checker or options.naming:
            self._identities = Identities(options.checker, options.naming, options.checks_every_change, jobs)
        self._frame_numbers = itertools.count()
        self._previous: dict[int, Tracked] = {}

    def update(self, frame: PhotoLike, time: float | None = None) -> list[Tracked]:
        """Return the faces of a camera's frame, the largest first. `time` is in seconds, and by default the clock's."""
        time = clock.monotonic() if time is None else time
        if not (isinstance(time, Real) and math.isfinite(time)):
            raise BadArgumentError("a frame's time must be a number of seconds")
        found = self.follow(VideoFrame(read_photo(frame).pixels, float(time)))
        self._previous = {each.track: smoothed(self._previous.get(each.track), each) for each in found}
        return list(self._previous.values())

    def follow_live(self, frame: Frame) -> list[Tracked]:
        """Return the faces of a live source's frame, unsmoothed. Its number shows where frames were dropped."""
        return self.follow(VideoFrame(frame.pixels, frame.time), frame.number)

    def through(
        self, clip: Clip, max_seconds: float | None = None, max_frames: int | None = None
    ) -> Iterator[tuple[list[Tracked], VideoFrame]]:
        """Yield the faces of each of a file's frames, unsmoothed, with the frame."""

        def with_previous_times() -> Iterator[tuple[Frame, float]]:
            previous_time = -1.0
            for frame in clip.frames(max_seconds, max_frames):
                yield frame, previous_time
                previous_time = frame.time

        def prepared(timed: tuple[Frame, float]) -> VideoFrame:
            frame, previous_time = timed
            return self._tracklets.prepared(frame.pixels, frame.time, previous_time)

        def sighted(frame: VideoFrame) -> tuple[list[Sighting], VideoFrame]:
            return self._tracklets.update(frame), frame

        # Where the faces are doesn't depend on who they are, so that is worked out ahead.
        for sightings, frame in read_ahead(prepared, sighted, with_previous_times(), self._jobs):
            yield self._tracked(sightings, next(self._frame_numbers), frame.time), frame

    def follow(self, frame: VideoFrame, number: int | None = None) -> list[Tracked]:
        """Return a frame's faces, unsmoothed. A caller that has searched the frame gives it its proposals."""
        number = next(self._frame_numbers) if number is None else number
        return self._tracked(self._tracklets.update(frame), number, frame.time)

    def _tracked(self, sightings: list[Sighting], number: int, time: float) -> list[Tracked]:
        if self._identities:
            return self._identities.update(sightings, number, time)
        return [
            Tracked(each.tracklet.number, number, time, each.face, tracklet=each.tracklet.number) for each in sightings
        ]
