"""MBLPE on a user's own arrays."""

import numpy as np
import pytest

from enface.errors import BadArgumentError
from enface.papers.multi_view.s3_own_model import fit_mblpe
from enface.papers.multi_view.s6_synthetic import CAMERA, FACES, USUAL, Scene, normalised_distance, paper_model

MODEL = paper_model()[0]
LENS = {"focal": CAMERA.focal, "centre": CAMERA.centre}


def scene_and_points(seed, sigma_2d=1.0):
    scene = Scene.draw(np.random.default_rng(seed), *FACES[1], 4, sigma_2d, USUAL)
    return scene, np.array([seen.points for seen in scene.observations])


@pytest.mark.parametrize("symmetric", [True, False])
def test_the_papers_points_give_the_poses_and_the_face_with_a_fifth_hidden(symmetric):
    errors, ratios = [], []
    for seed in range(6):
        scene, points = scene_and_points(seed)
        points[np.random.default_rng(seed).random(points.shape[:2]) < 0.2] = np.nan
        fit = fit_mblpe(points, MODEL, **LENS, symmetric=symmetric)
        errors.append(scene.pose_error(fit))
        ratios.append(normalised_distance(scene.face, fit.points) / normalised_distance(scene.face, MODEL))
    assert np.mean(errors) < 3
    assert np.mean(ratios) < 0.5


def test_the_result_is_in_the_models_own_unit_and_frame():
    _, points = scene_and_points(0, sigma_2d=0.0)
    in_mm, in_metres = (fit_mblpe(points.tolist(), model, **LENS) for model in (MODEL, MODEL / 1000 + [0.3, 2, -1]))
    assert in_metres.points == pytest.approx(in_mm.points / 1000 + [0.3, 2, -1], abs=1e-6)
    for view, seen in zip(in_metres.views, points, strict=True):
        assert view.project(in_metres.points)[:, :2] == pytest.approx(seen, abs=1)


def test_each_view_may_have_its_own_camera():
    _, points = scene_and_points(1)
    zooms = np.array([1.0, 2.0, 0.5, 3.0])
    zoomed = fit_mblpe(
        points * zooms[:, None, None], MODEL, focal=CAMERA.focal * zooms, centre=np.outer(zooms, CAMERA.centre)
    )
    assert zoomed.points == pytest.approx(fit_mblpe(points, MODEL, **LENS).points, abs=0.05)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda points: {"points": points[0]}, r"\(views, 25, 2\)"),
        (lambda points: {"points": points[:0]}, r"\(views, 25, 2\)"),
        (lambda points: {"points": points * np.inf}, "finite or NaN"),
        (lambda points: {"points": [points[0], points[1] * np.nan]}, "view 2 needs"),
        (lambda points: {"model": MODEL * np.nan}, "finite"),
        (lambda points: {"model": MODEL * [1, 0, 0]}, "one line"),
        (lambda points: {"model": MODEL * [1, -1, -1]}, "from behind"),
        (lambda points: {"model": MODEL[1:], "points": points[:, 1:]}, "symmetric=False"),
        (lambda points: {"focal": 0}, "positive"),
        (lambda points: {"focal": [900, 900]}, "each view"),
        (lambda points: {"centre": "middle"}, "centre"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(change, words):
    _, points = scene_and_points(2)
    with pytest.raises(BadArgumentError, match=words):
        fit_mblpe(**{"points": points, "model": MODEL, **LENS, **change(points)})
