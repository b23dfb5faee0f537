"""How a photo's pixels are stored, and the XMP that it carries, from its header."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from enface.errors import UnreadableImageError
from enface.imaging import tiff
from enface.imaging.decoding import REFUSALS, open_image
from enface.imaging.formats import Kind, kind_of
from enface.imaging.reading import photo_errors
from enface.imaging.sources import opened

# By EXIF orientation: the matrix that takes a stored point, measured from the picture's centre, to where it is shown.
UPRIGHT_FROM_STORED = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, -1), (1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, 1), (-1, 0)),
}
SIDEWAYS = (5, 6, 7, 8)
MAX_HEIF_HEADER = 2**22


@dataclass(frozen=True)
class Metadata:
    size: tuple[int, int]  # of the upright photo
    orientation: int  # EXIF's, from 1 to 8: how the stored pixels are turned to show them
    xmp: bytes  # empty where it has none


def read_metadata(path: Path) -> Metadata:
    with photo_errors(), opened(path) as file:
        if (kind := kind_of(file)) in REFUSALS:
            raise UnreadableImageError(REFUSALS[kind])
        if kind is Kind.HEIF:
            from pillow_heif.as_plugin import HeifImageFile

            orientation = _heif_orientation(file)
            heif = HeifImageFile(file)  # type: ignore[no-untyped-call]
            return Metadata(heif.size, orientation, _xmp(heif))
        image, orientation = open_image(file), 1
        if isinstance(image, TiffImageFile):
            tiff.seek_main_page(image)
        with suppress(Exception):  # malformed EXIF is ignored, as it is when the pixels are read
            tagged = image.getexif()[ExifTags.Base.Orientation]
            orientation = int(tagged) if tagged in UPRIGHT_FROM_STORED else 1
        width, height = image.size
        is_stored_size = orientation in SIDEWAYS and not isinstance(image, TiffImageFile)  # Pillow turns a TIFF itself
        return Metadata((height, width) if is_stored_size else (width, height), orientation, _xmp(image))


def _xmp(image: Image.Image) -> bytes:
    packet = image.info.get("xmp")
    return packet.rstrip(b"\0") if isinstance(packet, bytes) else b""


def _heif_orientation(file: IO[bytes]) -> int:
    """Return the orientation that a HEIF's own turns and mirrorings amount to. Decoders follow those, and not EXIF."""
    meta = dict(_boxes(dict(_boxes(file.read(MAX_HEIF_HEADER))).get(b"meta", b"")[4:]))
    file.seek(0)
    if b"pitm" not in meta or b"iprp" not in meta:
        return 1
    tables = dict(_boxes(meta[b"iprp"]))
    properties, matrix = list(_boxes(tables[b"ipco"])), np.eye(2, dtype=int)
    for number in _properties_of(int.from_bytes(meta[b"pitm"][4:]), tables[b"ipma"]):
        match properties[number - 1]:
            case b"irot", turns:  # anticlockwise
                matrix = np.linalg.matrix_power(np.array(UPRIGHT_FROM_STORED[8]), turns[0] & 3) @ matrix
            case b"imir", axis:
                matrix = np.array(UPRIGHT_FROM_STORED[2 if axis[0] & 1 else 4]) @ matrix
    return next(orientation for orientation, each in UPRIGHT_FROM_STORED.items() if np.array_equal(each, matrix))


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and the content of each ISO base media box."""
    start = 0
    while start + 8 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, start)
        if size < 8:  # a box of picture data, which is too long for 32 bits or runs to the file's end
            return
        yield kind, content[start + 8 : start + size]
        start += size


def _properties_of(item: int, associations: bytes) -> list[int]:
    """Return the numbers of an item's properties, from an `ipma` box."""
    id_bytes, number_bytes, start = 4 if associations[0] else 2, 2 if associations[3] & 1 else 1, 8
    while start < len(associations):
        first = start + id_bytes + 1
        end = first + associations[first - 1] * number_bytes
        if int.from_bytes(associations[start : first - 1]) == item:
            entries = (int.from_bytes(associations[at : at + number_bytes]) for at in range(first, end, number_bytes))
            return [number for entry in entries if (number := entry % 2 ** (8 * number_bytes - 1))]
        start = end
    return []
