"""Decoding a JPEG that lacks its end marker, as some phones write them."""

import io
import re

from PIL import Image

from enface.errors import UnreadableImageError

START, END = b"\xff\xd8", b"\xff\xd9"
# Arbitrary data under each restart marker, so that a decoder takes some of it wherever it ran short.
FILLER = b"".join(bytes(range(90, 122)) + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8))
SCAN_HEADER = re.compile(rb"\xff\xda\0(\x08\x01.{5}|\x0a\x02.{7}|\x0c\x03.{9}|\x0e\x04.{11})", re.DOTALL)


def decode_unterminated(content: bytes) -> Image.Image:
    """Decode a JPEG whose data is all there, and refuse one that was cut short.

    Given an end marker, libjpeg paints whatever is missing grey without a word. So the file is decoded twice, once
    with filler before the marker: the two agree only if the decoder needed nothing past the end.
    """
    content = content.removesuffix(b"\xff")
    image, padded = (Image.open(io.BytesIO(content + tail), formats=["JPEG"]) for tail in (END, FILLER + END))
    if (image.info.get("progressive") and not _has_every_scan(content, image)) or image.tobytes() != padded.tobytes():
        raise UnreadableImageError("the image is damaged (the file is cut short)")
    return image


def _has_every_scan(content: bytes, image: Image.Image) -> bool:
    """Return whether progressive scans bring all 64 coefficients of each component to their last bit."""
    finished = 0
    for header in SCAN_HEADER.findall(content, content.rfind(START)):  # an earlier start is the EXIF thumbnail's
        components, (first, last, bits) = header[1], header[-3:]
        if bits & 0x0F == 0:
            finished += components * (last - first + 1)
    return finished >= 64 * len(image.getbands())
