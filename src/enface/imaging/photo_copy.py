"""An altered copy of a photo, in its own format. Of its metadata only the orientation and the colour profile stay."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from enface.errors import UnreadableImageError
from enface.imaging.decoding import colour_code_points, decode
from enface.imaging.encoding import encoded
from enface.imaging.metadata import UPRIGHT_FROM_STORED
from enface.imaging.planes import Alter, Plane
from enface.imaging.reading import UPRIGHT, Photo, photo_errors, read_photo, turn_of
from enface.imaging.tones import BT709_FROM_WIDE, HDR_TRANSFERS, in_srgb
from enface.imaging.video import upright_view
from enface.support.arrays import Array

OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90, "speed": 8},
    "TIFF": {"compression": "tiff_adobe_deflate"},
}
ANIMATED_FORMATS = ("GIF", "WEBP", "PNG", "AVIF")  # the others' further pictures are pages, previews or depth maps
GREYS: dict[str, int | tuple[int, ...]] = {"L": 128, "RGB": 128, "RGBA": (128, 128, 128, 255), "CMYK": (0, 0, 0, 128)}
FAINTEST_ALPHA = 8  # of 255. What is fainter can't be seen, but a program could bring it out.


def appearances(content: bytes) -> Iterator[Photo]:
    """Yield a photo as it is usually shown, and then in the other ways that may bring a face out of transparency."""
    image = _decoded(content)
    yield read_photo(image)
    if _mode(image) != "RGBA":
        return
    samples = _upright(_samples(image), _orientation(image))
    colours = samples[..., :3]
    alpha = samples[..., 3:]
    if alpha.min() == 255:
        return
    yield Photo((colours * alpha.astype(np.uint16) // 255).astype(np.uint8))  # on black
    yield Photo(np.ascontiguousarray(colours))  # made opaque
    yield from _drawn_in_opacity(alpha)


def _drawn_in_opacity(alpha: Array) -> Iterator[Photo]:
    """Yield what the partly transparent pixels draw, as a watermark does: at full contrast, in light and in dark."""
    partial = alpha[(alpha > 0) & (alpha < 255)]
    if not partial.size:
        return
    faintest, strongest = np.percentile(partial, [1, 99])
    if faintest < strongest:
        levels = np.interp(np.arange(256), [faintest, strongest], [0, 255]).astype(np.uint8)
        yield read_photo(levels[alpha])
        yield read_photo(255 - levels[alpha])


def altered_photo(content: bytes, alter: Alter) -> bytes:
    """Return a copy of a photo's main picture, after `alter` has had its samples."""
    image = _decoded(content)
    with photo_errors():
        samples = _samples(image)
    mode = _mode(image)
    orientation = _orientation(image)
    upright = _upright(samples, orientation)
    bits = max(int(samples.max()).bit_length(), 8)  # cameras store 10 to 14 bits in 16
    alter(Plane(upright, (upright.shape[1], upright.shape[0]), GREYS.get(mode, 2 ** (bits - 1)), bits))

    kind = "JPEG" if image.format in (None, "MPO") else str(image.format)
    options = dict(OPTIONS.get(kind, {}))
    primaries, transfer = colour_code_points(image, io.BytesIO(content)) or (0, 0)
    if profile := image.info.get("icc_profile"):
        options["icc_profile"] = profile
    elif primaries in BT709_FROM_WIDE and transfer not in HDR_TRANSFERS and mode in ("RGB", "RGBA"):
        samples[..., :3] = in_srgb(samples[..., :3], primaries)  # HDR was converted as it was decoded
    elif kind == "PNG" and not transfer and "srgb" not in image.info:
        options["pnginfo"] = _colour_chunks(image)
    if mode == "I;16" and "transparency" in image.info:  # one grey that stands for it
        options["transparency"] = image.info["transparency"]
    if orientation != 1:
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # With its own tables, a JPEG loses next to nothing by being saved again.
        options |= {"quality": -1, "qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
    copy = Image.frombuffer(mode, image.size, samples, "raw", mode, 0, 1)
    return _as_heif(copy, options) if kind == "HEIF" else encoded(copy, kind, **options)


def _decoded(content: bytes) -> Image.Image:
    with photo_errors():
        image, _ = decode(io.BytesIO(content))
        if image.format in ANIMATED_FORMATS and getattr(image, "is_animated", False):
            raise UnreadableImageError("it is animated, and a copy would be a still; convert it to a video first")
    return image


def _orientation(image: Image.Image) -> int:
    turn = turn_of(image)
    return next((tag for tag, each in UPRIGHT.items() if each == turn), 1)


def _upright(samples: Array, orientation: int) -> Array:
    return upright_view(samples, np.transpose(UPRIGHT_FROM_STORED[orientation]))


def _mode(image: Image.Image) -> str:
    """Return the mode of an image's copy."""
    if image.mode.startswith("I"):
        return "I;16"
    if image.has_transparency_data:
        return "RGBA"
    return image.mode if image.mode in GREYS else "RGB"


def _samples(image: Image.Image) -> Array:
    mode = _mode(image)
    if mode == "I;16":
        return np.array(image, "<u2")
    samples = np.array(image if image.mode == mode else image.convert(mode))
    if mode == "RGBA":
        samples[samples[..., 3] < FAINTEST_ALPHA] = 0
    return samples


def _colour_chunks(image: Image.Image) -> PngImagePlugin.PngInfo:
    """Return the gamma and the primaries that a PNG may state in place of a profile."""
    chunks = PngImagePlugin.PngInfo()
    for name, key in ((b"gAMA", "gamma"), (b"cHRM", "chromaticity")):
        stated = image.info.get(key)
        if isinstance(stated, float | tuple):  # and not a text of that name
            values = [round(100_000 * each) for each in np.atleast_1d(stated)]
            chunks.add(name, struct.pack(f">{len(values)}I", *values))
    return chunks


def _as_heif(picture: Image.Image, options: dict[str, Any]) -> bytes:
    import pillow_heif

    picture.info.update(options)
    file = io.BytesIO()
    pillow_heif.from_pillow(picture).save(file, quality=85, enc_params={"preset": "ultrafast"})
    return file.getvalue()
