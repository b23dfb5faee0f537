"""`pose` on rendered heads with known truth, and on real photos."""

import csv
import io
import json
import math
import subprocess
import sys
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

import enface as library
from benchmarks import head_clips
from benchmarks.tracking import gaze_gain
from enface.errors import BadArgumentError
from enface.evaluation.eyes import eyes, weight_of
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.head.expressions import expression_names
from enface.head.rendering import over
from enface.head.synthetic import SOFT_LIGHT, photograph
from enface.imaging.video import Clip
from enface.video import poses
from tests.support import data_with, encoded, enface, london, rendered, saved, studio, write_video
from training.features.artists import BlinkingHead


@cache
def blinking_head():
    return BlinkingHead(data_with("heads") / "heads/valid/White_M_2.glb")


def posed(picture, **options):
    [face] = library.pose(picture, expression=True, **options)
    return face


def looking(gaze, yaw=0, blink=0):
    return photograph(blinking_head().posed(gaze, blink)[0], Pose(yaw), 300)


def placed_at(position, fov):
    camera = Camera(320 / math.tan(math.radians(fov / 2)), (319.5, 239.5))
    view = View(camera, Pose(20).rotation, np.array(position, float))
    return over(blinking_head().mesh.render(view, (640, 480), SOFT_LIGHT, 1), 150)


@pytest.mark.parametrize(("position", "fov"), [((-150, 60, 700), 75), ((120, -50, 1500), 30)])
def test_the_position_is_in_the_cameras_frame(position, fov):
    [face] = library.pose(placed_at(position, fov), fov=fov)
    assert face.position == pytest.approx(position, rel=0.08, abs=10)


def test_the_focal_length_is_the_option_or_else_exifs_or_else_the_default():
    picture = placed_at((0, 0, 900), 60)
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 60  # twice the true one
    tagged = encoded(picture, exif=exif, quality=95)
    [by_default], [by_exif], [by_option] = library.pose(picture), library.pose(tagged), library.pose(tagged, fov=60)
    assert by_exif.position[2] == pytest.approx(2 * by_default.position[2], rel=0.03)
    assert by_option.position[2] == pytest.approx(by_default.position[2], rel=0.02)
    assert by_option.pose.error_from(library.find_faces(tagged)[0].pose) < 1e-6


@pytest.mark.parametrize("fov", [0, -60, 180, math.nan, "60"])
def test_an_impossible_field_of_view_is_refused(fov):
    with pytest.raises(BadArgumentError, match="field of view"):
        library.pose(rendered("Head A"), fov=fov)


@pytest.mark.parametrize(("gaze", "yaw"), [(Pose(20, 0), 0), (Pose(-20, 12), 0), (Pose(-20, -8), 30), (Pose(), -70)])
def test_the_gaze_is_relative_to_the_head(gaze, yaw):
    face = posed(looking(gaze, yaw))
    assert face.gaze.yaw == pytest.approx(gaze.yaw, abs=8)
    # Which tilt of a head is level is a matter of convention, so the pitch is checked in the camera's frame.
    truth = Pose(yaw).rotation @ gaze.rotation @ [0, 0, -1]
    assert face.gaze.direction(face.pose.rotation) @ truth > math.cos(math.radians(9))


def test_a_mirrored_photo_swaps_the_sides_and_a_turned_one_keeps_the_gaze():
    picture = looking(Pose(20, 10))
    face, mirrored, turned = map(posed, (picture, picture[:, ::-1], np.rot90(picture)))
    assert mirrored.gaze.yaw == pytest.approx(-face.gaze.yaw, abs=4)
    assert mirrored.expression["eyeLookInRight"] == pytest.approx(face.expression["eyeLookInLeft"], abs=0.15)
    assert (turned.gaze.yaw, turned.gaze.pitch) == pytest.approx((face.gaze.yaw, face.gaze.pitch), abs=4)


def test_a_wink_is_that_eyes_alone():
    picture = looking(Pose())
    picture[:, 150:] = looking(Pose(), blink=1)[:, 150:]
    face = posed(picture, points=True)
    assert face.expression["eyeBlinkLeft"] > 0.8
    assert face.expression["eyeBlinkRight"] < 0.2
    assert np.isnan(face.irises).any(axis=1).tolist() == [False, True]
    assert np.linalg.norm(face.points[43] - face.points[47]) < 0.3 * np.linalg.norm(face.points[38] - face.points[40])


def test_shut_eyes_have_no_gaze():
    line = posed(looking(Pose(), blink=1)).as_json()
    assert line["gaze"] is None
    assert line["expression"]["eyeLookUpLeft"] is None


def test_the_far_side_of_a_profile_is_null():
    expression = posed(looking(Pose(), 80)).expression
    assert set(expression) <= set(expression_names())
    hidden = {name for name, weight in expression.items() if weight is None}
    assert hidden == {name for name in expression if name.endswith("Right")}


@pytest.mark.parametrize(
    ("covered", "hidden", "showing"),
    [(slice(36, 42), "eyeBlinkRight", "eyeBlinkLeft"), (slice(48, 68), "jawOpen", "eyeBlinkLeft")],
)
def test_what_is_covered_is_null(covered, hidden, showing):
    picture = studio(2, "neutral_front").copy()
    [bare] = library.find_faces(picture)
    centre = bare.points[covered].mean(axis=0).round().astype(int).tolist()
    cv2.circle(picture, centre, round((42 if hidden == "jawOpen" else 28) * bare.photo_pixels_per_mm), (40, 60, 90), -1)
    expression = posed(picture).expression
    assert expression[hidden] is None
    assert expression[showing] is not None


def test_real_smiles_are_read_and_neutral_faces_read_as_neutral():
    people = (2, 4, 5, 6, 7, 8)
    neutral, smiling = ([posed(london(each, f"{kind}_front")) for each in people] for kind in ("neutral", "smiling"))
    assert np.median([weight_of([face], "mouthSmile") for face in smiling]) > 0.3
    assert max(weight_of([face], "mouthFrown") for face in smiling) < 0.1
    assert np.median([weight_of([face], "mouthSmile") for face in neutral]) < 0.05
    assert np.median([max(face.expression.values()) for face in neutral]) < 0.3
    assert max(face.gaze.direction(face.pose.rotation)[2] for face in neutral) < -math.cos(math.radians(7))


def test_a_studio_photo_is_not_simply_taken_to_look_at_the_camera():
    engine = library.Engine()
    assert 0.6 < np.mean([gaze_gain(engine, london(each)) for each in (2, 4, 5)]) < 1.3


def test_real_shut_eyes_are_caught():
    figures = eyes(library.Engine(), data_with("eyes"), validation=True).figures
    caught, shut, open_eyes = (figure.value for figure in figures)
    assert caught >= 85
    assert shut > 0.8
    assert open_eyes < 0.1


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Every sixth frame of a benchmark clip, with its truth."""
    truth = list(head_clips.moments(0))[::6]
    frames = [head_clips.picture_of(blinking_head(), moment) for moment in truth]
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", frames, [each.time for each in truth]), truth


def test_a_clips_angles_positions_and_blinks_follow_the_truth(clip):
    path, truth = clip
    faces = library.pose(path, expression=True, fov=head_clips.FOV)
    assert [face.frame for face in faces] == list(range(len(truth)))
    for face, true in zip(faces, truth, strict=True):
        assert face.pose.error_from(true.view.pose) < 5
        assert face.position == pytest.approx(true.view.translation, rel=0.08, abs=15)
        assert true.blink < 0.9 or weight_of([face], "eyeBlink") > 0.6
        assert true.blink > 0 or weight_of([face], "eyeBlink") < 0.5
    assert np.median([face.expression["jawOpen"] for face in faces]) == 0


def test_csv_has_a_column_for_each_number(clip, tmp_path):
    photo = saved(tmp_path / "profile.jpg", looking(Pose(), 80))
    arguments = ["pose", photo, clip[0], "--expression", "--points", "--fov", 60]
    rows = list(csv.DictReader(io.StringIO(enface(*arguments, "--csv").out)))
    lines = enface(*arguments, "--json").lines
    assert list(rows[0])[:3] == ["frame", "time", "track"]
    assert {"yaw", "pitch", "roll", "face", "quality", "confidence", "x0", "y1"} <= set(rows[0])
    assert rows[0]["eyeBlinkRight"] == rows[0]["iris_right_x"] == rows[0]["frame"] == ""
    for row, line in zip(rows, lines, strict=True):
        numbers = {name: float(cell) for name, cell in row.items() if cell and name != "path"}
        assert numbers["position_z"] == line["position"][2]
        assert numbers["point_30_y"] == line["points"][30][1]
        assert {name: numbers.get(name) for name in line["expression"]} == line["expression"]


def test_a_live_source_gives_the_same_fields(tmp_path):
    with write_video(tmp_path / "clip.mp4", [rendered("Head A", yaw) for yaw in (0, 4, 8)]).open("rb") as file:
        command = [sys.executable, "-m", "enface", "pose", "-", "--expression", "--json"]
        lines = list(map(json.loads, subprocess.check_output(command, stdin=file).splitlines()))
    assert [line["frame"] for line in lines] == [0, 1, 2]
    assert lines[0].keys() == enface("pose", tmp_path / "clip.mp4", "--expression", "--json").lines[0].keys()


def test_the_drawing_shows_where_the_eyes_look(tmp_path):
    def ray_middle(yaw):
        photo = saved(tmp_path / f"{yaw}.jpg", looking(Pose(yaw)))
        enface("pose", photo, "--expression", "--draw", tmp_path / "drawn")
        red, green, blue = np.asarray(Image.open(tmp_path / "drawn" / photo.name), int).T
        return np.nonzero((red > green + 25) & (blue > green + 25))[0].mean()

    assert ray_middle(25) < ray_middle(-25) - 12


@pytest.mark.parametrize("seed", range(3))
def test_faces_that_come_and_go_keep_their_frames_and_are_then_forgotten(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(poses, "LOOKAHEAD_FRAMES", 3)
    random, empty = np.random.default_rng(seed), np.full((200, 200, 3), 150, np.uint8)
    present = random.random((12, 2)) < 0.7
    frames = [np.hstack([rendered("Head A", size=200) if each else empty for each in pair]) for pair in present]
    times = np.cumsum(random.choice([0.3, 0.3, 2.0], len(frames)))
    clip, engine = Clip(write_video(tmp_path / "a.mp4", frames, times - times[0])), library.Engine(jobs=1)
    tracker = engine.pose_tracker(expression=True)
    found = [[(face.frame, face.track) for face in faces] for faces in tracker.through(clip)]
    assert found == [[(each.frame, each.track) for each in faces] for faces, _ in engine.tracker().through(clip)]
    tracker.update(frames[present.any(axis=1).argmax()], 100.0)
    assert len(tracker._latest) <= 2
