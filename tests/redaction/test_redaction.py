import io
from datetime import date

import av
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

import enface as library
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip
from enface.redaction.redactor import redact
from tests.support import encoded, enface, rendered, saved, studio, with_sound, write_video


def greyed(pixels, box):
    x0, y0, x1, y1 = box
    return (np.abs(pixels[y0:y1, x0:x1].astype(int) - 128).max(axis=2) < 8).mean()


def frames_of(path):
    return [frame.pixels for frame in Clip(path).frames()]


@pytest.fixture(scope="module")
def trio():
    """Two enrolled people and a stranger, with their faces' boxes from the left."""
    pixels = np.hstack([np.pad(studio(person), ((20, 20), (30, 30), (0, 0)), "edge") for person in (2, 4, 8)])
    return pixels, sorted(face.box for face in library.find_faces(pixels))


@pytest.mark.parametrize(("yaw", "roll"), [(0, 0), (90, 0), (-60, 90), (30, 180)])
def test_a_head_is_covered_whole_at_any_angle(tmp_path, yaw, roll):
    pixels = np.pad(rendered("Head A", yaw, 0, roll), ((150, 150), (150, 150), (0, 0)), "edge")
    [result] = library.redact(saved(tmp_path / "a.jpg", pixels), tmp_path / "out")
    copy = read_photo(result.copy).pixels
    assert (result.copy, result.hidden) == (tmp_path / "out/a.jpg", 1)
    assert greyed(copy, library.find_faces(pixels)[0].box) > 0.99
    assert np.abs(copy[:40].astype(int) - pixels[:40]).max() < 4


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ([], []),
        (["--keep", "004"], ["004"]),
        (["--keep", "004", "--keep", "002"], ["002", "004"]),
        (["--keep-enrolled"], ["002", "004"]),
    ],
)
def test_only_those_who_are_kept_stay_visible(london_gallery, trio, tmp_path, options, kept):
    photo, gallery = saved(tmp_path / "trio.jpg", trio[0]), london_gallery.store.location
    [line] = enface("redact", photo, "-o", tmp_path / "out", "-g", gallery, *options, "--json").lines
    copy = read_photo(line["copy"]).pixels
    assert (line["kept"], line["hidden"]) == (kept, 3 - len(kept))
    assert [round(greyed(copy, box), 1) for box in trio[1]] == [name not in kept for name in ("002", "004", "008")]
    assert read_photo(tmp_path / "out/contact-sheet.jpg").size[0] > 1000


def test_someone_who_has_expired_is_hidden(gallery_file, tmp_path):
    photo = saved(tmp_path / "a.jpg", rendered("Head A"))
    with library.Gallery(gallery_file) as gallery:
        assert redact(photo, tmp_path / "before", gallery=gallery, keep="Head A")[0].kept == ("Head A",)
        with gallery.store.writing() as query:
            query("UPDATE people SET expires = ? WHERE name = 'Head A'", date(2020, 1, 1).isoformat())
    for number, options in enumerate((["--keep", "Head A"], ["--keep-enrolled"])):
        [line] = enface("redact", photo, "-o", tmp_path / str(number), "-g", gallery_file, *options, "--json").lines
        assert (line["hidden"], line["kept"]) == (1, [])


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF"])
def test_a_copy_keeps_its_format_and_its_way_up_and_nothing_hidden(trio, tmp_path, kind):
    exif, is_turned = Image.Exif(), kind not in ("BMP", "GIF")
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "private"
    picture = Image.fromarray(np.rot90(trio[0]) if is_turned else trio[0])
    options = {"exif": exif.tobytes(), "xmp": b"<x>private</x>", "quality": 95} if kind != "TIFF" else {"exif": exif}
    if kind == "HEIF":
        pillow_heif.from_pillow(picture).save(file := io.BytesIO(), **options, enc_params={"preset": "ultrafast"})
    options |= {"save_all": True, "append_images": [picture]} if kind == "MPO" else {}
    content = file.getvalue() if kind == "HEIF" else encoded(picture, kind, **options)
    (tmp_path / "photo").write_bytes(content + b"private trailer" * (kind == "JPEG"))
    [result] = redact(tmp_path / "photo", tmp_path / "out")
    written, copy = result.copy.read_bytes(), read_photo(result.copy).pixels
    assert (written[:2], copy.shape) == (content[:2], trio[0].shape)
    assert b"private" not in written
    assert written.count(b"\xff\xd8\xff") <= 1
    assert min(greyed(copy, box) for box in trio[1]) > 0.98
    assert np.abs(copy[-8:].astype(int) - read_photo(content).pixels[-8:]).mean() < 2


def test_a_face_under_transparency_is_not_left_in_the_copy(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(np.dstack([rendered("Head A"), np.zeros((360, 360), np.uint8)]), "PNG"))
    with Image.open(redact(tmp_path / "a.png", tmp_path / "out")[0].copy) as copy:
        assert not np.asarray(copy).any()


@pytest.mark.parametrize(
    ("name", "codecs", "rotation"),
    [
        ("a.mp4", ("h264", "aac"), 90),
        ("a.mov", ("mpeg4", "pcm_s16le"), 180),
        ("a.webm", ("libvpx", "libopus"), 0),
        ("a.mkv", ("h264", "flac"), 0),
        ("a.avi", ("mpeg4", "mp3"), 0),
        ("a.ts", ("h264", "aac"), 0),
        ("a.mpg", ("mpeg2video", "mp2"), 0),
    ],
)
def test_a_videos_copy_keeps_its_sound_timing_and_rotation_and_no_metadata(tmp_path, name, codecs, rotation):
    upright = np.pad(studio(1, size=160), ((0, 0), (0, 160), (0, 0)), "wrap")
    upright[:, 160:] = np.linspace(0, 255, 160)[:, None]
    original = with_sound(tmp_path / name, [np.rot90(upright, -rotation // 90)] * 10, codecs, rotation)
    [result] = redact(original, tmp_path / "out")

    def facts(path):
        with av.open(str(path)) as container:
            sound = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
            return container.format.name, sound, [frame.time for frame in Clip(path).frames()]

    (kind, sound, times), (own_kind, own_sound, own_times) = facts(original), facts(result.copy)
    assert (own_kind, own_times) == (kind, pytest.approx(times, abs=0.001))
    assert own_sound.shape == pytest.approx(sound.shape, abs=400)
    assert own_sound[:, :15_000] == pytest.approx(sound[:, :15_000], abs=0.01)
    assert b"private" not in result.copy.read_bytes()
    for before, after in zip(frames_of(original), frames_of(result.copy), strict=True):
        assert greyed(after, library.find_faces(upright)[0].box) > 0.98
        assert np.abs(after[:, 200:].astype(int) - before[:, 200:]).mean() < 2


def test_nobody_shows_while_walking_in_or_out_and_the_kept_person_does(london_gallery, tmp_path):
    head, [face], lefts = studio(8, size=200), library.find_faces(studio(8, size=200)), range(20, 701, 17)
    frames = [np.full((440, 900, 3), 225, np.uint8) for _ in lefts]
    for frame, left in zip(frames, lefts, strict=True):
        frame[240:, left : left + 200], frame[:200, 350:550] = head, studio(4, size=200)
    clip = write_video(tmp_path / "walk.mp4", [frame[:, 200:700] for frame in frames])
    [result] = redact(clip, tmp_path / "out", gallery=london_gallery, keep_enrolled=True)
    assert result.kept == ("004",)
    for copy, left in zip(frames_of(result.copy), lefts, strict=True):
        x0, y0, x1, y1 = np.add(face.box, (left - 200, 240) * 2).clip(0, 500)
        assert x1 - x0 < 4 or greyed(copy, (x0, y0, x1, y1)) > 0.97
        assert greyed(copy, (210, 60, 290, 160)) < 0.1


def test_a_cut_from_a_kept_person_to_a_stranger_shows_no_frame_of_the_stranger(london_gallery, tmp_path):
    people = [person for person in (4, 8, 2, 7) for _ in range(4)]
    clip = write_video(tmp_path / "cuts.mp4", [studio(person) for person in people])
    [result] = redact(clip, tmp_path / "out", gallery=london_gallery, keep_enrolled=True)
    assert [round(greyed(each, (110, 100, 190, 220)), 1) for each in frames_of(result.copy)] == [p > 6 for p in people]


def test_no_file_is_replaced_and_a_bad_one_leaves_no_copy(tmp_path):
    photo = saved(tmp_path / "in/a.jpg", rendered("Head A"))
    (tmp_path / "in/b.jpg").write_bytes(content := photo.read_bytes()[:900])
    run, before = enface("redact", tmp_path / "in", "-o", tmp_path / "out", "--json"), photo.read_bytes()
    assert (run.status, run.lines[1]["error"]) == (1, "unreadable_image")
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["a.jpg", "contact-sheet.jpg"]
    assert enface("redact", tmp_path / "in", "-o", tmp_path / "in").status == 2
    assert (photo.read_bytes(), (tmp_path / "in/b.jpg").read_bytes()) == (before, content)


def test_it_refuses_to_run_without_yunet(tmp_path, monkeypatch):
    def missing(model):
        raise library.errors.MissingModelError("no network")

    monkeypatch.setattr("enface.loading.obtain", missing)
    with pytest.raises(library.errors.MissingModelError, match="YuNet"):
        redact(saved(tmp_path / "a.jpg", rendered("Head A")), tmp_path / "out", engine=library.Engine())
    assert not (tmp_path / "out").exists()
