"""A video file through a tracker, frame by frame."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from enface.errors import PhotoError
from enface.faces.tracking import LOST_SECONDS
from enface.imaging.video import Clip
from enface.recognition.tracking import Tracked, Tracker

MAX_WAITING_FRAMES = 750


def tracked_frames(clip: Clip, tracker: Tracker, max_frames: int | None = None) -> Iterator[list[Tracked]]:
    """Yield each frame's faces, without their pixels."""
    return backdated(faces for faces, _ in tracker.through(clip, max_frames=max_frames))


def backdated(frames: Iterable[list[Tracked]]) -> Iterator[list[Tracked]]:
    """Yield each frame once its tracks are named or have ended, which a camera can't wait for.

    A track then has its name from its first frame, or else from when it last looked like someone else.
    """
    waiting: deque[list[Tracked]] = deque()
    unnamed: dict[int, float] = {}  # when each such track was last seen
    try:
        for found in frames:
            waiting.append(faces := [_without_pixels(each) for each in found])
            for each in faces:
                if each.match and not each.name:
                    unnamed[each.track] = each.time
                elif unnamed.pop(each.track, None) is not None:
                    for earlier in waiting:
                        _backdate(earlier, each)
            unnamed = {
                track: time for track, time in unnamed.items() if not faces or faces[0].time - time <= LOST_SECONDS
            }
            while waiting and (
                len(waiting) > MAX_WAITING_FRAMES or not any(each.track in unnamed for each in waiting[0])
            ):
                yield waiting.popleft()
    except PhotoError:
        yield from waiting  # what came before the damage still counts
        raise
    yield from waiting


def _backdate(faces: list[Tracked], named: Tracked) -> None:
    def is_theirs(each: Tracked) -> bool:  # a face that couldn't be measured may be a neighbour's
        return each.track == named.track and each.time >= named.since and each.face.landmarks.is_measured

    if named.match and not any(each.name == named.name for each in faces):
        unscored = named.match.unscored()
        faces[:] = [each.answered(unscored) if is_theirs(each) else each for each in faces]


def _without_pixels(tracked: Tracked) -> Tracked:
    light = replace(tracked, face=tracked.face.without_pixels())
    return light.answered(light.match) if light.match else light
