"""An altered copy of a photo, in its own format. Of its metadata only the orientation and the colour profile stay."""

import io
from typing import Any

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from enface.imaging.decoding import decode
from enface.imaging.encoding import encoded
from enface.imaging.reading import UPRIGHT, photo_errors, turn_of
from enface.support.arrays import Pixels

UNDONE = {Image.Transpose.ROTATE_90: Image.Transpose.ROTATE_270, Image.Transpose.ROTATE_270: Image.Transpose.ROTATE_90}
OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90, "speed": 8},
    "TIFF": {"compression": "tiff_adobe_deflate"},
}


def covered_photo(content: bytes, mask: Pixels) -> bytes:
    """Return a photo's main picture, grey where the upright `mask` isn't 0."""
    with photo_errors():
        image, _ = decode(io.BytesIO(content))
    kind, turn = "JPEG" if image.format in (None, "MPO") else image.format, turn_of(image)
    if turn is not None:
        mask = np.asarray(Image.fromarray(mask).transpose(UNDONE.get(turn, turn)))
    copy, options = _with_grey(image, mask > 0), dict(OPTIONS.get(kind, {}))
    if image.mode != "CMYK" and (profile := image.info.get("icc_profile")):
        options["icc_profile"] = profile
    if turn is not None:
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = next(tag for tag, each in UPRIGHT.items() if each == turn)
    if isinstance(image, JpegImagePlugin.JpegImageFile) and image.mode == copy.mode:
        # With its own tables, a JPEG loses next to nothing by being saved again.
        options |= {"quality": -1, "qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
    if kind != "HEIF":
        return encoded(copy, kind, **options)
    import pillow_heif

    copy.info.update(options)
    pillow_heif.from_pillow(copy).save(file := io.BytesIO(), quality=85, enc_params={"preset": "ultrafast"})
    return file.getvalue()


def _with_grey(image: Image.Image, mask: np.ndarray) -> Image.Image:
    if image.mode.startswith("I"):
        samples = np.array(image, np.uint16)
        samples[mask] = samples.max() // 2
        return Image.fromarray(samples)
    samples = np.array(image.convert("RGBA" if image.has_transparency_data else "L" if image.mode == "L" else "RGB"))
    samples[mask] = (128, 128, 128, 255) if image.has_transparency_data else 128
    if image.has_transparency_data:  # no detector has seen the colours of what is transparent
        samples[samples[:, :, 3] == 0] = 0
    return Image.fromarray(samples)
