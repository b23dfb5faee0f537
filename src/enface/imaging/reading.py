"""The one reader of photos: a path, bytes, a PIL image or an array -> upright RGB pixels."""

import io
import math
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeVar

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from enface.arrays import Array, Pixels
from enface.errors import BadArgumentError, ImageTooLargeError, PhotoError, UnreadableImageError

MAX_PIXELS = 250_000_000
# Pillow's other formats are not how people keep photos, and some of them run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
FULL_FRAME_DIAGONAL_MM = 43.27
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Pixels  # (H, W, 3) RGB, upright
    focal: float | None = None  # in pixels, where EXIF gives it


PhotoLike: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | Array | Photo
Other = TypeVar("Other")


def read_photo(source: PhotoLike) -> Photo:
    """Decode by content, whatever the file is called."""
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        return Photo(_from_array(source))
    try:
        if isinstance(source, Image.Image):
            return _from_image(source)
        if isinstance(source, bytes | bytearray | memoryview):
            return _from_file(io.BytesIO(source))
        if not isinstance(source, str | os.PathLike):
            raise UnreadableImageError(f"pass a path, bytes, a PIL image or an RGB array, not {type(source).__name__}")
        with Path(source).open("rb") as file:
            return _from_file(file)
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not an image in a format that enface reads") from error
    except Exception as error:  # decoders fail on damaged files in every way there is
        cause = getattr(error, "strerror", None) or f"the image is damaged ({' '.join(str(error).split())})"
        raise UnreadableImageError(cause) from error


def as_list(photos: PhotoLike | Iterable[Other]) -> list[PhotoLike | Other]:
    """One photo or several. A path, bytes and an array are iterable too, and are each one photo."""
    several = isinstance(photos, Iterable) and not isinstance(photos, str | bytes | bytearray | memoryview | np.ndarray)
    listed = list(photos) if several else [photos]  # type: ignore[arg-type]
    if not listed:
        raise BadArgumentError("at least one photo is needed")
    return listed  # type: ignore[return-value]


def looks_like_image(path: Path) -> bool:
    """Whether a file begins as an image does, whatever it is called."""
    _prepare_pillow()
    try:
        with Image.open(path, formats=FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:  # as in `read_photo`
        return False


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large()
    if width * height == 0:
        raise UnreadableImageError("the image has no pixels")


def _too_large() -> ImageTooLargeError:
    return ImageTooLargeError(f"the image has more than {MAX_PIXELS // 10**6} megapixels; make it smaller")


@cache
def _prepare_pillow() -> None:
    import pi_heif

    pi_heif.register_heif_opener()
    # Pillow's own limit is below what phones now take. `check_size` is the guard.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def _from_file(file: BinaryIO) -> Photo:
    _prepare_pillow()
    if not file.read(1):
        raise UnreadableImageError("the file is empty")
    with Image.open(file, formats=FORMATS) as image:
        return _from_image(image)


def _from_image(image: Image.Image) -> Photo:
    check_size(*image.size)
    image.load()
    exif = image.getexif()
    equivalent = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    focal = None
    if isinstance(equivalent, int) and equivalent > 0:
        focal = equivalent * math.hypot(*image.size) / FULL_FRAME_DIAGONAL_MM
    # Pillow's own helper writes the EXIF out again, which fails on the malformed tags that some cameras leave.
    if (turn := UPRIGHT.get(exif.get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if image.mode == "F":
        raise UnreadableImageError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip to white
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return Photo(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), focal)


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
