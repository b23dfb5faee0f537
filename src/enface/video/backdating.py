"""Giving a file's tracks their names from their first frames, which a camera can't wait for."""

from collections import deque
from collections.abc import Iterable, Iterator

from enface.errors import PhotoError
from enface.faces.measurement import Measurement
from enface.imaging.video import Clip
from enface.video.tracked import Tracked
from enface.video.tracker import Tracker
from enface.video.tracklets import LOST_SECONDS

MAX_WAITING_FRAMES = 750

MeasuredFrame = list[Tracked[Measurement]]


def tracked_frames(clip: Clip, tracker: Tracker, max_frames: int | None = None) -> Iterator[MeasuredFrame]:
    """Yield each frame's faces, without their pixels."""
    return backdated(faces for faces, _ in tracker.through(clip, max_frames=max_frames))


def backdated(frames: Iterable[list[Tracked]]) -> Iterator[MeasuredFrame]:
    """Yield each frame once its tracks are named or have ended.

    A track then has its name from its first frame, or else from when it last looked like someone else.
    """
    waiting: deque[MeasuredFrame] = deque()
    unnamed: dict[int, float] = {}  # when each such track was last seen

    def is_ready() -> bool:
        return len(waiting) > MAX_WAITING_FRAMES or not any(each.track in unnamed for each in waiting[0])

    try:
        for found in frames:
            faces = [each.without_pixels() for each in found]
            waiting.append(faces)
            for each in faces:
                if each.match and not each.name:
                    unnamed[each.track] = each.time
                elif unnamed.pop(each.track, None) is not None:
                    for earlier in waiting:
                        _backdate(earlier, each)
            if faces:
                unnamed = {track: time for track, time in unnamed.items() if faces[0].time - time <= LOST_SECONDS}
            while waiting and is_ready():
                yield waiting.popleft()
    except PhotoError:
        yield from waiting  # what came before the damage still counts
        raise
    yield from waiting


def _backdate(faces: MeasuredFrame, named: Tracked[Measurement]) -> None:
    def is_theirs(each: Tracked[Measurement]) -> bool:  # a face that couldn't be measured may be a neighbour's
        return each.track == named.track and each.time >= named.since and each.face.is_measured

    if named.match and not any(each.name == named.name for each in faces):
        unscored = named.match.unscored()
        faces[:] = [each.answered(unscored) if is_theirs(each) else each for each in faces]
