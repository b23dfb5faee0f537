"""Choosing the face that a photo is of, or a few good views of the person that a clip is of."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from enface.errors import BadArgumentError, NoFaceError, SeveralFacesError
from enface.faces.face import Face
from enface.faces.tracking import FaceTracker
from enface.imaging.video import Clip

COMPARABLE_SIZE = 0.6  # a face this wide beside the largest may be the photo's subject too
YAW_STEP = 22.5
MAX_CLIP_SECONDS = 120
MAIN_SHARE = 2 / 3  # of the frames with a face, for the person that a clip is of
WORST_VIEW = 0.45  # of the best view's merit


def subject_among(faces: Sequence[Face], number: int | None = None) -> Face:
    """Return the face that stands out, or the one that `number` picks, counting from 1 for the largest."""
    if number is not None and number < 1:
        raise BadArgumentError("faces are counted from 1, the largest first")
    if not faces:
        raise NoFaceError("no face was found")
    if number is not None and number > len(faces):
        raise NoFaceError(f"face {number} was asked for, and the photo has {len(faces)}")
    if number is None and (count := len(comparable(faces))) > 1:
        raise SeveralFacesError(f"{count} faces of similar size; crop the photo", "face")
    face = faces[(number or 1) - 1]
    if not face.landmarks.is_measured:
        raise NoFaceError("a head was found, but too little of its face shows")
    return face


def comparable(faces: Sequence[Face]) -> list[Face]:
    """Return the first face and those that are nearly as large."""
    return [face for face in faces if face.photo_pixels_per_mm >= COMPARABLE_SIZE * faces[0].photo_pixels_per_mm]


class BestViews:
    """The best view of a face in each step of yaw. Only their crops are kept."""

    def __init__(self) -> None:
        self._best: dict[int, tuple[float, Face]] = {}

    def offer(self, face: Face) -> None:
        step = round(face.pose.yaw / YAW_STEP)
        merit = face.quality / face.landmarks.uncertainty_mm / (1 + (face.pose.pitch / 30) ** 2)
        if step not in self._best or merit > self._best[step][0]:
            self._best[step] = (merit, face.cropped())

    def faces(self) -> list[Face]:
        """Return the views, the most frontal first, without those that are much worse than the best, or poor."""
        floor = WORST_VIEW * max(merit for merit, _ in self._best.values())
        views = [self._best[step][1] for step in sorted(self._best, key=abs) if self._best[step][0] >= floor]
        return [view for view in views if not view.is_poor] or views


def views_in_clip(
    clip: Clip, tracker: FaceTracker, same_person: Callable[[Face, Face], bool] | None, number: int | None = None
) -> list[Face]:
    """Return sharp and well-spread views of the person who is seen longest.

    A track may break at a jolt, so others join the longest if `same_person` says that they show the same face.
    """
    views: dict[int, BestViews] = defaultdict(BestViews)
    frames, crowded = Counter[int](), 0
    for frame in clip.frames(max_seconds=MAX_CLIP_SECONDS):
        tracks = {face: track for track, face in tracker.update(frame.pixels, frame.time).items()}
        try:
            face = subject_among(list(tracks), number)
        except SeveralFacesError:
            crowded += 1
        except NoFaceError:
            continue
        else:
            views[tracks[face]].offer(face)
            frames[tracks[face]] += 1
    if crowded > frames.total():
        raise SeveralFacesError("the clip shows several faces of similar size; film one person alone")
    if not frames:
        raise NoFaceError("no face was found in the clip")

    main, *others = (track for track, _ in frames.most_common())
    clearest = views[main].faces()[0]
    joined = [track for track in others if same_person and same_person(clearest, views[track].faces()[0])]
    if sum(frames[track] for track in (main, *joined)) < MAIN_SHARE * frames.total():
        raise SeveralFacesError("the clip seems to show several people in turn; film one person alone, without cuts")
    for track in joined:
        for face in views[track].faces():
            views[main].offer(face)
    return views[main].faces()
