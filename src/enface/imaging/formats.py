"""Telling what a file holds from its first bytes, whatever it is called."""

import re
from enum import Enum, auto
from typing import IO

from enface.imaging import tiff

HEAD_BYTES = 2048


class Kind(Enum):
    IMAGE = auto()  # in one of Pillow's own formats
    HEIF = auto()
    VIDEO = auto()
    RAW = auto()
    JPEG_XL = auto()
    OTHER_IMAGE = auto()  # in a format that isn't read
    OTHER_VIDEO = auto()
    UNKNOWN = auto()


TIFF = rb"II[*+]\0|MM\0[*+]"
# The first match counts: several formats share the containers of TIFF and MP4.
SIGNATURES = (
    (Kind.RAW, rb"II\*\0.{4}CR\x02|.{4}ftypcrx |.{6}HEAPCCDR|FUJIFILMCCD-RAW|IIR[OS]\x08|MMOR\0|IIU\0|FOVb|\0MRM"),
    (Kind.JPEG_XL, rb"\xff\x0a|\0\0\0\x0cJXL "),
    (Kind.IMAGE, rb"\xff\xd8\xff|\x89PNG|RIFF.{4}WEBP|GIF8[79]a|BM|P[1-6f]\s|" + TIFF),
    (Kind.IMAGE, rb".{4}ftyp(avi[fs]|m[is]f1(.{4}){1,8}avi[fs])"),
    (Kind.HEIF, rb".{4}ftyp(he[iv][cxms]|m[is]f1)"),
    # JPEG 2000, Photoshop, OpenEXR, JPEG XR, QOI, GIMP, Radiance and DICOM
    (Kind.OTHER_IMAGE, rb"\0\0\0\x0cjP  |\xffO\xffQ|8BPS|v/1\x01|II\xbc|qoif|gimp xcf|#\?RADIANCE|.{128}DICM"),
    (Kind.VIDEO, rb".{4}(ftyp|moov|mdat|wide)|RIFF.{4}AVI |\x1aE\xdf\xa3|\0\0\x01\xba|0&\xb2u|OggS|FLV\x01"),
    # A transport stream may start anywhere, so it is known by five packet headers in step.
    *((Kind.VIDEO, rb".{0,%d}?(G..[\x10-\x3f].{%d}){5}" % (size, size - 4)) for size in (188, 192, 204)),
    # MXF, DV, bare H.264 or HEVC, Y4M, IVF and RealMedia
    (Kind.OTHER_VIDEO, rb"\x06\x0e\+4|\x1f\x07\0|\0\0\0\x01[\x09\x27\x40\x46\x67]|YUV4MPEG2|DKIF|\.RMF"),
)


def kind_of(file: IO[bytes]) -> Kind:
    """Return what a seekable file holds, and leave it at its start."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    is_raw = re.match(TIFF, head) and tiff.is_camera_raw(file)
    file.seek(0)
    if is_raw:
        return Kind.RAW
    return next((kind for kind, signature in SIGNATURES if re.match(signature, head, re.DOTALL)), Kind.UNKNOWN)
