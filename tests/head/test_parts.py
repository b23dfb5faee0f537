"""The eyeballs, the teeth and the gums, as they look when the rig moves."""

import numpy as np
import pytest

import enface
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.geometry.raster import rasterise
from enface.head.anatomy import EYEBALL_MM
from enface.head.parts import joined, parts_of
from enface.head.synthetic import synthetic_head
from enface.head.texture.eyes import eye_colours
from enface.head.texture.illumination import from_log
from tests.head.known_head import HEAD, PUPILS, baked, colours_at, photo, with_disc
from tests.support import london, rendered

SIZE = (280, 400)
FRONT = View.framing(Pose(), np.zeros(3), SIZE, 2.0)
SKIN = np.array([5.1, 0.25, 0.3])


@pytest.fixture(scope="module")
def head():
    return enface.reconstruct(rendered("Head A"))


def areas_mm2(parts, **expression):
    """Return how much of each part shows from the front."""
    meshes = [part.wearing(expression, HEAD.texture) for part in parts.values()]
    whole = joined(meshes)
    seen = rasterise(FRONT.project(whole.vertices), whole.triangles, SIZE)
    owners = np.repeat(np.arange(len(meshes)), [len(mesh.triangles) for mesh in meshes])
    return dict(zip(parts, np.bincount(owners[seen.triangle[seen.covered]], minlength=len(parts)) / 4, strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_the_eyeballs_fill_open_lids_and_stay_behind_shut_ones(seed):
    parts = parts_of(synthetic_head(seed).vertices)
    at_rest, winking = areas_mm2(parts), areas_mm2(parts, eyeBlinkLeft=1.0)
    assert 60 < at_rest["eyeLeft"] < 280
    assert at_rest["eyeSockets"] < 0.3 * (at_rest["eyeLeft"] + at_rest["eyeRight"])
    assert winking["eyeLeft"] < 0.2 * at_rest["eyeLeft"]
    assert winking["eyeRight"] == pytest.approx(at_rest["eyeRight"], rel=0.05)


def test_the_mouth_is_shut_at_rest_and_shows_teeth_and_gums_when_open(head):
    at_rest, gaping = areas_mm2(head.model.parts), areas_mm2(head.model.parts, jawOpen=1.0)
    assert at_rest["teeth"] + at_rest["gums"] < 3
    assert gaping["teeth"] > 50
    assert gaping["gums"] > 200


def test_an_open_mouth_has_no_hole_into_the_head(head):
    meshes = {name: part.wearing({"jawOpen": 1.0}, HEAD.texture) for name, part in head.model.parts.items()}
    whole = joined(meshes.values())
    depth = rasterise(FRONT.project(whole.vertices), whole.triangles, SIZE).depth - FRONT.translation[2]
    assert depth[250:330, 90:190].max() < 100


@pytest.mark.parametrize(
    ("part", "name", "towards"),
    [
        ("eyeLeft", "eyeLookOutLeft", (1, 0)),
        ("eyeLeft", "eyeLookInLeft", (-1, 0)),
        ("eyeRight", "eyeLookOutRight", (-1, 0)),
        ("eyeRight", "eyeLookUpRight", (0, -1)),
        ("eyeLeft", "eyeLookDownLeft", (0, 1)),
    ],
)
def test_the_pupil_moves_as_its_target_says(head, part, name, towards):
    eye = head.model.parts[part]
    pupil = eye.neutral[:, 2].argmin()
    shift = eye.wearing({name: 1.0}, HEAD.texture).vertices[pupil] - eye.neutral[pupil]
    assert shift[:2] == pytest.approx(np.multiply(towards, EYEBALL_MM / 2), abs=0.01)


@pytest.mark.parametrize("glance_mm", [0, 4])
@pytest.mark.parametrize("iris", [(70, 100, 140), (90, 60, 35)], ids=["blue", "brown"])
def test_the_iris_has_its_colour_wherever_it_looked(iris, glance_mm):
    overlay = photo(0)
    for pupil in PUPILS:
        overlay = with_disc(overlay, pupil, 13, (215, 205, 200))
        overlay = with_disc(overlay, pupil + np.array([glance_mm, 0, 0]), 5.8, iris)
    found = eye_colours(baked(overlay).texture, HEAD.vertices, SKIN)
    assert from_log(found.iris[None, None].astype(np.float32))[0, 0] == pytest.approx(iris, abs=20)


def test_no_white_eyes_show_through_sunglasses():
    shaded = with_disc(photo(75), PUPILS[1], 24, (12, 12, 14))
    assert eye_colours(baked(shaded).texture, HEAD.vertices, SKIN).white[0] < 4


@pytest.mark.parametrize("person", [2, 42])
def test_a_blink_leaves_no_white_on_the_lids(person):
    head = enface.reconstruct(london(person))
    blink = {**head.expressions[0], "eyeBlinkLeft": 1.0}
    skin = head.model.parts["skin"].wearing(blink, head.mesh.texture)
    pupil = head.parts["eyeLeft"].vertices.mean(axis=0) * [1, 1, 0]
    lid = pupil + np.array([(x, y, 0) for x in range(-8, 9) for y in range(-3, 2)])
    brightness, around = (colours_at(skin, points).mean(axis=1) for points in (lid, lid + np.array([0, 16, 0])))
    assert brightness.max() < 1.1 * around.max()
