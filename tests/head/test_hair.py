"""The hair's outline, and what is drawn where no photo saw."""

from dataclasses import replace

import numpy as np
import pytest

from enface.head.anatomy import SKULL_CENTRE, above_hairline_mm
from enface.head.fitting.hair import THICKEST_MM, hair_offsets
from enface.head.fitting.overlay import Overlay
from enface.models.generic_head import generic_head
from enface.support.arrays import ramp, unit
from tests.head.known_head import CHEEKS, HEAD, baked, colours_at, photo, view_at, with_disc

TOP = HEAD.vertices[:, 1].argmin()


def with_hair(thickness_mm, yaw):
    """Return the bald head laid on a photo of it with hair."""
    offsets = thickness_mm * ramp(above_hairline_mm(), 0, 30)[:, None] * unit(HEAD.vertices - SKULL_CENTRE)
    pixels = photo(yaw, mesh=replace(HEAD, vertices=HEAD.vertices + offsets)).pixels
    return Overlay.of(pixels, view_at(yaw), HEAD.vertices)


@pytest.mark.parametrize("yaws", [[0], [80], [0, 35, -35]])
@pytest.mark.parametrize("thickness_mm", [0, 18])
def test_the_scalp_grows_to_the_outline_and_the_face_stays(thickness_mm, yaws):
    offsets = hair_offsets([with_hair(thickness_mm, yaw) for yaw in yaws])
    assert -offsets[TOP, 1] == pytest.approx(thickness_mm, abs=4)
    assert not offsets[generic_head().landmarks[17:]].any()


def test_a_tall_hat_gives_no_more_than_the_limit():
    hatted = with_disc(photo(0), np.array([0, -150.0, 80]), 75, (40, 30, 25))
    assert 15 < np.linalg.norm(hair_offsets([hatted]), axis=1).max() <= THICKEST_MM + 1e-6


def test_the_frames_edge_is_no_outline():
    pixels = with_hair(18, 0).pixels.copy()
    view = view_at(0)
    cut = replace(view, camera=replace(view.camera, centre=(view.camera.centre[0] - 150, view.camera.centre[1] - 120)))
    assert not hair_offsets([Overlay.of(np.ascontiguousarray(pixels[120:, 150:330]), cut, HEAD.vertices)]).any()


def test_the_back_has_strands_above_a_neck_of_one_colour():
    mesh = baked(photo(0))
    hair = colours_at(mesh, np.array([[x, -50, 170.0] for x in range(-40, 41, 2)]), 180).mean(axis=1)
    neck = colours_at(mesh, np.array([[0, y, 150.0] for y in range(58, 84, 2)]), 180)
    assert hair.std() > 0.02 * hair.mean()
    assert np.ptp(neck, axis=0).max() < 10
    assert neck.mean(axis=0) == pytest.approx(colours_at(HEAD, CHEEKS).mean(axis=0), rel=0.2)


def test_a_forehead_that_the_frame_cuts_goes_on_in_its_own_colour():
    view = view_at(0)
    top = round(view.project(np.array([[0, -72.0, -10]]))[0, 1])
    cut = replace(view, camera=replace(view.camera, centre=(view.camera.centre[0], view.camera.centre[1] - top)))
    mesh = baked(Overlay.of(photo(0).pixels[top:], cut, HEAD.vertices))
    column = np.array([[0, y, -10.0] for y in range(-92, -62, 3)])
    found, cheek = colours_at(mesh, column), colours_at(HEAD, CHEEKS).mean(axis=0)
    assert (found > 0.9 * cheek).all()
    assert found[:, 0] / found[:, 2] == pytest.approx(cheek[0] / cheek[2], abs=0.15)  # a grey band would have 1


@pytest.mark.parametrize("place", [(50, 65.0, 100), (85, -15.0, 98)], ids=["neck", "ear"])
def test_a_lock_of_hair_is_not_printed_on_bare_skin(place):
    clean, covered = photo(80), with_disc(photo(80), np.array(place), 6, (45, 35, 30))
    assert colours_at(baked(covered), place, 80) == pytest.approx(colours_at(baked(clean), place, 80), rel=0.3)
