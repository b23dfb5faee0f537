"""The largest pictures that are read, for photos and frames of video alike."""

from enface.errors import ImageTooLargeError, OutOfMemoryError, PhotoError, UnreadableImageError

MAX_PIXELS = 250_000_000
# The face search tiles along the long side, so its work grows with this ratio. A full panorama is about 10:1.
MAX_ASPECT_RATIO = 100


class _OutOfMemoryInPhotoError(OutOfMemoryError, PhotoError):
    """Memory ran out for one file. The rest of a batch may still fit."""


def check_size(width: int, height: int) -> None:
    """Raise a PhotoError for a picture that is empty, too large, or too thin to search."""
    if width * height > MAX_PIXELS:
        raise too_many_pixels()
    if width * height == 0:
        raise UnreadableImageError("the image has no pixels")
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        raise ImageTooLargeError(
            f"the image is {width} x {height} pixels, over {MAX_ASPECT_RATIO} times as long as it is wide; crop it"
        )


def too_many_pixels() -> ImageTooLargeError:
    return ImageTooLargeError(f"the image has more than {MAX_PIXELS // 10**6} megapixels; make it smaller")


def out_of_memory() -> PhotoError:
    return _OutOfMemoryInPhotoError("memory ran out while reading it; make it smaller, or free some memory")
