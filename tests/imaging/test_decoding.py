"""Odd but ordinary photo files: each is read rightly, or refused for its real cause."""

import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from enface.errors import ImageTooLargeError, OutOfMemoryError, PhotoError, UnreadableImageError
from enface.imaging.reading import Photo, read_photo
from enface.imaging.video import is_video
from tests.imaging.hdr import hdr_signal
from tests.support import encoded, rendered

Tag = ExifTags.Base
JPEGS = [{}, {"progressive": True}, {"restart_marker_blocks": 2}, {"progressive": True, "restart_marker_rows": 1}]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, about malformed metadata


@pytest.fixture(scope="module")
def picture():
    return rendered("Head A", 30, size=128)[:, :96]


def error_of(source, expected):
    return np.abs(read_photo(source).pixels - expected.astype(int)).mean()


def heic(picture, **options):
    pillow_heif.from_pillow(Image.fromarray(picture)).save(file := io.BytesIO(), quality=90, **options)
    return file.getvalue()


def tiff(*pages):
    """Write pages of (pixels, tags)."""
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as writer:
        for pixels, tags in pages:
            Image.fromarray(pixels).save(writer, "TIFF", tiffinfo=tags)
            writer.newFrame()
    return file.getvalue()


@pytest.mark.parametrize("options", JPEGS, ids=str)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("missing", [1, 2])
def test_a_jpeg_without_its_end_marker_is_read_whole(picture, options, mode, missing):
    (exif := Image.Exif())[Tag.Orientation] = 6
    content = encoded(Image.fromarray(picture).convert(mode), exif=exif, **options)
    assert error_of(content[:-missing], read_photo(content).pixels) == 0
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("options", JPEGS, ids=str)
def test_a_jpeg_cut_anywhere_in_its_data_is_refused(picture, options):
    content = encoded(picture[40:88, 24:72], **options)
    for length in range(1, len(content) - 4):
        with pytest.raises(UnreadableImageError):
            read_photo(content[:length])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIC"])
@pytest.mark.parametrize(
    "broken", [b"garbage!", b"MM\0*\xff\xff\xff\xff", b"MM\0*\0\0\0\x08\xff\xff", b"II+\0\0\0\0\0"]
)
def test_malformed_exif_does_the_pixels_no_harm(picture, kind, broken):
    (exif := Image.Exif())[Tag.Make] = "maker"
    block = exif.tobytes()
    content = heic(picture, exif=block) if kind == "HEIC" else encoded(picture, kind, exif=block)
    malformed = broken.ljust(len(block) - 6, b"\xff")
    assert block[6:] in content
    content = encoded(picture, kind, exif=malformed) if kind == "PNG" else content.replace(block[6:], malformed)
    assert error_of(content, picture) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("pointer", [ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo, ExifTags.IFD.Interop])
def test_the_orientation_outlives_a_broken_exif_directory(picture, kind, pointer):
    exif, order = Image.Exif(), "<" if kind == "TIFF" else ">"
    exif.update({Tag.Orientation: 3, Tag.ExposureProgram: 7})
    good, bad = (
        struct.pack(order + "HHIHH", Tag.ExposureProgram, 3, 1, 7, 0),
        struct.pack(order + "HHIi", pointer, 9, 1, -5),
    )
    if kind == "TIFF":
        content = encoded(picture[::-1, ::-1], kind, exif=exif).replace(good, bad)
    else:
        content = encoded(picture[::-1, ::-1], kind, exif=exif.tobytes().replace(good, bad))
    assert bad in content
    assert error_of(content, picture) < 4


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(
    ("ending", "channels"),
    [(".png", 1), (".png", 3), (".png", 4), (".tif", 1), (".tif", 3), (".tif", 4), (".pgm", 1), (".ppm", 3)],
)
def test_few_bits_stored_in_sixteen_fill_the_range(picture, ending, channels, bits):
    picture = picture[..., [1, 1, 1]] if channels == 1 else picture
    samples = np.rint(picture[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16)
    samples = np.dstack([samples, np.full(picture.shape[:2], 65535, np.uint16)])[..., :channels]
    assert error_of(cv2.imencode(ending, samples)[1].tobytes(), picture) < 1


@pytest.mark.parametrize("scale", [4, 257], ids=["unscaled", "scaled as the standard asks"])
def test_ten_bits_with_an_sbit_chunk_and_an_orientation(picture, scale):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    (exif := Image.Exif())[Tag.Orientation] = 6
    content = cv2.imencode(".png", np.rot90(picture)[..., ::-1] * np.uint16(scale))[1].tobytes()
    content = content[:33] + chunk(b"sBIT", bytes([10] * 3)) + chunk(b"eXIf", exif.tobytes()[6:]) + content[33:]
    assert error_of(content, picture) < 1


def test_a_dark_photo_of_eight_bits_stays_dark(picture):
    assert error_of(encoded(picture // 8, "PNG"), picture // 8) == 0


@pytest.mark.parametrize("order", [1, -1])
def test_the_main_page_of_a_tiff_is_read_and_not_its_thumbnail(picture, order):
    pages = [(picture[::4, ::4], {Tag.NewSubfileType: 1}), (picture, {})]
    assert error_of(tiff(*pages[::order]), picture) == 0


def test_a_tiff_of_several_pages_is_refused_unless_the_caller_chose_one(picture):
    content = tiff((picture, {}), (255 - picture, {}))
    with pytest.raises(UnreadableImageError, match="several pages"):
        read_photo(content)
    (image := Image.open(io.BytesIO(content))).seek(1)
    assert error_of(image, 255 - picture) == 0


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({Tag.DNGVersion: b"\1\4\0\0"}, "camera RAW"),
        ({Tag.Make: "NIKON", Tag.SubIFDs: 8}, "camera RAW"),
        ({}, "thumbnail"),
    ],
)
def test_a_preview_never_stands_for_the_picture(picture, tags, cause):
    content = encoded(picture, "TIFF", tiffinfo={Tag.NewSubfileType: 1, **tags})
    with pytest.raises(UnreadableImageError, match=cause):
        read_photo(content)
    with pytest.raises(UnreadableImageError, match="thumbnail"):
        read_photo(Image.open(io.BytesIO(content)))


def test_a_phones_jpeg_with_a_second_picture_gives_the_first(picture):
    content = encoded(picture, "MPO", save_all=True, append_images=[Image.new("RGB", (24, 32))])
    assert error_of(content, picture) < 4


@pytest.mark.parametrize(
    ("head", "cause"),
    [(b"\0\0\0\x18ftypcrx ", "camera RAW"), (b"\xff\x0a", "JPEG XL"), (b"8BPS", "format"), (b"\x06\x0e+4", "to MP4")],
)
def test_a_format_that_is_not_read_is_named(head, cause):
    assert not is_video(head + bytes(99))
    with pytest.raises(UnreadableImageError, match=cause):
        read_photo(head + bytes(99))


def test_a_tiled_and_turned_heic_comes_out_whole_with_its_focal_length():
    upright = rendered("Head A")[:, :280]
    (exif := Image.Exif())[Tag.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[Tag.FocalLengthIn35mmFilm] = 26
    content = heic(np.rot90(upright), exif=exif.tobytes(), tile_size=128)
    assert b"grid" in content
    assert error_of(content, upright) < 4
    assert read_photo(content).focal == pytest.approx(274, abs=1)


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_an_hdr_heic_looks_like_its_original(picture, transfer):
    image = pillow_heif.from_bytes("RGB;16", picture.shape[1::-1], hdr_signal(picture, transfer).tobytes())
    colour = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
    image.save(file := io.BytesIO(), quality=95, **colour)
    assert error_of(file.getvalue(), picture) < 4


def test_reading_a_jpeg_loads_no_other_decoder(picture):
    script = (
        "import sys; from enface.imaging.media import read_media; read_media(sys.stdin.buffer);"
        "assert not {'av', 'cv2', 'pillow_heif'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], input=encoded(picture), check=True)


@pytest.mark.parametrize("shape", [(1, 2_000_000), (60_000, 2), (10, 1001)])
def test_an_absurd_shape_is_refused(shape):
    pixels = np.zeros((*shape, 3), np.uint8)
    for source in (encoded(pixels, "PNG"), pixels, Image.fromarray(pixels), Photo(pixels)):
        with pytest.raises(ImageTooLargeError, match="100 times"):
            read_photo(source)


def test_a_long_panorama_is_read():
    assert read_photo(encoded(Image.new("L", (16_000, 400)))).pixels.shape == (400, 16_000, 3)


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory when reading image file")])
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_lack_of_memory_is_not_called_damage(picture, monkeypatch, kind, error):
    def fail(*_):
        raise error

    content = encoded(picture, kind)
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", fail)
    with pytest.raises(OutOfMemoryError, match="memory ran out") as raised:
        read_photo(content)
    assert raised.value.code == "out_of_memory"
    assert isinstance(raised.value, PhotoError)  # so a batch goes on
