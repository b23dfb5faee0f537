"""Choosing the face that a photo is of, and the best views of a face that is seen many times."""

import math
from collections.abc import Sequence

from enface.errors import BadArgumentError, NoFaceError, SeveralFacesError
from enface.faces.face import Face
from enface.faces.measurement import Measurement

COMPARABLE_SIZE = 0.6  # a face this wide beside the largest may be the photo's subject too
YAW_STEP = 22.5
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


def merit_of(face: Face | Measurement, yaw: float = 0.0) -> float:
    """Return how well a view shows who a face is from this direction, beside other views of it."""
    off_angle = math.hypot(face.pose.yaw - yaw, face.pose.pitch)
    return face.quality * face.confidence / (1 + (off_angle / 45) ** 2)


class BestViews:
    """The best view of a face in each step of yaw. Only their crops are kept."""

    def __init__(self) -> None:
        self._best: dict[int, tuple[float, Face]] = {}

    def __bool__(self) -> bool:
        return bool(self._best)

    def __contains__(self, crop: Face) -> bool:
        return any(crop is each for _, each in self._best.values())

    def offer(self, face: Face) -> Face | None:
        """Return the face's crop if it is kept."""
        step = round(face.pose.yaw / YAW_STEP)
        merit = merit_of(face, face.pose.yaw) / face.landmarks.uncertainty_mm  # which tells the sharpest of good views
        if step in self._best and merit <= self._best[step][0]:
            return None
        crop = face.cropped()
        self._best[step] = (merit, crop)
        return crop

    def faces(self) -> list[Face]:
        """Return the views, the most frontal first, without those that are much worse than the best, or poor."""
        floor = WORST_VIEW * max(merit for merit, _ in self._best.values())
        views = [self._best[step][1] for step in sorted(self._best, key=abs) if self._best[step][0] >= floor]
        return [view for view in views if not view.is_poor] or views
