"""Poses and names through a video."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from enface.errors import PhotoError
from enface.faces.clips import BestViews
from enface.faces.face import Face, Shot
from enface.faces.tracking import Tracker
from enface.gallery.decision import Match
from enface.gallery.gallery import Gallery
from enface.imaging.video import VideoLike, read_frames
from enface.recognition.choice import Choice
from enface.recognition.same_person import odd_ones_out

LOOKS_PER_TRACK = 3
Found = TypeVar("Found", Face, Match)


@dataclass(frozen=True)
class Moment(Generic[Found]):
    """What was found in one frame, by track, the largest face first."""

    frame: int
    time: float
    tracks: dict[int, Found]

    def as_json(self, track: int) -> dict[str, object]:
        return {"frame": self.frame, "time": round(self.time, 3), "track": track}


def poses_in_video(video: VideoLike) -> Iterator[Moment[Face]]:
    tracker = Tracker()
    for frame in read_frames(video):
        yield Moment(frame.number, frame.time, dict(tracker(frame)))


def names_in_video(
    video: VideoLike, gallery: Gallery, choice: Choice, false_accept_rate: float, top: int
) -> Iterator[Moment[Match]]:
    """Each track is named once, from its best frames together. A frame comes out when all its tracks have ended."""
    tracker, method = Tracker(lambda first, second: not odd_ones_out([first, second], choice)), choice.method()
    waiting: deque[Moment[Face]] = deque()
    running: dict[int, BestViews] = {}
    named: dict[int, Match] = {}

    def finished(still_here: Sequence[int]) -> Iterator[Moment[Match]]:
        for track in set(running) - set(still_here):
            probes = choice.probes(running.pop(track).shots()[:LOOKS_PER_TRACK])
            named[track] = gallery.match(probes, method, false_accept_rate, top)
        while waiting and all(track in named for track in waiting[0].tracks):
            moment = waiting.popleft()
            matches = {track: replace(named[track], face=face) for track, face in moment.tracks.items()}
            yield Moment(moment.frame, moment.time, matches)
            for track in set(moment.tracks) - set(waiting[0].tracks if waiting else ()):
                del named[track]

    try:
        for frame in read_frames(video):
            faces = dict(tracker(frame))
            for track, face in faces.items():
                running.setdefault(track, BestViews()).offer(Shot(frame.pixels, face))
            waiting.append(Moment(frame.number, frame.time, faces))
            yield from finished(list(faces))
    except PhotoError:
        yield from finished([])  # what came before the damage still counts
        raise
    yield from finished([])
