"""Poses and names for a stream of frames. Files, cameras and the page all come through here."""

import math
import time as clock
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

import cv2
import numpy as np

from enface.errors import BadArgumentError
from enface.faces.face import Face, PixelBox
from enface.faces.tracking import FaceTracker, Sighting, VideoFrame
from enface.geometry.pose import Pose
from enface.imaging.reading import PhotoLike, read_photo
from enface.imaging.video import Clip, Frame
from enface.imaging.warps import cut_patch
from enface.json_lines import PoseLine
from enface.recognition.decision import Match
from enface.recognition.naming import ASK_EVERY_SECONDS, REMEMBERED_SECONDS, TrackNamer
from enface.recognition.recogniser import Recogniser
from enface.recognition.reidentification import Reidentifier
from enface.support.arrays import Floats, unit
from enface.support.parallel import read_ahead

# A named face is looked at again once its pattern has changed this much, or this many times its usual step. Half of a
# dissolve between two people in one seat changes it by more.
LEAST_CHANGE, USUAL_STEPS, PATTERN_SIZE = 0.01, 4.0, 24
# A camera's points are smoothed over this time while they move less than their own noise, and not once they move more.
SMOOTHING_SECONDS, NOISE_MM = 0.25, 2.0


@dataclass(frozen=True)
class Tracked:
    """One face in one frame. `match` is the answer that its track has so far, where a gallery is asked."""

    track: int
    frame: int
    time: float
    face: Face
    match: Match | None = None
    since: float = math.inf  # the time from which every view that was asked about could be the named person
    key: Floats | None = field(default=None, repr=False)  # the descriptor's, in the frames where it was computed
    segment: int = field(default=0, repr=False)  # its number from its position alone

    @property
    def box(self) -> PixelBox:
        return self.face.box

    @property
    def pose(self) -> Pose:
        return self.face.pose

    @property
    def name(self) -> str | None:
        return self.match.name if self.match else None

    def answered(self, match: Match) -> "Tracked":
        return replace(self, match=replace(match, face=self.face, track=self.track, frame=self.frame, time=self.time))

    def as_json(self, points: bool = False) -> PoseLine:
        if self.match:
            return self.match.as_json()
        return {"frame": self.frame, "time": round(self.time, 3), "track": self.track, **self.face.as_json(points)}


@dataclass(eq=False)
class _Looks:
    """When a track was last embedded, and how it has changed since."""

    number: int  # that it is known by
    seen: float
    latest: Floats  # its pattern
    time: float = -math.inf
    pattern: Floats | None = None
    usual_step: float = 0.0
    is_measured: bool = True


class Tracker:
    """Follows the faces of one camera or video. Give it the frames in order, from one thread at a time.

    An embedding takes as long as following five faces, so each face is embedded a few times a second. A named one is
    also embedded whenever it may have become someone else. With `is_careful`, every one is.
    """

    def __init__(
        self,
        faces: FaceTracker,
        checker: Recogniser | None = None,
        namer: TrackNamer | None = None,
        is_careful: bool = False,
    ) -> None:
        self._faces, self._namer, self._is_careful = faces, namer, is_careful
        self.checker = checker
        self._reidentified = Reidentifier(checker, faces.jobs) if checker else None
        self._looks: dict[int, _Looks] = {}
        self._smoothed: dict[int, Tracked] = {}
        self._frames = 0

    def update(self, frame: PhotoLike, time: float | None = None) -> list[Tracked]:
        """Return the faces of a camera's frame, the largest first. `time` is in seconds, and by default the clock's."""
        time = clock.monotonic() if time is None else time
        if not (isinstance(time, Real) and math.isfinite(time)):
            raise BadArgumentError("a frame's time must be a number of seconds")
        found = self._followed(VideoFrame(read_photo(frame).pixels, float(time)))
        self._smoothed = {each.track: _smoothed(self._smoothed.get(each.track), each) for each in found}
        return list(self._smoothed.values())

    def through(
        self, clip: Clip, max_seconds: float | None = None, max_frames: int | None = None
    ) -> Iterator[tuple[list[Tracked], VideoFrame]]:
        """Yield the faces of each of a file's frames, unsmoothed, with the frame."""

        def timed() -> Iterator[tuple[Frame, float]]:
            before = -1.0
            for frame in clip.frames(max_seconds, max_frames):
                yield frame, before
                before = frame.time

        for frame in read_ahead(
            lambda each: self._faces.prepared(each[0].pixels, each[0].time, each[1]), timed(), self._faces.jobs
        ):
            yield self._followed(frame), frame

    def _followed(self, frame: VideoFrame) -> list[Tracked]:
        sightings, time, index = self._faces.update(frame), frame.time, self._frames
        self._frames += 1
        if not (self._reidentified or self._namer):
            return [Tracked(track, index, time, each.face, segment=track) for track, each in sightings.items()]
        self._looks = {
            track: each for track, each in self._looks.items() if 0 <= time - each.seen <= REMEMBERED_SECONDS
        }
        due = {track: self._look_at(track, each, time) for track, each in sightings.items()}
        faces = {track: each.face.cropped() if due[track] else each.face for track, each in sightings.items()}
        numbered = (
            {track: (track, None) for track in faces}
            if self._reidentified is None
            else self._reidentified(faces, {t for t in due if due[t]}, time)
        )
        tracked, looked_at, broken = [], set(), set()
        for track, (number, probe) in numbered.items():
            self._looks[track].number = number
            tracked.append(Tracked(number, index, time, faces[track], key=probe.key if probe else None, segment=track))
            looked_at |= {number} if due[track] or probe else set()
            broken |= {number} if due[track] == "broken" else set()
        if self._namer is None:
            return tracked
        matches = self._namer({each.track: each.face for each in tracked}, time, looked_at, broken)
        return [replace(each.answered(matches[each.track]), since=self._namer.since(each.track)) for each in tracked]

    def _look_at(self, track: int, sighting: Sighting, time: float) -> Literal["broken", "due"] | None:
        """Return why a face is to be embedded in this frame, if it is."""
        pattern = _pattern(sighting.face)
        looks = self._looks.setdefault(track, _Looks(track, time, pattern))
        step, bar = 1 - float(pattern @ looks.latest), max(LEAST_CHANGE, USUAL_STEPS * looks.usual_step)
        is_broken = not sighting.is_continuous or step > max(bar, 4 * LEAST_CHANGE)
        was_measured, looks.is_measured = looks.is_measured, sighting.face.landmarks.is_measured
        looks.seen, looks.latest, looks.usual_step = time, pattern, 0.8 * looks.usual_step + 0.2 * min(step, bar)
        is_due = looks.pattern is None or time - looks.time >= ASK_EVERY_SECONDS
        if (
            not is_due
            and looks.pattern is not None
            and (self._is_careful or (self._namer and self._namer.is_named(looks.number)))
        ):
            is_due = is_broken or was_measured != looks.is_measured
            is_due |= 1 - float(pattern @ looks.pattern) > (LEAST_CHANGE if self._is_careful else bar)
        if not is_due:
            return None
        looks.time, looks.pattern = time, pattern
        return "broken" if is_broken else "due"


def _pattern(face: Face) -> Floats:
    """Return the face's coarse pattern of light and dark, without its overall shading, as a unit vector."""
    inner = replace(face.frame, side=0.7 * face.frame.side)
    patch = cut_patch(face.pixels, inner.photo_from_patch(PATTERN_SIZE), (PATTERN_SIZE, PATTERN_SIZE))
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return unit((cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 3)).ravel())


def _smoothed(before: Tracked | None, now: Tracked) -> Tracked:
    """Return the face cropped, and pulled toward its old shape and pose. Its position is not, so that never lags."""
    face = now.face.cropped()
    if before is not None:
        points, zoom = face.landmarks.points, before.face.region.step[0] / face.region.step[0]
        moved = points - zoom * before.face.landmarks.points
        moved -= moved.mean(axis=0)
        moved_mm = math.sqrt(np.square(moved).sum(axis=1).mean()) / face.pixels_per_mm
        memory = math.exp((before.time - now.time) / SMOOTHING_SECONDS - (moved_mm / NOISE_MM) ** 2 / 2)
        face = replace(face, landmarks=face.landmarks.moved_to(points - memory * moved))
    smoothed = replace(now, face=face)
    return smoothed.answered(now.match) if now.match else smoothed
