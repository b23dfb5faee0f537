from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enface import find_faces
from enface.imaging import lettering
from enface.imaging.lettering import label
from enface.workflows.drawing import annotated, label_places
from tests.support import need, rendered

FACES = st.lists(st.tuples(st.integers(0, 600), st.integers(0, 440), st.integers(20, 200)), min_size=1, max_size=20)


@given(FACES, st.integers(30, 160))
def test_labels_stay_inside_the_picture_and_apart(faces, width):
    boxes = [(x, y, min(x + side, 640), min(y + side, 480)) for x, y, side in faces]
    places = label_places(boxes, [(width, 20)] * len(boxes), (640, 480))
    assert all(0 <= x0 == x1 - width <= 640 - width and 0 <= y0 == y1 - 20 <= 460 for x0, y0, x1, y1 in places)
    assert all(a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1] for a, b in combinations(places, 2))


def test_a_label_sits_on_top_of_its_face_or_else_below_it():
    faces = [(50, 50, 150, 150), (300, 0, 400, 100)]
    assert label_places(faces, [(80, 20)] * 2, (640, 480)) == [(50, 30, 130, 50), (300, 100, 380, 120)]


def test_in_a_crowd_no_label_lies_more_over_a_neighbour_than_over_its_own_face():
    faces = [(26 + 166 * seat, 6 + 176 * row, 140 + 166 * seat, 150 + 176 * row) for seat in range(6) for row in (1, 0)]
    for face, place in zip(faces, label_places(faces, [(165, 18)] * 12, (1000, 352)), strict=True):
        assert face[0] < (place[0] + place[2]) / 2 < face[2]


def test_a_long_label_shrinks_and_is_then_cut_short():
    assert label("Ada Lovelace", 20, "black", 100).width <= 100 < label("Ada Lovelace", 20, "black", 999).width
    assert label("Ada Lovelace " * 15, 20, "black", 100).size == pytest.approx((96, 15), abs=4)


def test_faces_are_drawn_with_their_numbers():
    faces = find_faces(pixels := rendered("Head A"))
    assert len({annotated(pixels, faces, numbers=numbers).tobytes() for numbers in ((), [1], [2])}) == 3


@pytest.fixture
def drawn():
    lettering._runs.cache_clear()
    yield lambda text: label(text, 20, "black", 999).tobytes()
    lettering._runs.cache_clear()


def test_a_script_that_only_the_system_has_is_drawn_in_its_font(drawn):
    need(any("wqy" in file.name for file in lettering.system_fonts()), "Debian's fonts-wqy-microhei")
    # A font that lacked them would draw the same box for each character.
    assert len({drawn(text) for text in ("Zoë 山田", "Zoë 田山", "Zoë [ShanTian]")}) == 3


def test_a_word_that_no_font_has_is_romanised_in_brackets(drawn, monkeypatch):
    monkeypatch.setattr(lettering, "system_fonts", list)
    assert drawn("प्रिया") == drawn("[priya]")
    assert drawn("Łukasz Дарья") != drawn("[Lukasz Dar'ya]")
    assert drawn("\u0378") == drawn("[\\u0378]")


def test_a_script_is_never_drawn_backwards(drawn, monkeypatch):
    monkeypatch.setattr(lettering.features, "check", lambda _: False)
    assert drawn("محمد") == drawn("[mhmd]")


def test_a_damaged_font_is_passed_over(drawn, monkeypatch, tmp_path):
    (broken := tmp_path / "broken.ttf").write_bytes(np.arange(99).tobytes())
    monkeypatch.setattr(lettering, "system_fonts", lambda: [broken])
    assert drawn("さくら") == drawn("[sakura]")
