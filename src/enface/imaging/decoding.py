"""Decoding a photo's file into a PIL image."""

import re
import warnings
from functools import cache
from typing import IO

import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile

from enface.errors import UnreadableImageError
from enface.imaging import jpeg, tiff
from enface.imaging.formats import Kind, kind_of
from enface.imaging.limits import MAX_PIXELS, check_size
from enface.imaging.sources import contents
from enface.imaging.tones import HDR_TRANSFERS, to_8_bits, tone_mapped

# Pillow's other formats are not how people keep photos, and some of them run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
LARGE_PIXELS = 5_000_000  # in a smaller photo, most faces would need the whole of it decoded too
# Pillow doesn't report a picture's colour code points. By format: where its header ends, and how they are stated.
CODE_POINTS = {"AVIF": (b"mdat", rb"colrnclx\0(.)\0(.)"), "PNG": (b"IDAT", rb"\0\0\0\x04cICP(.)(.)")}
MAX_HEADER_BYTES = 2**18
REFUSALS = {
    Kind.VIDEO: "this is a video, and a photo is needed here",
    Kind.RAW: "this is a camera RAW file, which enface doesn't read; export it as JPEG or PNG",
    Kind.JPEG_XL: "this is a JPEG XL file, which enface doesn't read; export it as JPEG or PNG",
    Kind.OTHER_IMAGE: "this picture's format isn't one that enface reads; export it as JPEG or PNG",
    Kind.OTHER_VIDEO: "this video's format isn't one that enface reads; convert it to MP4",
}


def decode(file: IO[bytes], halve: bool = False) -> tuple[Image.Image, tuple[int, int]]:
    """Return the main picture of a seekable file, loaded, with its metadata; and its size in the file.

    With `halve`, a large JPEG comes at half that size.
    """
    kind = kind_of(file)
    if kind in REFUSALS:
        raise UnreadableImageError(REFUSALS[kind])
    if kind is Kind.HEIF:
        image = _decode_heif(file)
        _tone_map(image, file)
        return image, image.size
    image = open_image(file)
    if isinstance(image, TiffImageFile):
        tiff.seek_main_page(image)
    deep_colour = _has_16_bit_colour(image)
    size = image.size
    halved = halve and isinstance(image, JpegImageFile) and image.width * image.height >= LARGE_PIXELS
    if halved:
        check_size(*size)
        image.draft(None, (image.width // 2, image.height // 2))
    try:
        load(image)
    except OSError:
        if image.format != "JPEG":
            raise
        # Some phones leave out the end marker.
        return jpeg.decode_unterminated(contents(file)), size
    if deep_colour:
        _restore_low_bits(image, file)
    _tone_map(image, file)
    return image, size if halved else image.size


def load(image: Image.Image) -> None:
    """Load an image's pixels, unless its header shows that they shouldn't be used."""
    check_size(*image.size)
    if isinstance(image, TiffImageFile):
        tiff.refuse_thumbnail(image)
        tiff.drop_broken_metadata(image)
    image.load()


def looks_like_image(file: IO[bytes]) -> bool:
    """Return whether Pillow accepts a file's header. A signature alone may be the first letters of a note."""
    try:
        open_image(file)
    except Exception as error:  # decoders fail on damaged files in every way there is
        return isinstance(error, Image.DecompressionBombError)
    return True


@cache
def _prepare_pillow() -> None:
    # Pillow's own limit is below what phones now take. `check_size` is the guard.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def open_image(file: IO[bytes]) -> Image.Image:
    """Return a picture in one of the FORMATS, with only its header read."""
    _prepare_pillow()
    return Image.open(file, formats=FORMATS)


def _decode_heif(file: IO[bytes]) -> Image.Image:
    from pillow_heif.as_plugin import HeifImageFile

    image = HeifImageFile(file)  # type: ignore[no-untyped-call]
    load(image)
    return image


def colour_code_points(image: Image.Image, file: IO[bytes]) -> tuple[int, int] | None:
    """Return the primaries and the transfer, as ITU-T H.273 numbers them, where a HEIF, AVIF or PNG states them."""
    if nclx := image.info.get("nclx_profile"):
        return int(nclx["color_primaries"]), int(nclx["transfer_characteristics"])
    if image.format not in CODE_POINTS:
        return None
    start_of_pixels, pattern = CODE_POINTS[image.format]
    file.seek(0)
    found = re.search(pattern, file.read(MAX_HEADER_BYTES).partition(start_of_pixels)[0], re.DOTALL)
    return (found[1][0], found[2][0]) if found else None


def _tone_map(image: Image.Image, file: IO[bytes]) -> None:
    """Bring an HDR picture to sRGB, in place."""
    primaries, transfer = colour_code_points(image, file) or (0, 0)
    if transfer in HDR_TRANSFERS and image.mode in ("RGB", "RGBA"):
        samples = np.array(image)
        samples[..., :3] = tone_mapped(samples[..., :3] * np.uint16(257), transfer, primaries)
        image.paste(Image.fromarray(samples))
        image.info.pop("icc_profile", None)


def _has_16_bit_colour(image: Image.Image) -> bool:
    """Return whether Pillow will keep only each sample's high byte. It can be told only before loading."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImageFile):
        return 16 in image.tag_v2.get(ExifTags.Base.BitsPerSample, ())
    return any(tile.args in ("RGB;16B", "RGBA;16B", "LA;16B", ("RGB", 65535)) for tile in getattr(image, "tile", ()))


def _restore_low_bits(image: Image.Image, file: IO[bytes]) -> None:
    """Decode again with OpenCV if the picture lies in the lower 14 bits, as industrial cameras' 12-bit files do."""
    high = np.asarray(image)[..., :3]
    if high.max() > 64:
        return
    import cv2

    page = image.tell()
    _, pages = cv2.imdecodemulti(np.frombuffer(contents(file), np.uint8), cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    colour = np.asarray(pages[0][..., 2::-1], np.uint16) if pages else None
    # OpenCV misreads some layouts of TIFF, so it is believed only where it agrees with Pillow.
    if colour is None or colour.shape != high.shape or np.abs((colour >> 8).astype(np.int16) - high).max() > 1:
        raise UnreadableImageError("the image uses few of its 16 bits, in a layout that enface can't read; save as PNG")
    bands = [to_8_bits(colour), to_8_bits(pages[0][..., 3])] if image.mode == "RGBA" else [to_8_bits(colour)]
    image.paste(Image.fromarray(np.dstack(bands)))
