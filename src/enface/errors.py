"""Every failure that enface reports. Each has a `code` that scripts can rely on."""


class EnfaceError(Exception):
    """The root of the tree. The message is one line, meant for the user."""

    code = "error"


class PhotoError(EnfaceError):
    """One photo can't be used. The rest of a batch still can."""


class UnreadableImageError(PhotoError):
    code = "unreadable_image"


class ImageTooLargeError(PhotoError):
    code = "image_too_large"


class NoFaceError(PhotoError):
    code = "no_face"


class SeveralFacesError(PhotoError):
    code = "several_faces"


class DifferentPeopleError(EnfaceError):
    code = "different_people"


class MissingModelError(EnfaceError):
    code = "missing_model"


class BadModelError(EnfaceError):
    code = "bad_model"


class BadGalleryError(EnfaceError):
    code = "bad_gallery"


class NoSuchPersonError(EnfaceError):
    code = "no_such_person"


class NameTakenError(EnfaceError):
    code = "name_taken"


class BadArgumentError(EnfaceError, ValueError):
    code = "bad_argument"


class UnsupportedRateError(BadArgumentError):
    code = "unsupported_rate"


class UnwritableError(EnfaceError):
    code = "unwritable"
