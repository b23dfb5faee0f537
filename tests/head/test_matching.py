"""Dense matches between photos, on a known head whose skin has pores."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import enface
from enface.evaluation.heads import surface_distance, true_face
from enface.geometry.pose import Pose
from enface.head.fitting import refine
from enface.head.fitting.matching import Sight, match
from enface.head.reconstruction import fit_shape
from enface.head.synthetic import photograph
from tests.head.known_head import HEAD, photo


def with_pores(seed):
    pores = cv2.GaussianBlur(np.random.default_rng(seed).normal(1, 0.15, (600, 600)), (0, 0), 1.2)
    texture = cv2.resize(HEAD.texture, (600, 600)) * pores[:, :, None]
    return replace(HEAD, texture=texture.clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def faces():
    return [enface.find_faces(photograph(with_pores(0), Pose(yaw), 560))[0] for yaw in (0, 35, -35, 15)]


def error_mm(fit):
    return surface_distance(true_face(HEAD), fit.neutral)


def test_matches_bring_three_views_within_half_a_millimetre(faces, monkeypatch):
    matched = error_mm(fit_shape(faces[:3]))
    monkeypatch.setattr(refine, "match", lambda *_: None)
    assert matched < 0.5
    assert matched < 0.7 * error_mm(fit_shape(faces[:3]))


def test_photos_past_those_that_shape_the_head_are_still_posed(faces, monkeypatch):
    monkeypatch.setattr(refine, "SHAPING_PHOTOS", 3)
    fit = fit_shape(faces)
    assert fit.shape == pytest.approx(fit_shape(faces[:3]).shape)
    assert [view.pose.yaw for view in fit.views] == pytest.approx([0, 35, -35, 15], abs=3)


def test_skin_that_differs_between_the_photos_gives_few_matches():
    def count(first_seed, second_seed):
        overlays = photo(0, mesh=with_pores(first_seed)), photo(35, mesh=with_pores(second_seed))
        return len(match(*(Sight(each.pixels, each.view, each.vertices) for each in overlays))[0].sigma)

    assert count(0, 1) < count(0, 0) / 2
