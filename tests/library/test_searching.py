"""Finding and listing the people of an index."""

import shutil
from pathlib import Path

import numpy as np

from enface.storage import sqlite_file
from tests.library.home import THIRD
from tests.support import saved, studio


def test_only_takes_a_groups_name_however_it_is_typed(home):
    home.decide("--group", 3, "--is", "Laura")
    run = home.both("identify", home.photos, "--only", "laura", "--json")
    assert sorted(Path(line["path"]).stem for line in run.lines) == THIRD


def test_a_read_only_index_is_searched_and_follows_the_gallery(home, monkeypatch):
    home.decide("--group", 1, "--is", "Adalheid")
    home.decide("--face", home.lines()["1-1"]["id"], "--not", "Adalheid")
    home.run("rename", "Adalheid", "Countess")
    connect = sqlite_file.connect

    def read_only(address, uri=False):
        return connect(address.replace("faces.db?mode=rw", "faces.db?mode=ro"), uri)

    monkeypatch.setattr(sqlite_file, "connect", read_only)
    before = home.index.read_bytes()
    assert sorted(Path(line["path"]).stem for line in home.both("find", "Countess", "--json").lines) == ["1-0", "1-2"]
    assert "[unwritable]" in home.both("decide", "--group", 3, "--is", "Cy").err
    assert home.index.read_bytes() == before


def test_the_index_lists_its_people_and_finds_two_together(home):
    saved(home.photos / "both.jpg", np.hstack([studio(person, "smiling_right_3quarter") for person in (1, 3)]))
    home.lines()
    home.decide("--group", 3, "--is", "Cy")
    people = [(line["name"], line["photos"], line["enrolled"]) for line in home.both("list", "--json").lines]
    assert people == [("Adalheid", 4, True), ("Beatrix", 3, True), ("Cy", 4, False)]
    for others, expected in ((["Cy"], ["both"]), ([home.photos / "3-0.jpg"], ["both"]), (["Cy", "Beatrix"], [])):
        assert [Path(line["path"]).stem for line in home.both("find", "Adalheid", *others, "--json").lines] == expected


def test_find_warns_of_a_file_that_was_replaced_since_it_was_indexed(home, caplog):
    home.both("find", "Adalheid")
    assert "changed" not in caplog.text
    shutil.copy(home.photos / "2-0.jpg", home.photos / "1-0.jpg")
    home.both("find", "Adalheid", "-o", home.folder / "hers")
    assert "1 file changed after being indexed" in caplog.text


def test_find_says_which_photo_it_cannot_use_and_advises_no_option_that_it_lacks(home):
    pair = saved(home.folder / "pair.jpg", np.hstack([studio(1), studio(2)]))
    error = home.both("find", home.photos / "3-0.jpg", pair).err
    assert f"{pair}: 2 faces" in error
    assert "--face" not in error
