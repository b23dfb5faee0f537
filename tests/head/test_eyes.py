"""One gaze for both eyes, and which eyes are painted to get it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from enface.head.texture import irises
from enface.models.generic_head import generic_head
from tests.head.known_head import HEAD, PUPILS, baked, colours_at, photo, with_disc


def glancing(right_mm, down_mm):
    glance = photo(0)
    for pupil in PUPILS:
        glance = with_disc(glance, pupil, 13, (215, 205, 200))
        glance = with_disc(glance, pupil + np.array([right_mm, down_mm, 0]), 5.5, (50, 35, 25))
    x, y = np.moveaxis(generic_head().corner_uv, 2, 0)
    texture = cv2.resize(HEAD.texture, (512, 512))
    for corners in np.flatnonzero(np.isin(HEAD.triangles, len(HEAD.vertices) - np.array([2, 3])).any(axis=1)):  # eyes
        seen = glance.view.project(HEAD.vertices[HEAD.triangles[corners]])[:, :2].astype(np.float32)
        laid = (np.column_stack([x[corners], y[corners]]) * 512 - 0.5).astype(np.float32)
        inside = cv2.fillConvexPoly(np.zeros((512, 512), np.uint8), laid.round().astype(np.int32), 1)
        cv2.copyTo(cv2.warpAffine(glance.pixels, cv2.getAffineTransform(seen, laid), (512, 512)), inside, texture)
    return replace(HEAD, texture=texture)


def gazes_mm(mesh):
    """How far right of its place each eye is darkest."""
    offsets = np.arange(-9, 9.1, 0.5)
    rows = colours_at(mesh, (PUPILS[:, None] + offsets[:, None] * [1, 0, 0]).reshape(-1, 3)).mean(axis=1).reshape(2, -1)
    darkness = np.maximum(np.median(rows, axis=1, keepdims=True) - rows, 0)
    return darkness @ offsets / darkness.sum(axis=1)


@pytest.mark.parametrize("glance_mm", [3.5, 8])
@pytest.mark.parametrize("yaw", [0, 35, 85])
def test_the_eyes_look_ahead(yaw, glance_mm):
    mesh = glancing(glance_mm, 0)
    assert gazes_mm(mesh).min() > 2.5
    assert np.abs(gazes_mm(baked(photo(yaw, mesh=mesh)))).max() < 1.6


@pytest.mark.parametrize("glance_mm", [-4, 0, 3])
def test_a_pale_iris_is_found_beside_a_dark_outer_corner(glance_mm):
    across, down = np.meshgrid(irises.ACROSS, irises.DOWN)
    opening, contrasts = (np.hypot(across / 15, down / 5) < 1).astype(np.float32), []
    for offset in (glance_mm, -glance_mm):
        brightness = 5 - 0.3 * (np.hypot(across - offset, down) < irises.IRIS_MM) - 0.15 * np.maximum(across - 8, 0)
        contrasts.append(irises.iris_contrasts(brightness[:, :, None], opening))
    assert irises.iris_offsets(*contrasts, twins=False) == pytest.approx((glance_mm, -glance_mm), abs=0.7)


def test_no_eyes_are_painted_on_sunglasses():
    shaded = with_disc(photo(75), PUPILS[1], 24, (12, 12, 14))
    assert colours_at(baked(shaded), PUPILS + np.array([8, 0, 0])).max() < 60


@pytest.mark.parametrize("yaw", [0, 30])
def test_eyes_that_are_seen_well_and_look_ahead_are_left_as_they_are(yaw):
    mesh, around = glancing(0, 0), (PUPILS[:, None] + np.array([[0, 0, 0], [-9, 0, 0], [9, 0, 0]])).reshape(-1, 3)
    assert np.median(np.abs(colours_at(baked(photo(yaw, mesh=mesh)), around) - colours_at(mesh, around))) < 15
