"""The network that redraws a face which was seen only from the side."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import enface
from benchmarks.frontal_views import structural_similarity
from enface.head.reconstruction import fit_head
from enface.head.texture.baking import bake_texture
from enface.head.texture.restoration import restored
from enface.json_lines import MethodName
from enface.support.arrays import unit
from tests.head.known_head import (
    CHEEKS,
    FOREHEAD,
    HEAD,
    PUPILS,
    aligned,
    colours_at,
    in_grey,
    photo,
    unrestored,
    with_disc,
)
from tests.support import london, rendered

NOT_LEARNED_FROM = (1, 13, 27, 42, 70, 99)


def before_and_after(overlay):
    texture = bake_texture([overlay], 384)
    return (replace(HEAD, texture=each.pixels) for each in (texture, restored(texture, overlay, HEAD.vertices)))


@pytest.mark.parametrize("view", ["neutral_left_profile", "neutral_right_profile"])
def test_a_real_profile_gives_a_view_like_the_frontal_photo(view):
    views = {person: enface.frontalize(london(person, view), size=224) for person in NOT_LEARNED_FROM}
    assert np.mean([structural_similarity(aligned(views[each]), aligned(london(each))) for each in views]) > 0.7


@pytest.mark.parametrize("person", NOT_LEARNED_FROM)
def test_a_three_quarter_view_comes_nearer_the_frontal_photo(person):
    faces = enface.find_faces(london(person, "neutral_right_3quarter"))
    views = (fit(faces, 384).render(size=224) for fit in (unrestored, fit_head))
    before, after = (structural_similarity(aligned(each), aligned(london(person))) for each in views)
    assert after > before + 0.03


def test_frontal_views_from_three_quarter_keep_most_of_the_likeness():
    descriptor, cosines = enface.Engine().recogniser(MethodName.fusion).method.descriptor, []
    for person, side in product(NOT_LEARNED_FROM, ("left", "right")):
        view = enface.frontalize(london(person, f"neutral_{side}_3quarter"), size=320)
        ours, true = unit(descriptor([aligned(view), aligned(london(person))]))
        cosines.append(ours @ true)
    assert np.mean(cosines) > 0.67


def test_what_is_redrawn_is_not_called_seen():
    faces = enface.find_faces(london(13, "neutral_left_profile"))
    assert 0.15 < fit_head(faces, 256).face_seen_share < unrestored(faces, 256).face_seen_share - 0.03


@pytest.mark.parametrize("yaws", [[0], [15], [80, -10]])
def test_a_face_that_a_photo_shows_well_is_left_alone(yaws):
    faces = [enface.find_faces(rendered("Head A", yaw))[0] for yaw in yaws]
    assert np.array_equal(fit_head(faces, 128).mesh.texture, unrestored(faces, 128).mesh.texture)


@pytest.mark.parametrize("turn", [40, 80])
@pytest.mark.parametrize("side", [0, 1])
def test_a_mark_on_the_cheek_that_was_seen_stays(side, turn):
    sign = 2 * side - 1
    mark = CHEEKS[side] + [8 * sign, 0, 8]
    _, mesh = before_and_after(with_disc(photo(turn * sign), mark, 6, (110, 40, 50)))
    assert colours_at(mesh, mark, turn * sign)[0, 1] < 80


@pytest.mark.parametrize("yaw", [40, 80])
def test_a_grey_face_stays_grey(yaw):
    _, mesh = before_and_after(in_grey(photo(yaw)))
    assert np.ptp(mesh.texture, axis=2).max() <= 1


@pytest.mark.parametrize(("yaw", "lenses"), [(40, PUPILS), (75, PUPILS[1:])])
def test_sunglasses_stay_dark_and_the_skin_keeps_its_colour(yaw, lenses):
    overlay = photo(yaw)
    for lens in lenses:
        overlay = with_disc(overlay, lens, 24, (12, 12, 14))
    before, after = before_and_after(overlay)
    assert colours_at(after, PUPILS + np.array([8, 0, 0])).max() < 60
    skin = [FOREHEAD, *CHEEKS]
    assert colours_at(after, skin).mean(axis=0) == pytest.approx(colours_at(before, skin).mean(axis=0), rel=0.12)


def test_what_was_masked_is_not_drawn_back_in():
    _, mesh = before_and_after(with_disc(photo(80), FOREHEAD + np.array([0, -5, 10]), 22, (30, 60, 200)))
    red, _, blue = colours_at(mesh, FOREHEAD + np.array([25, -5, 0]))[0]
    assert red > blue + 15


@pytest.mark.parametrize("size", [1, 129])
@pytest.mark.parametrize("change", [np.zeros_like, lambda pixels: pixels * 0 + 255, lambda pixels: pixels[:2, :2]])
def test_a_photo_that_shows_nothing_still_gives_a_texture(size, change):
    overlay = replace(each := photo(80), pixels=change(each.pixels))
    with np.errstate(all="raise", under="ignore"):
        texture = restored(bake_texture([overlay], size), overlay, HEAD.vertices)
    assert (texture.pixels.shape, 0 <= texture.seen_share < 1) == ((size, size, 3), True)
