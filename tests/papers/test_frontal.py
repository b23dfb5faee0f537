"""The multi-view paper's §4 view, against true frontal views of synthetic heads."""

import numpy as np
import pytest

from enface import find_faces
from enface.errors import BadArgumentError
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.rendering import over
from enface.head.synthetic import SOFT_LIGHT, synthetic_head
from enface.papers.multi_view.s3_mblpe import deformed_head, fit_faces
from enface.papers.multi_view.s4_alignment import CENTRE_Y_MM, PIXEL_MM, SIZE, front_of, frontal_views, paper_view
from enface.papers.multi_view.settings import DEFAULT, PRINTED
from tests.support import SEEDS, rendered

SIDE = SIZE[1]
INNER_FACE = np.s_[60:145, 48:120]


def grey(picture):
    return np.asarray(picture, np.float64).mean(axis=2)


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def true_view(name, yaw=0):
    view = View.framing(Pose(yaw), np.array([0, CENTRE_Y_MM, 30]), (SIDE, SIDE), 1 / PIXEL_MM, 1e5)
    return grey(over(synthetic_head(SEEDS[name]).render(view, (SIDE, SIDE), SOFT_LIGHT), 226))[INNER_FACE]


@pytest.mark.parametrize("settings", [DEFAULT, PRINTED], ids=["default", "printed"])
def test_a_turned_face_is_shown_from_the_direction_that_was_asked_for(settings):
    faces = find_faces(rendered("Head A", 35, 10, 20))
    truths = {yaw: true_view("Head A", yaw) for yaw in (-25, 0, 25)}
    for yaw in truths:
        shown = grey(paper_view(faces, yaw, 0, SIDE, settings))[INNER_FACE]
        assert max(truths, key=lambda other: likeness(shown, truths[other])) == yaw


@pytest.mark.parametrize("settings", [DEFAULT, PRINTED], ids=["default", "printed"])
def test_the_picture_is_what_the_recogniser_sees_of_the_most_frontal_photo(settings):
    faces = [find_faces(rendered("Head B", yaw))[0] for yaw in (-40, 25)]
    [view], [covered] = frontal_views(
        faces[1], front_of(deformed_head(fit_faces(faces, settings).points))[None], 1, settings
    )
    picture = np.asarray(paper_view(faces, size=SIDE, settings=settings).convert("L"))[:, 28:-28]
    assert np.median(np.abs(picture - view)[covered]) < 1.5


def test_as_printed_half_the_face_is_mirrored_past_fifteen_degrees():
    def asymmetry(yaw, settings):
        pixels = rendered("Head B", yaw) * np.linspace(0.2, 1, 360)[:, None]  # lit from one side
        picture = grey(paper_view(find_faces(pixels.astype(np.uint8)), size=SIDE, settings=settings))[INNER_FACE]
        return abs((picture - picture[:, ::-1])[:, :30].mean())

    assert asymmetry(22, PRINTED) < 2 < 8 < min(asymmetry(8, PRINTED), asymmetry(22, DEFAULT))


@pytest.mark.parametrize("options", [{"size": 5}, {"size": 10**5}, {"size": 64.5}, {"yaw": np.nan}, {"pitch": "up"}])
def test_a_view_that_cant_be_drawn_is_refused(options):
    with pytest.raises(BadArgumentError):
        paper_view(find_faces(rendered("Head A")), **options)
