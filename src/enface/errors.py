"""Every failure that enface reports. Each has a `code` that scripts can rely on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    from enface.json_lines import FailureLine

Remedy = Literal[
    "force", "face", "track", "terms", "photos", "enroll", "calibrate", "models", "cpu", "folder", "index", "unenrolled"
]


class EnfaceError(Exception):
    """The root of the tree. The message is one line, for the user. Each shell words the `remedy` in its own way."""

    code = "error"

    def __init__(self, message: str, remedy: Remedy | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy

    def as_json(self) -> "FailureLine":
        return {"error": self.code, "message": str(self)}

    def detached(self) -> Self:
        """Return a copy to keep. It has no traceback, whose frames would hold a photo's pixels in memory."""
        return type(self)(str(self), self.remedy)


class PhotoError(EnfaceError):
    """One photo can't be used. The rest of a batch still can."""

    def about(self, source: object, index: int) -> "PhotoError":
        """Return the same error, saying which of several photos it is about."""
        which = os.fspath(source) if isinstance(source, str | os.PathLike) else f"photo {index + 1}"
        return type(self)(f"{which}: {self}", self.remedy)


class UnreadableImageError(PhotoError):
    code = "unreadable_image"


class ImageTooLargeError(PhotoError):
    code = "image_too_large"


class ClipTooLongError(PhotoError):
    code = "clip_too_long"


class NoFaceError(PhotoError):
    code = "no_face"


class SeveralFacesError(PhotoError):
    code = "several_faces"


class DifferentPeopleError(PhotoError):
    code = "different_people"


class PoorFaceError(PhotoError):
    code = "poor_face"


class BadPointsError(PhotoError):
    code = "bad_points"


class BadSidecarError(PhotoError):
    code = "bad_sidecar"


class AlreadyEnrolledError(EnfaceError):
    code = "already_enrolled"


class MissingModelError(EnfaceError):
    code = "missing_model"


class BadModelError(EnfaceError):
    code = "bad_model"


class BadGalleryError(EnfaceError):
    code = "bad_gallery"


class NoSuchPersonError(EnfaceError):
    code = "no_such_person"


class NoSuchPhotoError(EnfaceError):
    code = "no_such_photo"


class ExpiredError(EnfaceError):
    code = "expired"


class NameTakenError(EnfaceError):
    code = "name_taken"


class BadArgumentError(EnfaceError, ValueError):
    code = "bad_argument"


class UnsupportedRateError(BadArgumentError):
    code = "unsupported_rate"


class BadPlanError(EnfaceError):
    code = "bad_plan"


class UnwritableError(EnfaceError):
    code = "unwritable"


class OutOfMemoryError(EnfaceError):
    code = "out_of_memory"


class MissingDeviceError(EnfaceError):
    code = "missing_device"


class ConnectionLostError(EnfaceError):
    """A database server or a cluster can't be reached."""

    code = "connection_lost"


@contextmanager
def writing_to(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnwritableError(f"can't write {path}: {error.strerror or error}") from error
