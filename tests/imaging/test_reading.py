import io
import pickle
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from enface import find_faces
from enface.errors import ImageTooLargeError, PhotoError, UnreadableImageError
from enface.imaging.reading import LargeJpeg, read_photo
from enface.imaging.video import is_video
from tests.support import encoded, london, rendered

Turn = Image.Transpose
STORED_AS = [
    Turn.FLIP_LEFT_RIGHT,
    Turn.ROTATE_180,
    Turn.FLIP_TOP_BOTTOM,
    Turn.TRANSPOSE,
    Turn.ROTATE_90,
    Turn.TRANSVERSE,
    Turn.ROTATE_270,
]


def heic(picture, **options):
    pillow_heif.from_pillow(picture).save(
        file := io.BytesIO(), quality=85, enc_params={"preset": "ultrafast"}, **options
    )
    return file.getvalue()


def sixteen_bit(picture):
    return Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)


def tagged(tag, value, directory=None):
    exif = Image.Exif()
    (exif.get_ifd(directory) if directory else exif)[tag] = value
    return exif


FORMS = {
    "progressive": lambda p: encoded(p, progressive=True),
    "cmyk": lambda p: encoded(p.convert("CMYK")),
    "png alpha": lambda p: encoded(p.convert("RGBA"), "PNG"),
    "png palette": lambda p: encoded(p.quantize(), "PNG"),
    "png grey": lambda p: encoded(p.convert("L"), "PNG"),
    "png grey alpha": lambda p: encoded(p.convert("LA"), "PNG"),
    "png 16": lambda p: encoded(sixteen_bit(p), "PNG"),
    "webp": lambda p: encoded(p, "WEBP"),
    "avif": lambda p: encoded(p, "AVIF", speed=10),
    "heic": heic,
    "tiff": lambda p: encoded(p, "TIFF", compression="tiff_lzw"),
    "tiff 16": lambda p: encoded(sixteen_bit(p), "TIFF"),
    "bmp": lambda p: encoded(p, "BMP"),
    "gif": lambda p: encoded(p, "GIF"),
    "pgm": lambda p: encoded(p.convert("L"), "PPM"),
    "pgm 16": lambda p: encoded(sixteen_bit(p), "PPM"),
    "sideways": lambda p: encoded(p.transpose(Turn.ROTATE_90)),
    "other way": lambda p: encoded(p.transpose(Turn.ROTATE_270)),
    "upside down": lambda p: encoded(p.transpose(Turn.ROTATE_180)),
    "fills the frame": lambda p: encoded(p.crop(find_faces(p)[0].box)),
    "cut by the edge": lambda p: encoded(p.crop((find_faces(p)[0].box[0] + 40, 0, *p.size))),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_name_whatever_the_file_is_called(london_gallery, tmp_path, form):
    (path := tmp_path / "Zoë 山田 #1.JPEG").write_bytes(FORMS[form](Image.open(london(4, "smiling_front"))))
    assert not is_video(path)
    assert [match.name for match in london_gallery.identify(path)] == ["004"]


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_every_orientation_comes_out_upright(orientation, kind):
    upright = rendered("Head A", 30, size=128)[:, :96]
    stored, exif = (
        Image.fromarray(upright).transpose(STORED_AS[orientation - 2]),
        tagged(ExifTags.Base.Orientation, orientation),
    )
    content = heic(stored, exif=exif.tobytes()) if kind == "HEIC" else encoded(stored, kind, exif=exif)
    for source in (content, Image.open(io.BytesIO(content))) if kind != "HEIC" else (content,):
        assert np.abs(read_photo(source).pixels - upright.astype(int)).mean() < 4


def test_the_focal_length_comes_from_exif():
    exif = tagged(ExifTags.Base.FocalLengthIn35mmFilm, 26, ExifTags.IFD.Exif)
    assert read_photo(encoded(Image.new("RGB", (360, 240)), exif=exif)).focal == pytest.approx(260, rel=0.001)


def test_arrays_as_people_hold_them():
    pixels = rendered("Head A")
    [expected] = find_faces(pixels)
    rgba, bgr = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]), pixels[:, :, ::-1].copy()
    for array in (rgba, bgr[:, :, ::-1], np.asfortranarray(pixels)):
        assert find_faces(array)[0].points == pytest.approx(expected.points)
    for grey in (pixels[:, :, 1], pixels[:, :, 1:2]):
        assert find_faces(grey)[0].points == pytest.approx(expected.points, abs=4)


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9, 3)), np.zeros((9, 9), np.uint16), np.zeros((3, 9, 9), np.uint8), None]
)
def test_an_ambiguous_array_is_told_what_to_pass(array):
    with pytest.raises(UnreadableImageError, match="pass "):
        read_photo(array)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_a_truncated_file_is_unreadable(kind):
    content = encoded(rendered("Head A"), kind)
    with pytest.raises(UnreadableImageError):
        read_photo(content[: len(content) // 2])


@pytest.mark.parametrize(
    ("source", "cause"), [(b"", "empty"), (b"hello", "not an image"), ("nowhere.jpg", "No such file")]
)
def test_other_bad_input_names_its_cause(source, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        read_photo(source)


@pytest.mark.parametrize("side", [16_000, 60_000])
@pytest.mark.filterwarnings("ignore")
def test_a_huge_image_is_refused_from_its_header(side):
    small, header = (
        encoded(Image.new("RGB", (1, 1)), "PNG"),
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0),
    )
    with pytest.raises(ImageTooLargeError):
        read_photo(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


@given(
    st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "PPM"]),
    st.lists(st.tuples(st.integers(0, 150), st.integers(0, 255))),
)
@pytest.mark.filterwarnings("ignore")
def test_damage_gives_pixels_or_a_photo_error(kind, changes):
    content = bytearray(encoded(rendered("Head A", size=32), kind))
    for place, value in changes:
        content[place] = value
    try:
        pixels = read_photo(content).pixels
    except PhotoError:
        return
    assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


@given(st.binary(max_size=300))
def test_no_jpeg_is_taken_for_a_video(rest):
    assert not is_video(b"\xff\xd8\xff\xe0\0\x10JFIF" + rest)


@pytest.fixture(scope="module")
def large():
    """A smooth picture of 5 megapixels with no symmetry, and sides of odd length."""
    corners = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(corners).resize((2601, 1951), Image.Resampling.BILINEAR)


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_a_large_jpeg_is_decoded_at_half_size_and_whole_only_when_asked(large, orientation, monkeypatch):
    exif = tagged(ExifTags.Base.Orientation, orientation)
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 26
    content = encoded(large, exif=exif)
    truth = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    with monkeypatch.context() as patched:
        patched.setattr(LargeJpeg, "pixels", None)
        photo = pickle.loads(pickle.dumps(read_photo(content)))
        assert photo.size == truth.shape[1::-1]
        assert photo.focal == pytest.approx(1954, abs=2)
        assert np.abs(photo.halved.pixels - truth[::2, ::2].astype(np.int16)).mean() < 1.5
    assert np.array_equal(photo.pixels, truth)


def test_a_large_jpeg_may_lack_its_end_marker_but_not_its_data(large):
    content = encoded(large)
    assert np.array_equal(read_photo(content[:-2]).pixels, read_photo(content).pixels)
    with pytest.raises(UnreadableImageError, match="cut short"):
        read_photo(content[: len(content) // 2])


@pytest.mark.parametrize("mode", ["L", "CMYK"])
def test_a_large_jpeg_in_other_colours_is_rgb_at_both_sizes(large, mode):
    photo, truth = read_photo(encoded(large.convert(mode))), np.asarray(large.convert(mode).convert("RGB"), np.int16)
    assert np.abs(photo.halved.pixels - truth[::2, ::2]).mean() < 2
    assert np.abs(photo.pixels - truth).mean() < 2
