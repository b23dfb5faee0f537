from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.finding import OfflineEngine
from enface import Engine, find_faces
from enface.errors import BadArgumentError, ImageTooLargeError, NoFaceError, SeveralFacesError
from enface.evaluation.artist_heads import load_artist_head
from enface.evaluation.datasets import valid_heads
from enface.evaluation.occlusion import occluded, with_mask
from enface.faces.detectors import Detector
from enface.faces.subject import subject_among
from enface.geometry.boxes import iou
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.synthetic import HEAD_CENTRE, photograph, synthetic_head
from enface.imaging.reading import read_photo
from enface.models.generic_head import generic_head
from tests.faceless import faceless_pictures
from tests.support import SEEDS, data_with, london, rendered, studio


def turned(pixels, degrees):
    """Turn a photo clockwise about its middle."""
    return np.asarray(Image.fromarray(pixels).rotate(-degrees, Image.Resampling.BILINEAR))


@pytest.mark.parametrize(
    "angles", [(0, 0, 0), (35, 0, 0), (-60, 10, 0), (90, 0, 0), (-85, 0, 15), (0, 35, 0), (20, -30, -30)]
)
def test_pose_and_points_match_the_truth(angles):
    [face] = find_faces(rendered("Head B", *angles))
    assert face.pose.error_from(Pose(*angles)) < 5
    view = View.framing(Pose(*angles), HEAD_CENTRE, (360, 360), 1.0)
    truth = view.project(synthetic_head(SEEDS["Head B"]).vertices[generic_head().landmarks])[:, :2]
    assert np.average(np.linalg.norm(face.points - truth, axis=1), weights=face.weights) < 3


def test_hidden_points_have_no_weight():
    assert find_faces(rendered("Head A"))[0].weights[17:].min() > 0
    weights = find_faces(rendered("Head A", 85))[0].weights  # it shows the left side
    assert weights[[0, 1, 2, 36]].max() == 0
    assert weights[[14, 30, 45, 54]].min() > 0


def test_a_mirrored_photo_negates_yaw_and_roll():
    pixels = turned(read_photo(london(2, "neutral_left_3quarter")).pixels, 10)
    [plain], [mirrored] = find_faces(pixels), find_faces(pixels[:, ::-1])
    assert plain.pose.yaw > 25
    assert mirrored.pose.error_from(Pose(-plain.pose.yaw, plain.pose.pitch, -plain.pose.roll)) < 1.5


@pytest.mark.parametrize("view", ["neutral_front", "smiling_right_3quarter"])
@pytest.mark.parametrize("degrees", [25, -25])
def test_roll_follows_a_turned_photo(view, degrees):
    pixels = read_photo(london(3, view)).pixels
    assert find_faces(turned(pixels, degrees))[0].pose.roll - find_faces(pixels)[0].pose.roll == pytest.approx(
        degrees, abs=2
    )


@pytest.mark.parametrize("tile", [128, 300])
def test_a_group_of_fifty_gives_each_face_once_and_the_largest_first(data, tile):
    paths = sorted((data / "london" / "smiling_front").iterdir())[:50]
    tiles = [np.asarray(Image.open(path).crop((105, 105, 705, 705)).resize((tile, tile))) for path in paths]
    faces = find_faces(np.vstack([np.hstack(tiles[row : row + 10]) for row in range(0, 50, 10)]))
    assert sorted((face.points[30] // tile) @ [1, 10] for face in faces) == list(range(50))
    areas = [(face.box[2] - face.box[0]) * (face.box[3] - face.box[1]) for face in faces]
    assert areas == sorted(areas, reverse=True)


@pytest.mark.parametrize("kind", [Engine, OfflineEngine])
@pytest.mark.parametrize("degrees", [50, 90, 135, 180, -90])
def test_a_face_at_any_roll_is_found_beside_an_upright_one(kind, degrees):
    faces = kind().find_faces(np.hstack([turned(studio(2), degrees), studio(4)]))
    lying, upright = (face.pose.roll for face in sorted(faces, key=lambda face: face.box[0]))
    assert ((lying - degrees + 180) % 360 - 180, upright) == (pytest.approx(0, abs=6), pytest.approx(0, abs=6))


@pytest.mark.parametrize("kind", [Engine, OfflineEngine])
def test_faces_of_24_pixels_are_found_all_over_a_1080p_frame(kind):
    frame, places = np.full((1080, 1920, 3), 200, np.uint8), [(0, 0), (1850, 10), (930, 500), (5, 1010), (1840, 1000)]
    for person, (x, y) in enumerate(places, 1):
        frame[y : y + 54, x : x + 54] = studio(person, size=54)
    faces = kind().find_faces(frame)
    assert sorted(face.box[0] // 100 for face in faces) == sorted(x // 100 for x, _ in places)
    assert max(face.box[3] - face.box[1] for face in faces) < 28


def test_a_face_that_is_surely_there_but_cannot_be_measured_has_its_box_and_a_low_confidence(monkeypatch):
    engine, [clear] = Engine(), find_faces(studio(2))
    read = engine.finder.read_landmarks
    monkeypatch.setattr(engine.finder, "read_landmarks", lambda pixels, square: read(pixels, replace(square, x=0, y=0)))
    [lost] = engine.find_faces(studio(2))
    assert iou(np.array([lost.box]), np.array([clear.box])) > 0.6
    assert (lost.confidence < 0.1, lost.is_poor, lost.weights.max() < 0.01) == (True, True, True)


def test_pictures_with_no_face_give_none():
    assert not [face for picture in faceless_pictures(40) for face in find_faces(picture)]


def test_hardly_an_animal_gives_a_face():
    # Every second photo: the rest were kept out of the choice of thresholds.
    assert sum(bool(find_faces(path)) for path in sorted((data_with("animals") / "animals").iterdir())[::2]) <= 1


@pytest.fixture(scope="module")
def artists_heads():
    """Every third of the training heads. Three of these have hair that hides the whole profile."""
    paths = sorted(sample.path for sample in valid_heads(data_with("heads")) if sample.training)
    return [load_artist_head(path) for path in paths[2::3]]


@pytest.mark.parametrize("yaw", [150, 180, -150])
def test_the_back_of_a_head_is_no_face(artists_heads, yaw):
    assert not [face for mesh in artists_heads for face in find_faces(photograph(mesh, Pose(yaw), 480))]


def test_most_profiles_that_hair_hides_are_found_and_their_confidence_says_so(artists_heads):
    faces = [face for mesh in artists_heads for face in find_faces(photograph(mesh, Pose(-90), 480))]
    assert len(artists_heads) - 1 <= len(faces) <= len(artists_heads)
    assert [face.pose.yaw for face in faces] == pytest.approx([-90] * len(faces), abs=12)
    hidden = min(faces, key=lambda face: face.confidence)
    assert hidden.confidence < 0.5
    with pytest.raises(NoFaceError, match="too little of its face"):
        subject_among([hidden])


def test_the_hair_on_a_head_is_no_second_face():
    assert len(find_faces(london(2, "neutral_left_3quarter"))) == 1


def test_confidence_falls_as_a_face_is_covered_and_a_masked_one_is_still_found():
    random = np.random.default_rng(0)
    for person in range(1, 7):
        [clear] = find_faces(london(person))
        [masked] = find_faces(occluded(clear, [with_mask], random))
        assert 0.5 < masked.confidence < clear.confidence < 1
        assert clear.as_json()["confidence"] > 0.97


@pytest.mark.parametrize("shape", [(1, 1), (30, 3000), (900, 9)])
def test_slivers_give_no_face(shape):
    assert find_faces(np.zeros(shape, np.uint8)) == []


@pytest.mark.parametrize("shape", [(2, 3000), (900, 3), (1, 2_000_000)])
def test_a_sliver_past_a_hundred_to_one_is_refused(shape):
    with pytest.raises(ImageTooLargeError):
        find_faces(np.zeros(shape, np.uint8))


@pytest.fixture
def pair():
    return np.hstack([rendered("Head A"), rendered("Head B", 60)])


def test_the_subject_must_stand_out_or_be_picked(pair):
    faces = find_faces(pair)
    with pytest.raises(SeveralFacesError):
        subject_among(faces)
    assert {subject_among(faces, number).box[0] < 360 for number in (1, 2)} == {True, False}
    with pytest.raises(NoFaceError):
        subject_among(faces, 3)
    pair[:, 360:] = 150
    pair[:130, 400:530] = rendered("Head B", size=130)
    assert subject_among(find_faces(pair)).box[2] < 360


@pytest.mark.parametrize("margin", [-0.15, 0, 0.3], ids=["tight", "ours", "loose"])
def test_another_detectors_boxes_give_the_same_faces_in_their_order(pair, margin, monkeypatch):
    expected = find_faces(pair)[::-1]
    boxes = [face.box + margin * (face.box[3] - face.box[1]) * np.array([-1, -1, 1, 1]) for face in expected]
    monkeypatch.delattr(Detector, "__call__")
    for face, truth in zip(find_faces(pair, boxes=boxes), expected, strict=True):
        assert np.linalg.norm(face.points - truth.points, axis=1).mean() < 1.5
        assert face.pose.error_from(truth.pose) < 2


def test_a_box_that_holds_no_face_gives_none(pair):
    assert find_faces(pair, boxes=[]) == find_faces(pair, boxes=[(0, 0, 60, 60), (-900, -900, -800, -800)]) == []


def test_a_face_on_its_side_is_found_in_its_box():
    lying = np.rot90(rendered("Head A"))
    [face] = find_faces(lying, boxes=[find_faces(lying)[0].box])
    assert face.pose.roll == pytest.approx(-90, abs=3)


@pytest.mark.parametrize("boxes", [(0, 0, 9, 9), [(9, 0, 0, 9)], [(0, 0, 9)], [(0, 0, 9, np.nan)], "0 0 9 9"])
def test_malformed_boxes_are_told_their_form(pair, boxes):
    with pytest.raises(BadArgumentError, match="x0, y0, x1, y1"):
        find_faces(pair, boxes=boxes)


def test_a_crop_has_the_head_that_its_own_points_would_give():
    [face] = find_faces(cv2.resize(rendered("Head A", 30), (1500, 1500)))
    carried, refitted = face.landmarks.photo_from_head, replace(face.landmarks).photo_from_head
    assert face.pixels_per_mm < face.photo_pixels_per_mm / 2
    assert carried(generic_head().points) == pytest.approx(refitted(generic_head().points), abs=0.2)
