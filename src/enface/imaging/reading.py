"""The one reader of photos: a path, bytes, an open file, a PIL image or an array -> upright RGB pixels."""

import io
import logging
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from enface.errors import BadArgumentError, PhotoError, UnreadableImageError
from enface.imaging.decoding import REFUSALS, decode, load
from enface.imaging.formats import Kind
from enface.imaging.limits import check_size, out_of_memory, too_many_pixels
from enface.imaging.sources import FileLike, contents, is_open_file, opened
from enface.imaging.tones import to_8_bits
from enface.imaging.video import Clip
from enface.support.arrays import Array, Pixels
from enface.support.memory import NO_MEMORY

logger = logging.getLogger(__name__)

FULL_FRAME_DIAGONAL_MM = 43.27
STRIP_PIXELS = 100_000
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = {UPRIGHT[orientation] for orientation in (5, 6, 7, 8)}


class Photo:
    """Upright RGB pixels (H, W, 3), with the focal length in pixels where EXIF gives it."""

    def __init__(self, pixels: Pixels, focal: float | None = None) -> None:
        self._pixels, self.focal = pixels, focal
        self._halved: Photo | None = None

    @property
    def pixels(self) -> Pixels:
        return self._pixels

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self._pixels.shape[1], self._pixels.shape[0]

    @property
    def halved(self) -> "Photo":
        """The photo at half its size, which is worked out once."""
        if self._halved is None:
            import cv2

            width, height = (length // 2 for length in self.size)
            even = self._pixels[: 2 * height, : 2 * width]
            self._halved = Photo(np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA), np.uint8))
        return self._halved


class LargeJpeg(Photo):
    """A JPEG that was decoded at half its size, in half the time. It is decoded whole only if `pixels` is asked for."""

    def __init__(self, content: bytes, half: Pixels, size: tuple[int, int], focal: float | None) -> None:
        self._content = content
        self._halved = Photo(half)
        self._size = size
        self.focal = focal
        self._whole: Photo | None = None
        self._decoding = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return LargeJpeg, (self._content, self.halved.pixels, self._size, self.focal)  # a lock can't be pickled

    @property
    def pixels(self) -> Pixels:
        with self._decoding, photo_errors():  # its faces are measured side by side
            if self._whole is None:
                self._whole = _from_image(decode(io.BytesIO(self._content))[0])
        return self._whole.pixels

    @property
    def size(self) -> tuple[int, int]:
        return self._size


@dataclass(frozen=True)
class Unreadable:
    """Stands for a source that could neither be read nor be sent to a worker. Reading it raises the error."""

    error: PhotoError


Decoded = Photo | Image.Image | np.ndarray
PhotoLike: TypeAlias = FileLike | Image.Image | Array | Photo | Clip | Unreadable


def read_photo(source: PhotoLike) -> Photo:
    """Decode a photo by its content, whatever the file is called. An open file is read whole and left open."""
    if isinstance(source, Unreadable):
        raise source.error
    if isinstance(source, Clip):
        raise UnreadableImageError(REFUSALS[Kind.VIDEO])
    with photo_errors():
        if isinstance(source, Photo):
            check_size(*source.size)
            return source
        if isinstance(source, np.ndarray):
            return Photo(_from_array(source))
        if isinstance(source, Image.Image):
            load(source)
            return _from_image(source)
        with opened(source) as file:
            return read_file(file)


def read_file(file: IO[bytes]) -> Photo:
    """Decode a file that `opened` gave. Call it within `photo_errors`."""
    image, size = decode(file, halve=True)
    photo = _from_image(image)
    if image.size == size:
        return photo
    upright_size = size[::-1] if turn_of(image) in SIDEWAYS else size
    return LargeJpeg(contents(file), photo.pixels, upright_size, photo.focal and 2 * photo.focal)


@contextmanager
def photo_errors() -> Iterator[None]:
    """Turn whatever a decoder raises into a PhotoError that names the cause."""
    try:
        yield
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise too_many_pixels() from error
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not an image in a format that enface reads") from error
    except Exception as error:  # decoders fail on damaged files in every way there is
        detail = " ".join(str(error).split()) or type(error).__name__
        if isinstance(error, MemoryError) or NO_MEMORY.search(detail):
            raise out_of_memory() from error
        logger.debug("the decoder failed: %s", detail)
        raise UnreadableImageError(getattr(error, "strerror", None) or "the image is damaged or cut short") from error


def as_iterable(photos: object) -> Iterable[Any]:
    """Return one photo or several as several. A path, bytes, a file and an array are iterable, and are each one."""
    is_one = isinstance(photos, str | bytes | bytearray | memoryview) or is_open_file(photos)
    is_one = is_one or (isinstance(photos, np.ndarray) and photos.dtype.kind not in "OU" and photos.ndim < 4)
    return photos if isinstance(photos, Iterable) and not is_one else [photos]


def as_list(photos: object) -> list[Any]:
    if not (listed := list(as_iterable(photos))):
        raise BadArgumentError("at least one photo is needed")
    return listed


def turn_of(image: Image.Image) -> Image.Transpose | None:
    """Return what makes the image upright, by its EXIF."""
    with suppress(Exception):  # malformed EXIF fails in every way there is, and does the pixels no harm
        return UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _from_image(image: Image.Image) -> Photo:
    turn, focal = turn_of(image), None
    with suppress(Exception):  # as for the turn
        equivalent = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
        if isinstance(equivalent, int) and equivalent > 0:
            focal = equivalent * math.hypot(*image.size) / FULL_FRAME_DIAGONAL_MM
    # Pillow's own helper writes the EXIF out again, which fails on the malformed tags that some cameras leave.
    if turn is not None:
        image = image.transpose(turn)
    if image.mode == "F":
        raise UnreadableImageError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip to white
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return Photo(_as_array(image if image.mode == "RGB" else image.convert("RGB")), focal)


def _as_array(image: Image.Image) -> Pixels:
    """Return an RGB image's pixels.

    NumPy's way copies a picture three times over, so a large one goes in strips that stay in the CPU's cache.
    """
    width, height = image.size
    if width * height <= 8 * STRIP_PIXELS:
        return np.asarray(image)
    pixels, rows = np.empty((height, width, 3), np.uint8), math.ceil(STRIP_PIXELS / width)
    for top in range(0, height, rows):
        pixels[top : top + rows] = np.asarray(image.crop((0, top, width, min(top + rows, height))))
    return pixels


def _from_array(array: Array) -> Pixels:
    if array.dtype != np.uint8:
        raise UnreadableImageError(
            f"an array of {array.dtype} has no fixed range; pass uint8 from 0 to 255, "
            "such as (array * 255).astype('uint8') for floats from 0 to 1"
        )
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise UnreadableImageError(
            f"an array of shape {array.shape} is not one image; "
            "pass (height, width, 3) RGB, (height, width, 4) RGBA or (height, width) grey"
        )
    check_size(array.shape[1], array.shape[0])
    if array.shape[2:] == (3,):
        return np.ascontiguousarray(array)
    return _from_image(Image.fromarray(np.ascontiguousarray(array))).pixels
