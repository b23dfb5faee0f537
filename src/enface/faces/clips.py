"""Choosing a few good views from many frames."""

import io

from enface.errors import ClipTooLongError, NoFaceError, SeveralFacesError
from enface.faces.crops import head_crop
from enface.faces.face import Shot
from enface.faces.finder import chosen, subject_of
from enface.faces.quality import Quality
from enface.faces.tracking import Tracker
from enface.imaging.reading import PhotoLike
from enface.imaging.video import VideoLike, is_video, read_frames

YAW_STEP = 22.5
MAX_CLIP_SECONDS = 120


class BestViews:
    """The sharpest and surest look at a face in each step of yaw. Only their crops are kept."""

    def __init__(self) -> None:
        self._best: dict[int, tuple[float, Shot]] = {}

    def offer(self, shot: Shot) -> None:
        pose = shot.face.pose
        step = round(pose.yaw / YAW_STEP)
        merit = Quality.of(shot).sharpness / shot.face.landmarks.uncertainty_mm / (1 + (pose.pitch / 30) ** 2)
        if step not in self._best or merit > self._best[step][0]:
            self._best[step] = (merit, head_crop(shot))

    def shots(self) -> list[Shot]:
        """The most frontal first, less those much worse than the best."""
        floor = 0.45 * max(merit for merit, _ in self._best.values())
        return [
            shot for _, (merit, shot) in sorted(self._best.items(), key=lambda item: abs(item[0])) if merit >= floor
        ]


def subjects_of(source: PhotoLike | Shot, face: int | None = None) -> list[Shot]:
    """The face of a photo, or sharp and well-spread views from a clip of a turning head."""
    if not is_video(source):
        return [subject_of(source, face)]
    clip: VideoLike = io.BytesIO(source) if isinstance(source, bytes) else source  # type: ignore[assignment]
    tracker, views, frames, crowded = Tracker(), BestViews(), 0, 0
    for frame in read_frames(clip):
        if frame.time > MAX_CLIP_SECONDS:
            raise ClipTooLongError(f"the clip is longer than {MAX_CLIP_SECONDS} s; a few seconds of turning are enough")
        try:
            views.offer(chosen([Shot(frame.pixels, found) for _, found in tracker(frame)], face))
            frames += 1
        except SeveralFacesError:
            crowded += 1
        except NoFaceError:
            continue
    if crowded > frames:
        raise SeveralFacesError("the clip shows several faces of similar size; film one person alone")
    if not frames:
        raise NoFaceError("no face was found in the clip")
    return views.shots()
