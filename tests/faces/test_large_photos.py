"""Photos of a phone's size, which are searched at a smaller size and decoded in full only for a small face."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.scenes import as_a_phone_saves, mosaic, with_person
from enface import Engine, find_faces
from enface.imaging.reading import LargeJpeg, read_photo
from tests.support import data_with, london


@pytest.fixture(scope="module")
def scenery():
    return mosaic(sorted((data_with("animals") / "animals").iterdir())[::2], 2)


@pytest.fixture(scope="module")
def portrait(scenery):
    return as_a_phone_saves(with_person(scenery, london(5, "smiling_front"), 600, (1800, 1400)))


@pytest.mark.parametrize("place", [(110, 110), (3890, 2890), (2000, 1500), (620, 640)], ids=str)
def test_a_90_pixel_face_anywhere_in_twelve_megapixels(london_gallery, scenery, place):
    [match] = london_gallery.identify(as_a_phone_saves(with_person(scenery, london(5, "smiling_front"), 90, place)))
    x0, y0, x1, y1 = match.box
    assert (match.name, x0 < place[0] < x1, y0 < place[1] < y1) == ("005", True, True)
    assert y1 - y0 == pytest.approx(90, abs=8)


@pytest.mark.parametrize(("height", "turns"), [(90, 1), (90, 2), (300, -1), (1200, 1)])
def test_twelve_megapixels_on_their_side(london_gallery, scenery, height, turns):
    upright = with_person(scenery, london(4, "smiling_left_3quarter"), height, (1500, 1500))
    [match] = london_gallery.identify(np.rot90(upright, turns))
    assert match.name == "004"
    assert abs((match.pose.roll + 90 * turns + 180) % 360 - 180) < 10


def test_a_small_face_is_found_behind_a_large_one(london_gallery, scenery):
    scene = with_person(scenery, london(4, "smiling_front"), 900, (1200, 1500))
    scene = with_person(scene, london(6, "smiling_front"), 90, (3300, 700))
    assert [match.name for match in london_gallery.identify(as_a_phone_saves(scene))] == ["004", "006"]


def test_a_49_megapixel_photo(london_gallery):
    huge = cv2.resize(read_photo(london(6, "smiling_front")).pixels, (7000, 7000))
    assert [match.name for match in london_gallery.identify(huge)] == ["006"]


def test_neither_a_large_face_nor_none_needs_the_whole_jpeg_decoded(portrait, scenery, monkeypatch):
    monkeypatch.setattr(LargeJpeg, "pixels", None)
    assert (len(find_faces(portrait)), len(find_faces(as_a_phone_saves(scenery)))) == (1, 0)


def test_a_face_in_the_half_lies_where_it_does_in_the_whole(portrait):
    [half], [whole] = Engine().faces_in(portrait), find_faces(Image.open(io.BytesIO(portrait)))
    detailed = half.in_full_detail()
    assert (detailed.pixels.shape, half.as_json()["size"]) == ((3000, 4000, 3), [4000, 3000])
    assert detailed.points == pytest.approx(half.points)
    assert np.linalg.norm(half.points - whole.points, axis=1).mean() < 0.5 * whole.photo_pixels_per_mm
    assert detailed.pose.error_from(whole.pose) < 0.5


def test_a_path_its_bytes_and_its_open_file_give_the_same_crop(portrait, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(portrait)
    with path.open("rb") as file:
        crops = {find_faces(source)[0].pixels.tobytes() for source in (path, portrait, file)}
    assert len(crops) == 1


@pytest.mark.parametrize(("orientation", "size"), [(3, (2400, 2399)), (6, (2399, 2400))])
def test_a_large_jpeg_whose_half_is_square_has_its_upright_size(orientation, size):
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("RGB", (2400, 2399)).save(file := io.BytesIO(), "JPEG", exif=exif)
    photo = read_photo(file.getvalue())
    assert isinstance(photo, LargeJpeg)
    assert photo.size == photo.pixels.shape[1::-1] == size
