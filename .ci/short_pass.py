"""A short pass over photos, video, a head and the server, for the wheel that `unpinned` installs."""

import sys
from pathlib import Path

import pillow_heif
import pytest
from PIL import Image

import enface as library
from enface.imaging.video import Clip
from tests.support import encoded, enface, rendered, saved, with_sound
from tests.web.serving import serving


def succeeded(*arguments):
    run = enface(*arguments, "--json")
    assert run.status == 0, run.out + run.err
    return run.lines


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery")
    photos = [saved(folder / f"{yaw}.jpg", rendered("Head A", yaw)) for yaw in (0, 30)]
    succeeded("enroll", "Ada", *photos, "-g", folder / "people.db")
    return folder / "people.db"


def test_it_is_the_wheel_that_runs():
    assert Path(library.__file__).is_relative_to(sys.prefix)


def test_photos_are_named_and_drawn(gallery, tmp_path):
    pillow_heif.from_pillow(Image.fromarray(rendered("Head A", -45))).save(tmp_path / "ada.heic")
    photos = [tmp_path / "ada.heic", saved(tmp_path / "stranger.jpg", rendered("stranger"))]
    lines = succeeded("identify", *photos, "-g", gallery, "--draw", tmp_path / "drawn")
    assert [line["name"] for line in lines] == ["Ada", None]
    assert len(list((tmp_path / "drawn").iterdir())) == 2


def test_a_strangers_photo_is_refused(tmp_path):
    photos = [rendered("Head A"), rendered("Head A", 30), rendered("stranger")]
    with library.Gallery(tmp_path / "people.db") as people:
        assert list(people.review("Ada", photos).photos) == [2]


def test_a_video_with_undecodable_metadata_is_named_drawn_and_redacted(gallery, tmp_path):
    clip = with_sound(tmp_path / "clip.mp4", [rendered("Head A")] * 4)
    clip.write_bytes(clip.read_bytes().replace(b"private", b"priv\xe9 \xff"))
    lines = succeeded("identify", clip, "-g", gallery, "--draw", tmp_path / "drawn")
    assert [line["name"] for line in lines] == ["Ada"] * 4
    succeeded("redact", clip, "-o", tmp_path / "redacted")
    for folder in ("drawn", "redacted"):
        assert len(list(Clip(tmp_path / folder / "clip.mp4").frames())) == 4


def test_a_head_is_fitted_saved_and_shown_from_the_front(tmp_path):
    head = library.reconstruct(rendered("Head A", 30))
    head.save(tmp_path / "head.glb")
    assert (tmp_path / "head.glb").read_bytes().startswith(b"glTF")
    portrait = head.render(0, 0, 240)
    assert library.find_faces(portrait)[0].pose.yaw == pytest.approx(0, abs=6)


def test_the_server_gives_its_page_and_names_a_face(gallery):
    with serving(gallery) as server:
        assert "<title>enface</title>" in server.client.get("/").text
        assert "/api/identify" in server.client.get("/openapi.json").json()["paths"]
        [line] = server.client.post("/api/identify", files={"photo": encoded(rendered("Head A", 15))}).json()
        assert line["name"] == "Ada"
        assert server.client.post("/api/identify").json()["error"] == "bad_argument"
        assert "Traceback" not in server.log.read_text()
