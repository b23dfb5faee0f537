"""Bringing a video's pictures into the form in which its copy is encoded."""

import struct
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from enface.imaging.planes import Plane
from enface.imaging.tones import BT709, HDR_TRANSFERS, tone_mapped
from enface.imaging.video import reformatted, upright_view
from enface.support.arrays import Array, Pixels

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter

COLOUR_TAGS = ("color_range", "color_primaries", "color_trc", "colorspace")
LIMITED_RANGE = 1
BLACK = (16, 128, 128)  # Y, U and V in 8 bits


def from_rgb(pixels: Pixels) -> "VideoFrame":
    import av

    picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
    picture.color_primaries = picture.color_trc = BT709
    return picture


def converted(picture: "VideoFrame", pixel_format: str, converter: "VideoReformatter") -> "VideoFrame":
    """Return a picture that may be written to, in a YUV format of limited range. In 8 bits, HDR is tone-mapped."""
    if picture.color_trc in HDR_TRANSFERS and pixel_format == "yuv420p":
        signal = reformatted(picture, converter, format="rgb48le").to_ndarray()
        picture = from_rgb(tone_mapped(signal, picture.color_trc, picture.color_primaries))
    is_rgb = picture.format.is_rgb or picture.format.has_palette
    result = reformatted(
        picture,
        converter,
        format=pixel_format,
        src_color_range=picture.color_range,
        dst_color_range=LIMITED_RANGE,
        dst_colorspace=BT709 if is_rgb else None,
    )
    result.make_writable()  # the decoder still needs its own
    return result


def planes_of(picture: "VideoFrame", shown_size: tuple[int, int], matrix: Array) -> list[Plane]:
    bits = picture.format.components[0].bits
    return [
        Plane(upright_view(samples, matrix), shown_size, 2 ** (bits - 1), bits, is_chroma=number > 0)
        for number, samples in enumerate(_samples(picture))
    ]


def fitted(picture: "VideoFrame", size: tuple[int, int], stretch: Fraction = Fraction(1)) -> "VideoFrame":
    """Return a new frame of this even size, with the picture in its middle at its own proportions.

    `stretch` is how much wider in shape the picture's pixels are than the frame's.
    Being new, it has none of the original's side data, such as captions, which an encoder would pass on.
    """
    import av

    frame = av.VideoFrame(*size, picture.format.name)
    for tag in COLOUR_TAGS:
        setattr(frame, tag, getattr(picture, tag))
    is_same = stretch == 1 and even_size(picture.width, picture.height) == size
    zoom = min(size[0] / (picture.width * float(stretch)), size[1] / picture.height)
    zooms = np.array([zoom, zoom * float(stretch)])  # down and across
    extra_bits = picture.format.components[0].bits - 8
    for source, target, black in zip(_samples(picture), _samples(frame), BLACK, strict=True):
        rows, columns = target.shape
        if is_same:
            target[:] = source[:rows, :columns]
            continue
        height, width = np.clip(np.rint(zooms * source.shape), 1, target.shape).astype(int).tolist()
        top = (rows - height) // 2
        left = (columns - width) // 2
        target[:] = black << extra_bits
        target[top : top + height, left : left + width] = cv2.resize(source, (width, height))
    return frame


def even_size(width: int, height: int) -> tuple[int, int]:
    """Return the size less an odd row or column, since players take only colours that are halved both ways."""
    return max(width - width % 2, 2), max(height - height % 2, 2)


def hdr10_options(picture: "VideoFrame") -> list[str]:
    """Return x265's options for the mastering display and the light levels, by which a screen shows HDR10."""
    options = []
    if display := picture.side_data.get("MASTERING_DISPLAY_METADATA"):
        *fractions, has_primaries, has_luminance = struct.unpack_from("22i", bytes(display))
        if has_primaries and has_luminance:
            values = np.divide(fractions[::2], fractions[1::2])
            red, green, blue, white = ("({:.0f},{:.0f})".format(*xy) for xy in 50_000 * values[:8].reshape(4, 2))
            darkest, brightest = 10_000 * values[8:]
            options.append(f"master-display=G{green}B{blue}R{red}WP{white}L({brightest:.0f},{darkest:.0f})")
    if levels := picture.side_data.get("CONTENT_LIGHT_LEVEL"):
        options.append("max-cll={},{}".format(*struct.unpack_from("2I", bytes(levels))))
    return options


def _samples(picture: "VideoFrame") -> list[Array]:
    kind = np.uint16 if picture.format.components[0].bits > 8 else np.uint8
    planes: Any = picture.planes
    return [np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width] for plane in planes]
