import io
import json
from datetime import date
from functools import partial

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from PIL import ExifTags, Image

import enface as library
from benchmarks.redaction import cover_figures
from enface.evaluation.scenes import scene_labels
from enface.imaging.planes import Plane
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip
from enface.imaging.warps import blurred
from enface.json_lines import Cover
from enface.redaction.choice import Choice
from enface.redaction.covers import draw, head_place
from enface.redaction.redactor import Redactor
from tests.support import data_with, encoded, enface, rendered, saved, studio, with_sound, write_video
from tests.web.serving import expire

redact = partial(library.redact, cover="solid")
SOLID = ("--cover", "solid")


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
    [result] = redact(saved(tmp_path / "a.jpg", pixels), tmp_path / "out")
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
    [line] = enface("redact", photo, "-o", tmp_path / "out", "-g", gallery, *options, *SOLID, "--json").lines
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


@pytest.mark.parametrize("alpha", [0, 3, 12, "the face, in white"])
def test_a_face_under_transparency_is_not_left_in_the_copy(tmp_path, alpha):
    face = rendered("Head A")
    samples = np.dstack(
        [np.full_like(face, 255), face[..., 1]] if isinstance(alpha, str) else [face, 0 * face[..., 0] + alpha]
    )
    (tmp_path / "a.png").write_bytes(encoded(samples, "PNG"))
    with Image.open(library.redact(tmp_path / "a.png", tmp_path / "out")[0].copy) as copy:
        samples = np.asarray(copy)
    x0, y0, x1, y1 = library.find_faces(face)[0].box
    assert np.abs(np.diff(samples[y0 + 15 : y1 - 15, x0 + 15 : x1 - 15].astype(int), axis=0)).max() < 6


@pytest.mark.parametrize(("colour", "faintest", "strongest"), [(0, 8, 28), (0, 28, 8), (255, 235, 254)])
def test_a_face_that_is_drawn_faintly_in_the_opacity_is_covered(tmp_path, colour, faintest, strongest):
    alpha = np.interp(studio(8)[..., 1], [0, 255], [faintest, strongest]).astype(np.uint8)
    (tmp_path / "a.png").write_bytes(encoded(np.dstack([np.full_like(studio(8), colour), alpha]), "PNG"))
    with Image.open(redact(tmp_path / "a.png", tmp_path / "out")[0].copy) as copy:
        assert np.asarray(copy)[110:210, 115:185, 3].min() == 255


@pytest.mark.parametrize(("option", "greyed_shares"), [("hide", [1, 0]), ("keep", [0, 1])])
def test_a_nearly_transparent_face_is_recognised(london_gallery, tmp_path, option, greyed_shares):
    pixels = np.hstack([studio(4), studio(8)])
    (tmp_path / "a.png").write_bytes(encoded(np.dstack([pixels, np.full_like(pixels[..., 0], 10)]), "PNG"))
    [result] = redact(tmp_path / "a.png", tmp_path / "out", gallery=london_gallery, **{option: "004"})
    with Image.open(result.copy) as copy:
        colours = np.asarray(copy)[..., :3]
    assert [round(greyed(colours, (left, 100, left + 80, 220)), 1) for left in (110, 410)] == greyed_shares


def test_a_deep_grey_photo_with_transparency_gets_its_copy(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(studio(8)[..., 1] * np.uint16(257), "PNG", transparency=0))
    [result] = redact(tmp_path / "a.png", tmp_path / "out")
    with Image.open(result.copy) as copy:
        assert (result.hidden, copy.mode, copy.info["transparency"]) == (1, "I;16", 0)


def test_a_face_on_the_seam_of_a_360_degree_photo_is_covered_on_both_sides(tmp_path):
    whole = np.pad(rendered("Head A"), ((40, 40), (260, 260), (0, 0)), "edge")
    [result] = redact(saved(tmp_path / "a.jpg", np.roll(whole, 430, axis=1)), tmp_path / "out")
    assert greyed(np.roll(read_photo(result.copy).pixels, -430, axis=1), library.find_faces(whole)[0].box) > 0.98
    assert result.hidden == 2


def test_only_the_person_to_hide_is_hidden_even_twice_in_one_photo(london_gallery, tmp_path):
    pixels = np.hstack([studio(2), studio(4), studio(8), studio(4, "neutral_left_profile")])
    [result] = redact(saved(tmp_path / "a.jpg", pixels), tmp_path / "out", gallery=london_gallery, hide="004")
    boxes = sorted(face.box for face in library.find_faces(pixels))
    assert [round(greyed(read_photo(result.copy).pixels, box), 1) for box in boxes] == [0, 1, 0, 1]
    assert result.kept == ("002",)


def test_the_person_to_hide_is_hidden_in_a_video_and_nobody_else(london_gallery, tmp_path):
    clip = write_video(tmp_path / "a.mp4", [np.hstack([studio(4), studio(8)])] * 4)
    [result] = redact(clip, tmp_path / "out", gallery=london_gallery, hide="004")
    for frame in frames_of(result.copy):
        assert [round(greyed(frame, (left, 100, left + 80, 220)), 1) for left in (110, 410)] == [1, 0]


def test_hiding_by_name_is_refused_where_it_could_not_work(gallery_file, tmp_path):
    command = ["redact", saved(tmp_path / "a.jpg", rendered("Head A")), "-o", tmp_path / "out", "-g", gallery_file]
    with library.Gallery(gallery_file) as gallery:
        expire(gallery, "Head A")
    refusals = {"expired": ["Head A"], "no_such_person": ["Nobody"], "bad_argument": ["Head B", "--keep-enrolled"]}
    for code, options in refusals.items():
        assert enface(*command, "--json", "--hide", *options).lines[0]["error"] == code
    assert not (tmp_path / "out").exists()


def test_someone_who_is_named_but_not_surely_is_hidden_and_reported(london_gallery, tmp_path):
    outcomes = set()
    for sigma in np.arange(4, 7, 0.25):  # somewhere among these, the face is only just recognised
        photo = saved(tmp_path / f"{sigma}.jpg", blurred(studio(4), sigma))
        [result] = redact(photo, gallery=london_gallery, keep="004", save_plan=tmp_path / f"{sigma}.jsonl")
        assert not (result.kept and result.unsure)
        assert result.hidden == (not result.kept)
        outcomes.add(result.unsure)
    assert outcomes == {(), ("004",)}


def test_a_cover_is_steady_on_a_head_that_is_still(tmp_path):
    noise = np.random.default_rng(0).normal(0, 6, (12, 300, 300, 1))
    clip = write_video(tmp_path / "a.mp4", list((studio(8) + noise).clip(0, 255).astype(np.uint8)))
    redact(clip, save_plan=tmp_path / "plan.jsonl")
    boxes = [json.loads(line)["box"] for line in (tmp_path / "plan.jsonl").read_text().splitlines()]
    assert len(boxes) == 12
    assert np.abs(np.diff(boxes, axis=0)).max() <= 2


def test_few_covers_are_false_and_few_faces_bare_in_real_scenes():
    labels = dict(list(scene_labels(data_with("scenes"), validation=True).items())[::16])
    engine = library.Engine()
    with library.Gallery(":memory:", engine=engine) as nobody:
        plans = {path: Redactor(engine, Choice(nobody)).plan(path.read_bytes()) for path in labels}
    covers = {path: np.reshape([each.whole_box for each in plan.places], (-1, 4)) for path, plan in plans.items()}
    figures = {each.measure: each.value for each in cover_figures("enface", labels, covers)}
    assert figures["false covers a photo"] < 2
    assert figures["clear faces left bare, from 24 px"] < 6


@pytest.mark.parametrize("cover", ["blur", "pixelate"])
def test_covered_faces_cannot_be_matched_with_others_that_are_covered_alike(cover):
    engine = library.Engine()
    [face] = engine.find_faces(studio(1))  # London's photos are all framed alike
    place = head_place(face.photo_frame, (300, 300), hide=True)
    people = [int(path.name[:3]) for path in sorted((data_with("london") / "london/neutral_front").iterdir())[:20]]

    def vector(person, view, seed):
        pixels = studio(person, view).copy()
        draw(Plane(pixels, (300, 300), 128), [place], Cover(cover), seed)
        return engine.embed(library.Face.from_points(pixels, face.points))[0].vector

    gallery = np.array([vector(person, "neutral_front", person) for person in people])
    probes = np.array([vector(person, "smiling_front", 1000 + person) for person in people])
    assert ((probes @ gallery.T).argmax(axis=1) == range(len(people))).mean() <= 0.25


@pytest.mark.parametrize(
    "error",
    [MemoryError(), Fail("BFCArena: Failed to allocate memory"), cv2.error("(-4:Insufficient memory)")],
    ids=repr,
)
def test_a_file_for_which_memory_runs_out_is_one_row(tmp_path, monkeypatch, error):
    def failing(*_):
        raise error

    monkeypatch.setattr("enface.redaction.redactor.plan_video", failing)
    paths = write_video(tmp_path / "a.mp4", [rendered("Head A")]), saved(tmp_path / "b.jpg", rendered("Head A"))
    run = enface("redact", *paths, "-o", tmp_path / "out", "--json")
    assert [line.get("error") for line in run.lines] == ["out_of_memory", None]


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
            resample = av.AudioResampler("flt").resample
            sound = np.hstack([each.to_ndarray() for frame in container.decode(audio=0) for each in resample(frame)])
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


def test_a_file_that_takes_a_copys_name_meanwhile_is_not_replaced(tmp_path, monkeypatch):
    def taking_the_name(*_):
        (tmp_path / "out/a.jpg").write_bytes(b"another copy")
        return 0.0, ()

    monkeypatch.setattr(Redactor, "copy", taking_the_name)
    [result] = redact(saved(tmp_path / "a.jpg", rendered("Head A")), tmp_path / "out")
    assert result.error.code == "unwritable"
    assert [each.read_bytes() for each in (tmp_path / "out").iterdir()] == [b"another copy"]


def test_python_warns_of_the_files_that_it_passes_over(tmp_path, caplog):
    (tmp_path / "a.mxf").write_bytes(b"\x06\x0e+4")
    assert redact(tmp_path, tmp_path / "out") == []
    assert "passed over 1 file: in a video format" in caplog.text


def test_it_refuses_to_run_without_yunet(tmp_path, monkeypatch):
    def missing(model):
        raise library.errors.MissingModelError("no network")

    monkeypatch.setattr("enface.loading.obtain", missing)
    with pytest.raises(library.errors.MissingModelError, match="YuNet"):
        redact(saved(tmp_path / "a.jpg", rendered("Head A")), tmp_path / "out", engine=library.Engine())
    assert not (tmp_path / "out").exists()
