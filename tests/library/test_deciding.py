"""Naming and denying faces, and taking that back."""

import pytest

from enface import Index
from enface.errors import BadArgumentError
from tests.library.home import BEA
from tests.support import saved, studio


def test_undo_takes_back_a_merge_with_its_names_and_numbers(home):
    home.decide("--group", 3, "--is", "Cy")
    home.decide("--group", 2, "--is", "Dee")
    before = home.lines()
    home.decide("--group", 2, "--group", 3, "--same")
    assert home.decide("--undo") == "Took back calling 6 faces Dee.\n"
    assert home.lines() == before
    home.decide("--undo")
    home.decide("--undo")
    assert not home.holds(b"Dee")
    assert "no decision to take back" in home.both("decide", "--undo").err


def test_undo_sorts_the_faces_that_came_after_a_merge(home):
    home.decide("--group", 2, "--group", 3, "--same")
    saved(home.photos / "3-3.jpg", studio(3, "smiling_right_3quarter"))
    home.lines()
    home.decide("--undo")
    assert [line["group"] for stem, line in home.lines().items() if stem[0] in "23"] == [2, 2, 2, 3, 3, 3, 3]


def test_undo_with_a_group_takes_back_all_that_was_said_of_it(home):
    home.decide("--group", 2, "--group", 3, "--is", "Cy")
    home.decide("--group", 2, "--undo")
    assert home.called("Beatrix") == BEA
    assert home.called("Cy") == []


def test_an_enrolled_name_that_is_a_number_is_not_taken_for_a_group(home):
    home.run("rename", "Adalheid", "002")
    home.decide("--face", home.lines()["1-1"]["id"], "--not", "002")
    assert home.called("002") == ["1-0", "1-2"]
    with Index(home.index) as index, pytest.raises(BadArgumentError, match="must be text"):
        index.forget(2)
    assert home.called("Beatrix") == BEA


def test_denying_a_mistyped_name_says_that_nobody_has_it(home, caplog):
    face = home.lines()["1-1"]["id"]
    home.decide("--face", face, "--not", "adalheid")
    assert "nobody is called" not in caplog.text
    home.decide("--face", face, "--not", "Adelheid")
    assert "nobody is called Adelheid" in caplog.text


def test_a_name_is_given_back_as_it_is_held(home):
    assert "Beatrix is group 2." in home.decide("--group", 2, "--is", " BEATRIX")
    home.decide("--group", 3, "--is", "Zoë")
    with Index(home.index) as index:
        assert index.given_name("zoe\u0308") == "Zoë"
