import os
from collections import Counter

import pytest
from PIL import ExifTags

from enface.errors import BadArgumentError
from enface.imaging.folders import LOOSE, OTHER_VIDEO, OWN_OUTPUT, REASONS, labelled_media, media_in
from enface.imaging.formats import Kind
from tests.support import encoded, rendered, saved


def test_clutter_and_link_loops_are_passed_over(tmp_path):
    photos = [
        saved(tmp_path / name, rendered("Head A", size=32))
        for name in ("a/Zoë 山田 #1.JPEG", "a/deep/no ending", "b/2.png")
    ]
    for name in (".DS_Store", "a/._Zoë 山田 #1.JPEG", "a/Thumbs.db", "a/notes.txt"):
        (tmp_path / name).write_bytes(b"clutter")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "a/self").symlink_to("self")
    assert list(media_in([tmp_path])) == photos
    assert labelled_media(tmp_path) == [("a", photos[:2]), ("b", photos[2:])]


def test_a_file_that_claims_to_be_a_photo_is_kept_so_that_it_is_reported(tmp_path):
    (tmp_path / "broken.jpg").touch()
    assert list(media_in([tmp_path, tmp_path / "missing"])) == [tmp_path / "broken.jpg", tmp_path / "missing"]


def test_pictures_that_cannot_be_used_are_counted_by_reason(tmp_path):
    pixels = rendered("Head A", size=32)
    photo, _ = (saved(tmp_path / name, pixels) for name in ("Ada/1.jpg", "loose.jpg"))
    for name, content in {
        "Ada/1.NEF": encoded(pixels, "TIFF"),
        "Ada/raw without an ending": encoded(pixels, "TIFF", tiffinfo={ExifTags.Base.DNGVersion: b"\1\4\0\0"}),
        "Ada/2.cr3": b"\0\0\0\x18ftypcrx ",
        "Ada/3.jxl": b"\xff\x0a",
        "Ada/4.tga": encoded(pixels, "TGA"),
        "Ada/5": encoded(pixels, "JPEG2000"),
        "Ada/1.xmp": b"<x:xmpmeta/>",
        "Ada/.6.dng": b"",
        "notes.txt": b"BMW drivers",
    }.items():
        (tmp_path / name).write_bytes(content)
    unread = {REASONS[Kind.RAW]: 3, REASONS[Kind.JPEG_XL]: 1, REASONS[Kind.OTHER_IMAGE]: 2}
    assert list(media_in([tmp_path / "Ada"], passed_over := Counter())) == [photo]
    assert passed_over == unread
    assert labelled_media(tmp_path, passed_over := Counter()) == [("Ada", [photo])]
    assert passed_over == {**unread, LOOSE: 1}


def test_a_pattern_that_the_shell_left_is_expanded(tmp_path):
    folder = tmp_path / "Trip [2020]"
    a, b, _, _ = (saved(folder / name, rendered("Head A", size=32)) for name in ("a.jpg", "b.jpg", "c.png", ".d.jpg"))
    assert list(media_in([folder / "*.jpg", folder / "?.gif"])) == [a, b, folder / "?.gif"]
    if os.name == "posix":
        (literal := folder / "*.jpg").touch()
        assert list(media_in([literal])) == [literal]


def touched(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_bins_snapshots_and_our_own_heads_are_passed_over(tmp_path):
    photos = touched(tmp_path, "a.jpg", "shoot/contact-sheet.jpg", "shoot/day 1/001 hat.jpg", "shoot/day 1/b.jpg")
    touched(tmp_path, "#recycle/a.jpg", "#snapshot/Monday/a.jpg", "shoot/@Recycle/a.jpg", "$Recycle.Bin/a.jpg")
    written = touched(tmp_path, "groups/Ada/001 a.jpg", "groups/contact-sheet.jpg", "groups/ungrouped/001 b.jpg")
    passed_over = Counter()
    assert list(media_in([tmp_path], passed_over)) == photos
    assert passed_over == {OWN_OUTPUT: 2}
    assert list(media_in([tmp_path / "groups"])) == written
    added = touched(tmp_path, "groups/Ada/passport.jpg")
    assert list(media_in([tmp_path])) == sorted(photos + added)


def test_videos_that_cannot_be_read_are_counted(tmp_path):
    touched(tmp_path, "a.MXF", "b.dv", "c.h264")
    passed_over = Counter()
    assert list(media_in([tmp_path], passed_over)) == []
    assert passed_over == {OTHER_VIDEO: 3}


@pytest.mark.parametrize(
    ("patterns", "left"),
    [(["old"], "ab"), (["old/"], "ab"), (["2019/old"], "abd"), (["*/old/*"], "ab"), (["*.png", "a.*"], "cd")],
)
def test_excluded_files_and_folders_are_left_out(tmp_path, patterns, left):
    touched(tmp_path, "a.jpg", "2019/b.png", "2019/old/deep/c.jpg", "old/d.jpg")
    for given in ([tmp_path], tmp_path.iterdir()):
        assert sorted(path.stem for path in media_in(given, exclude=patterns)) == list(left)


def test_an_empty_pattern_is_refused(tmp_path):
    with pytest.raises(BadArgumentError):
        list(media_in([tmp_path], exclude=[""]))
