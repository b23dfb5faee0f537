"""Textures from renders of a known head, laid on with its true shape, and from real photos."""

from dataclasses import replace

import numpy as np
import pytest

import enface
from benchmarks.frontal_views import structural_similarity
from enface.head.reconstruction import fit_head
from enface.head.rendering import Light
from enface.head.texture.baking import bake_texture
from enface.head.texture.illumination import estimate_light
from tests.head.known_head import (
    CHEEKS,
    CROWN,
    FOREHEAD,
    HEAD,
    aligned,
    baked,
    colours_at,
    in_grey,
    photo,
    unrestored,
    with_disc,
)
from tests.support import london, rendered


def test_a_known_light_is_found_under_a_beard():
    x, y = np.meshgrid(*[np.linspace(-0.7, 0.7, 64, dtype=np.float32)] * 2)
    normals, shading = np.dstack([x, y, -np.sqrt(1 - x * x - y * y)]), 0.6 * x - 0.3 * y
    colours = np.dstack([5 + shading - (y > 0.45), np.full_like(x, 0.2), np.full_like(x, 0.3)])
    skin, found = estimate_light(colours, normals, np.ones_like(x))
    assert skin == pytest.approx([5 + np.log(np.exp(2.2 * shading).mean()) / 2.2, 0.2, 0.3], abs=0.04)
    assert np.abs(skin[0] + found - 5 - shading)[y < 0.4].mean() < 0.03


def test_side_light_leaves_no_seam_and_no_dark_half():
    mesh = baked(photo(40, Light(np.array([0.5, 0, -0.87]), 0.75, 0.3)))
    for height in (-80, 52):  # across the forehead and the chin
        row = np.array([[x, height, -10] for x in range(-32, 33, 4)], float)
        ratio = colours_at(mesh, row).mean(axis=1) / colours_at(HEAD, row).mean(axis=1)
        assert ratio[6:11].mean() > 0.92 * ratio[[0, 1, -2, -1]].mean()
    assert np.divide(*colours_at(mesh, CHEEKS).mean(axis=1)) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("centre", "radius_mm", "colour"),
    [(CROWN, 70, (30, 60, 200)), (CROWN, 70, (245, 245, 245)), (CHEEKS[1], 18, (95, 50, 35))],
    ids=["a blue cap", "a white cap", "a hand"],
)
def test_what_covers_the_head_in_one_photo_is_outvoted(centre, radius_mm, colour):
    photos, checked = [photo(yaw) for yaw in (20, 0, -35)], [FOREHEAD, CROWN, *CHEEKS]
    covered = baked(with_disc(photos[0], centre, radius_mm, colour), *photos[1:])
    assert colours_at(covered, checked) == pytest.approx(colours_at(baked(*photos), checked), abs=14)


def test_a_mark_on_one_cheek_stays_there():
    marked = [with_disc(photo(yaw), CHEEKS[1] - [0, 0, 3], 7, (110, 40, 50)) for yaw in (0, 12)]
    for photos in (marked[:1], marked):
        bare, mark = colours_at(baked(*photos), CHEEKS)[:, 1]
        assert (mark < 60, bare > 100) == (True, True)


def test_a_collar_stays_off_the_neck():
    side, throat = photo(70), np.array([45, 85.0, 85])
    found = colours_at(baked(with_disc(side, throat, 22, (20, 30, 90))), throat, 70)[0]
    assert found[0] > found[2] + 15


def test_colour_comes_from_the_colour_photo():
    found, true = (
        colours_at(each, CHEEKS) for each in (baked(in_grey(photo(0)), in_grey(photo(-40)), photo(50)), HEAD)
    )
    assert found / found.mean(axis=1, keepdims=True) == pytest.approx(true / true.mean(axis=1, keepdims=True), abs=0.05)


def test_grey_photos_give_a_grey_head():
    assert np.ptp(baked(in_grey(photo(30))).texture, axis=2).max() <= 1


def test_what_is_mirrored_is_not_called_seen():
    seen = bake_texture([photo(85)], 256).seen
    near_cheek, far_cheek = seen[145, 175], seen[145, 80]
    assert near_cheek > 0.9
    assert far_cheek < 0.1


def test_hair_beside_a_frontal_face_is_not_smeared_over_its_sides():
    front = photo(0)
    for side in (-1, 1):
        front = with_disc(front, np.array([side * 128.0, 20, 60]), 62, (35, 28, 25))
    jaw = np.array([62, 25.0, 70])
    assert colours_at(baked(front), jaw, 80) == pytest.approx(colours_at(HEAD, jaw, 80), rel=0.35)


@pytest.mark.parametrize("size", [1, 50, 129])
@pytest.mark.parametrize("change", [np.zeros_like, lambda pixels: pixels * 0 + 255, lambda pixels: pixels[:2, :2]])
def test_a_photo_that_shows_nothing_still_gives_a_texture(size, change):
    with np.errstate(all="raise", under="ignore"):
        texture = bake_texture([replace(each := photo(20), pixels=change(each.pixels))] * 2, size)
    assert (texture.pixels.shape, 0 <= texture.seen_share < 1) == ((size, size, 3), True)


def test_the_same_faces_give_the_same_head():
    faces = [enface.find_faces(rendered("Head C", yaw))[0] for yaw in (0, 35)]
    assert np.array_equal(fit_head(faces, 256).mesh.texture, fit_head(faces, 256).mesh.texture)


@pytest.mark.parametrize(("view", "least"), [("neutral_left_3quarter", 0.59), ("neutral_right_profile", 0.37)])
def test_a_real_frontal_view_is_like_the_frontal_photo(view, least):
    heads = {person: unrestored(enface.find_faces(london(person, view)), 256) for person in range(1, 7)}
    views = {person: head.render(size=224) for person, head in heads.items()}
    assert np.mean([structural_similarity(aligned(views[each]), aligned(london(each))) for each in views]) > least
