"""What an index keeps when files are edited, moved, unmounted or excluded."""

import shutil

import numpy as np
import pytest
from PIL import Image

from tests.library.home import ADA
from tests.library.support import VIEWS
from tests.support import saved, studio, write_video

EDITS = {
    "resized": lambda photo: photo.resize((220, 220), Image.Resampling.LANCZOS),
    "turned": lambda photo: photo.rotate(90),
    "mirrored": lambda photo: photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "cropped": lambda photo: photo.crop((30, 10, 290, 280)),
    "rated": lambda photo: photo,
}


@pytest.mark.parametrize("is_moved", [False, True], ids=["in place", "moved"])
@pytest.mark.parametrize("edit", EDITS)
def test_decisions_follow_a_photo_through_an_edit(home, edit, is_moved):
    at = home.lines()
    home.decide("--face", at["2-1"]["id"], "--not", "Beatrix")
    home.decide("--face", at["3-1"]["id"], "--ignore")
    home.decide("--face", at["8-0"]["id"], "--is", "Cy")
    home.both("forget", "Adalheid")
    (folder := home.photos / "sorted" if is_moved else home.photos).mkdir(exist_ok=True)
    for stem in ("1-1", "2-1", "3-1", "8-0"):
        with Image.open(path := home.photos / f"{stem}.jpg") as photo:
            edited = EDITS[edit](photo.convert("RGB"))
        path.unlink()
        edited.save(folder / path.name, quality=80, comment="five stars")
    names = {stem: line["name"] for stem, line in home.lines().items()}
    assert names == {"2-0": "Beatrix", "2-1": None, "2-2": "Beatrix", "3-0": None, "3-2": None, "8-0": "Cy"}


def test_another_persons_photo_in_an_erased_ones_place_is_indexed(home):
    home.both("forget", "Adalheid")
    saved(home.photos / "1-0.jpg", studio(9, VIEWS[0]))
    assert "1-0" in home.lines()


def test_decisions_hold_in_a_video_and_after_it_is_rated(home):
    frame = np.hstack([studio(person, "smiling_right_3quarter", 200) for person in (1, 2, 3)])
    clip = write_video(home.folder / "clip.mp4", [frame] * 4)

    def seen():
        lines = home.both("identify", clip, "--json").lines
        return sorted({(line["box"][0] // 200, line["name"]) for line in lines})

    ids = {line["box"][0] // 200: line["id"] for line in home.both("group", clip, "--json").lines}
    assert seen() == [(0, "Adalheid"), (1, "Beatrix"), (2, None)]
    home.decide("--face", ids[1], "--not", "Beatrix")
    home.decide("--face", ids[2], "--is", "Cy")
    home.both("forget", "Adalheid")
    assert seen() == [(1, None), (2, "Cy")]
    clip.write_bytes(clip.read_bytes() + b"\0\0\0\x12freefive stars")
    assert seen() == [(1, None), (2, "Cy")]
    assert {line["box"][0] // 200 for line in home.both("group", clip, "--json").lines} == {1, 2}


@pytest.mark.parametrize("command", ["group", "identify"])
def test_a_photo_of_an_ignored_or_erased_face_is_not_said_to_have_none(home, command):
    home.decide("--face", home.lines()["8-0"]["id"], "--ignore")
    home.both("forget", "Adalheid")
    saved(home.photos / "wall.jpg", np.zeros((64, 64, 3), np.uint8))
    remarks = home.both(command, home.photos).err.splitlines()
    assert [line for line in remarks if "no face" in line] == [f"{home.photos}/wall.jpg: no face"]


@pytest.mark.parametrize("is_bare", [True, False])
@pytest.mark.parametrize("is_subfolder", [False, True])
def test_an_unmounted_disk_changes_nothing(home, caplog, is_subfolder, is_bare):
    before = home.lines()
    home.photos.rename(home.folder / "away")
    home.photos.mkdir()
    if not is_bare:
        (home.photos / "lost+found").mkdir()
        (home.photos / "NOT_MOUNTED").touch()
    for command in ("group", "identify"):
        caplog.clear()
        assert home.both(command, home.folder if is_subfolder else home.photos, "--exclude", "away").status == 0
        assert "may not be mounted" in caplog.text
    assert home.both("find", "Adalheid").status == 0
    shutil.rmtree(home.photos)
    (home.folder / "away").rename(home.photos)
    assert home.lines() == before


@pytest.mark.parametrize("is_left_empty", [True, False])
def test_a_folder_that_is_gone_for_good_leaves_the_index_once_it_is_excluded(home, is_left_empty):
    shutil.rmtree(home.photos)
    if is_left_empty:
        home.photos.mkdir()
    home.both("group", home.photos, "--exclude", home.folder.name)  # which lies above what is searched
    assert len(home.keys(ADA)) == 3
    home.both("group", home.photos, "--exclude", "photos")
    assert not home.keys(ADA)


def test_bins_our_own_heads_and_what_is_excluded_are_not_found(home):
    for folder in ("#recycle", "#snapshot", "@Recycle", "old"):
        shutil.copytree(home.photos, home.photos / folder, ignore=lambda _, names: set(names) - {"1-0.jpg"})
    home.both("group", home.photos, "-o", home.photos / "groups")
    assert len(home.both("find", "Adalheid", "--json").lines) == 4
    home.both("group", home.photos, "--exclude", "old")
    assert len(home.both("find", "Adalheid", "--json").lines) == 3
