from enface.imaging.folders import labelled_media, media_in
from tests.support import rendered, saved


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
