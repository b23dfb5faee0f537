"""Users' own points, against synthetic truth."""

import numpy as np
import pytest
from PIL import Image

from enface import Engine, Face, Gallery
from enface.errors import BadArgumentError, BadPointsError
from enface.faces.finder import FaceFinder
from enface.faces.marked import PointFiles, read_pts
from enface.faces.measurement import HEAD_CENTRE
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.synthetic import synthetic_head
from enface.models.generic_head import generic_head
from enface.papers.multi_view.s6_synthetic import PAPER_POINTS
from tests.support import SEEDS, enface, rendered, saved

ALL = list(range(68))
NEAR_HALF = [j for j in ALL if generic_head().points[j, 0] > -1]  # at positive yaw
EYES_NOSE_MOUTH_CHIN = [36, 45, 30, 48, 54, 8]
BLANK = np.zeros((360, 360, 3), np.uint8)


def projected(name, pose):
    return View.framing(pose, HEAD_CENTRE, (360, 360), 1.0).project(synthetic_head(SEEDS[name]).vertices)[:, :2]


def true_points(name, pose, marked=ALL):
    points = np.full((68, 2), np.nan)
    points[marked] = projected(name, pose)[generic_head().landmarks[marked]]
    return points


def pts(points):
    return "version: 1\nn_points: 68\n{\n" + "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in points) + "}\n"


@pytest.mark.parametrize(
    ("marked", "yaws", "bound"),
    [
        (ALL, (-60, 0, 30), 3),
        (PAPER_POINTS, (-45, 0, 30), 3),
        (NEAR_HALF, (60, 90), 4),
        (EYES_NOSE_MOUTH_CHIN, (-30, 10), 4),
    ],
)
def test_any_subset_gives_the_pose_and_keeps_the_marked_points(marked, yaws, bound):
    errors, misses = [], []
    for name in SEEDS:
        for pose in (Pose(yaw, 10, -15) for yaw in yaws):
            face = Face.from_points(BLANK, points := true_points(name, pose, marked))
            assert face.points[marked] == pytest.approx(points[marked], abs=1e-6)
            assert not np.delete(face.weights, marked).any()
            errors.append(face.pose.error_from(pose))
            misses.append(np.linalg.norm(face.points - true_points(name, pose), axis=1).mean())
    assert np.mean(errors) < bound
    assert np.mean(misses) < 4  # mm


def test_a_far_jaw_that_is_marked_on_the_outline_doesnt_bias_the_pose():
    pose, far_jaw = Pose(40), np.arange(8)
    for name in SEEDS:
        points, skin = true_points(name, pose), projected(name, pose)[generic_head().is_face]
        exact = Face.from_points(BLANK, points).pose
        points[far_jaw, 0] = [skin[np.abs(skin[:, 1] - y) < 4, 0].min() for y in points[far_jaw, 1]]
        face = Face.from_points(BLANK, points)
        assert face.pose.error_from(exact) < 0.3
        assert face.points == pytest.approx(points)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda points: points[:25], "68 rows"),
        (lambda points: "points", "68 rows"),
        (lambda points: points * np.nan, "at least 4"),
        (lambda points: points / 360, "at least 4"),
        (lambda points: points * [1, 0], "one line"),
        (lambda points: points * 4, "outside the photo"),
        (lambda points: np.random.default_rng(0).permutation(points), "form a face"),
        (lambda points: points[:, ::-1], "x comes first"),
        (lambda points: points * [1, -1] + [0, 359], "y runs down"),
        (lambda points: points[generic_head().dense_mirror[:68]], "picture's left"),
    ],
)
def test_points_that_show_no_face_are_refused_with_the_cause(change, words):
    with pytest.raises((BadArgumentError, BadPointsError), match=words):
        Face.from_points(BLANK, change(true_points("Head A", Pose(15))))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", "  \n\n"),
        lambda text: text.replace("nan nan", "-1 -1").rstrip(),
        lambda text: text.replace("nan nan", "0 0  # hidden"),
        lambda text: text.replace("nan", "NaN"),
    ],
)
def test_a_pts_file_counts_from_one_however_it_was_saved(tmp_path, save):
    points = true_points("Head A", Pose(), PAPER_POINTS)
    (path := tmp_path / "a.pts").write_bytes(save(pts(points)).encode())
    assert read_pts(path) == pytest.approx(points, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda text: text.replace(".", ",").encode(), "line 4 .* decimal points"),
        (lambda text: text.replace("nan nan", "inf 1e99").encode(), "line 5 "),
        (lambda text: text.replace("nan nan\n", "").encode(), "25 points and not 68"),
        (lambda text: text[:300].encode(), "between"),
        (lambda text: text.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_pts_file_names_its_fault(tmp_path, save, words):
    (path := tmp_path / "a.pts").write_bytes(save(pts(true_points("Head A", Pose(), PAPER_POINTS))))
    with pytest.raises(BadPointsError, match=words):
        read_pts(path)


def test_photos_of_one_name_never_share_their_points(tmp_path):
    for value, name in enumerate(["1.pts", "Ann/1.pts", "probes/Ann/1.pts"], 5):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(pts(np.full((68, 2), value)))
    files = PointFiles(tmp_path)
    photos = ["Bo/1.jpg", "gallery/Ann/1.jpg", "probes/Ann/1.jpg", "Bo/1.jpg"]
    assert [files.points_of(photo)[0, 0] for photo in photos] == [5, 6, 7, 5]
    with pytest.raises(BadPointsError, match="holds the points of"):
        files.points_of("Cy/1.jpg")


@pytest.fixture
def marked(tmp_path, monkeypatch):
    """Photos with the paper's 25 points beside them. No network may look for faces in them."""
    for name, yaw in [("Head A", 0), ("Head A", 30), ("Head B", 0), ("Head B", -30)]:
        saved(photo := tmp_path / name / f"{yaw}.jpg", rendered(name, yaw))
        photo.with_suffix(".pts").write_text(pts(true_points(name, Pose(yaw), PAPER_POINTS)))
    for step in ("find", "remeasured"):
        monkeypatch.setattr(FaceFinder, step, lambda *_: pytest.fail("the marked points were replaced"))
    monkeypatch.chdir(tmp_path)
    return ["--landmarks", tmp_path, "--json"]


def test_pose_gives_back_the_marked_points_and_reports_a_photo_without_any(marked, tmp_path):
    run = enface("pose", "Head A/30.jpg", saved(tmp_path / "other.jpg", rendered("Head C")), "--points", *marked)
    truth = true_points("Head A", Pose(30))[PAPER_POINTS]
    assert np.array(run.lines[0]["points"])[PAPER_POINTS] == pytest.approx(truth, abs=0.01)
    assert run.lines[0]["pose"]["yaw"] == pytest.approx(30, abs=4)
    assert (run.status, run.lines[1]["error"], "other.pts" in run.lines[1]["message"]) == (1, "bad_points", True)


def test_heads_and_frontal_views_are_made_from_marked_points(marked):
    run = enface("reconstruct", "Head A", "-o", "head.ply", *marked)
    assert [pose["yaw"] for pose in run.lines[0]["poses"]] == pytest.approx([0, 30], abs=4)
    assert (
        enface("frontalize", "Head A/30.jpg", "--method", "eigenface", "--size", 64, "-o", "a.png", *marked).status == 0
    )
    with Image.open("a.png") as picture:
        assert picture.size == (64, 64)


def test_marked_points_are_enrolled_and_named_and_never_measured_again(marked, tmp_path):
    gallery = ["-g", tmp_path / "people.db", *marked]
    for name in ("Head A", "Head B"):
        assert enface("enroll", name, f"{name}/0.jpg", *gallery).status == 0
    for method in ("fusion", "waveletface", "eigenface"):
        run = enface("identify", "Head A/30.jpg", "Head B/-30.jpg", "--method", method, *gallery)
        assert [line["candidates"][0]["name"] for line in run.lines] == ["Head A", "Head B"]
        assert method != "fusion" or [line["name"] for line in run.lines] == ["Head A", "Head B"]
    with Gallery(tmp_path / "people.db", engine=Engine(jobs=1)) as opened:
        [before] = opened.store.record("Head A").photos
        opened.enroll("Head A", Face.from_points("Head A/30.jpg", true_points("Head A", Pose(30))))
        assert opened.store.record("Head A").photos[0] == before
