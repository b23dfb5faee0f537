"""The network that corrects the fit of a face which was seen only from the side."""

from dataclasses import replace

import numpy as np
import pytest

import enface
from enface.evaluation.heads import surface_distance, true_face
from enface.head.correction import corrected
from enface.head.dense_fit import DenseFit
from enface.head.reconstruction import fit_head, fit_shape, weighted_overlays
from enface.head.rendering import over
from enface.head.synthetic import SOFT_LIGHT, synthetic_head
from enface.models.generic_head import generic_head
from tests.head.known_head import POINTS, SIZE, photo, view_at

FRONT = generic_head().is_face & (generic_head().vertices[:, 2] < 20)


def in_photo(overlay):
    return overlay.view.project(overlay.vertices)[FRONT, :2]


def before_and_after(mesh, yaws):
    faces = [enface.find_faces(over(mesh.render(view_at(yaw), SIZE, SOFT_LIGHT), 200))[0] for yaw in yaws]
    fit = fit_shape(faces)
    overlays = weighted_overlays(faces, fit)
    return faces, (fit.neutral, overlays), corrected(fit, overlays)


@pytest.mark.parametrize("yaws", [[40], [-40], [-35, 45]])
def test_each_photo_lies_nearer_its_true_place_on_the_head(yaws):
    mesh = synthetic_head(700)
    faces, (_, before), (_, after) = before_and_after(mesh, yaws)
    for yaw, face, *overlays in zip(yaws, faces, before, after, strict=True):
        true = face.region.from_photo(view_at(yaw).project(mesh.vertices)[FRONT, :2])
        old, new = (np.linalg.norm(in_photo(each) - true, axis=1).mean() for each in overlays)
        assert new < 0.85 * old


def test_the_surface_comes_nearer_the_true_one():
    distances = []
    for seed in range(700, 712):
        mesh = synthetic_head(seed)
        _, *results = before_and_after(mesh, [40 * (-1) ** seed])
        distances.append([surface_distance(true_face(mesh), neutral) for neutral, _ in results])
    before, after = np.mean(distances, axis=0)
    assert after < 0.95 * before


def test_a_users_own_points_are_not_overruled():
    pixels, points = photo(40).pixels, view_at(40).project(POINTS)[:, :2]
    marked, found = enface.Face.from_points(pixels, points), enface.find_faces(pixels)[0]
    kept = [np.array_equal(fit_head([face], 64).neutral, fit_shape([face]).neutral) for face in (marked, found)]
    assert kept == [True, False]


def corrected_alone(*overlays):
    return corrected(DenseFit.starting_at([each.view for each in overlays]), overlays)


@pytest.mark.parametrize("yaws", [[0], [-15], [70], [40, 10]])
def test_a_frontal_photo_or_a_profile_is_left_alone(yaws):
    overlays = [photo(yaw) for yaw in yaws]
    neutral, moved = corrected_alone(*overlays)
    assert moved == overlays
    assert neutral == pytest.approx(generic_head().vertices)


def test_a_profile_beside_a_three_quarter_view_stays_where_it_was():
    overlays = [photo(40), photo(-85)]
    _, moved = corrected_alone(*overlays)
    assert [new is old for new, old in zip(moved, overlays, strict=True)] == [False, True]


@pytest.mark.parametrize(
    "change",
    [
        np.zeros_like,
        lambda pixels: pixels * 0 + 255,
        lambda pixels: pixels[:2, :2],
        lambda pixels: np.random.default_rng(0).integers(256, size=pixels.shape, dtype=np.uint8),
    ],
)
def test_a_photo_that_shows_nothing_moves_the_face_by_under_a_centimetre(change):
    overlay = replace(each := photo(40), pixels=change(each.pixels))
    neutral, [moved] = corrected_alone(overlay)
    assert np.linalg.norm(moved.vertices - overlay.vertices, axis=1).max() < 10
    assert np.linalg.norm(neutral - generic_head().vertices, axis=1)[FRONT].max() < 10
