import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import enface as library
from benchmarks.grouping import pair_counts, synthetic_pile
from benchmarks.library import add_faces
from enface.defaults import default_engine
from enface.errors import BadGalleryError
from enface.library import regrouping
from tests.library.support import VIEWS, copy_library, faces, stems
from tests.support import enface, london, saved, studio


def test_an_index_gives_what_a_run_without_one_does_and_reads_nothing_twice(indexed, london_gallery, read, tmp_path):
    copy_library(indexed, tmp_path)
    for command in ("group", "identify"):
        arguments = [command, tmp_path / "photos", "-g", london_gallery.store.location, "--json"]
        remembered = enface(*arguments, "--index", tmp_path / "faces.db").lines
        assert [{key: line[key] for key in line if key != "id"} for line in remembered] == enface(*arguments).lines
    assert (read, (indexed / "faces.db").stat().st_mode & 0o077) == ([], 0)


def test_moved_changed_new_and_deleted_photos(index, tmp_path, read):
    before, photos = faces(index), tmp_path / "photos"
    index.name("Ada", groups=before["1-0"].group)
    (photos / "old").mkdir()
    (photos / "1-0.jpg").rename(photos / "old/1-0.jpg")
    (photos / "2-0.jpg").unlink()
    os.utime(photos / "2-1.jpg", (0, 0))
    saved(photos / "1-1.jpg", np.rot90(studio(1, VIEWS[1], 400)))  # an edit
    saved(photos / "1-2.jpg", studio(9, VIEWS[2]))  # someone else, in the same seat and under the same name
    saved(photos / "3-3.jpg", studio(3, "smiling_right_3quarter"))
    after = faces(index, photos)
    assert sorted(read) == ["1-1", "1-2", "3-3"]
    assert (after["1-0"].id, len(index.store.files())) == (before["1-0"].id, 10)
    assert [after[each].name for each in ("1-0", "1-1", "1-2")] == ["Ada", "Ada", None]
    assert [after[each].group for each in ("1-0", "2-1", "3-3")] == [
        before[each].group for each in ("1-0", "2-1", "3-0")
    ]


def test_decisions_stick_through_new_photos_a_new_model_and_a_time_away(index, tmp_path, read):
    at, photos = faces(index), tmp_path / "photos"
    index.name("Ada", groups=at["1-0"].group)
    index.name("Cy", faces=at["8-0"].id)
    index.deny("Ada", at["1-2"].id)
    index.ignore(at["2-2"].id)
    merged = index.merge([at["3-0"].group, at["2-0"].group])
    saved(photos / "1-3.jpg", studio(1, "smiling_right_3quarter"))

    def check():
        now = faces(index, photos)
        assert sorted(stem for stem in now if now[stem].name == "Ada") == ["1-0", "1-1", "1-3"]
        assert now["8-0"].name == "Cy"
        assert sorted(stem for stem in now if now[stem].group == merged) == ["2-0", "2-1", "3-0", "3-1", "3-2"]
        assert ("2-2" in now, now["1-0"].group) == (False, at["1-0"].group)
        assert stems(index.find("ada")) == ["1-0", "1-1", "1-3"]

    check()
    with index.store.writing() as query:
        query("UPDATE files SET model = 'an earlier one'")
    check()
    assert len(read) == 12
    photos.rename(tmp_path / "away")
    photos.mkdir()
    index.update(photos, exclude=photos.name)
    assert index.store.files() == {}
    shutil.rmtree(photos)
    (tmp_path / "away").rename(photos)
    check()


def test_a_face_leaves_an_unnamed_group_for_good_until_that_is_undone(index, tmp_path):
    at = faces(index)
    for decision, group in ((["--not", at["1-0"].group], None), (["--undo"], at["1-0"].group)):
        assert enface("decide", "--index", tmp_path / "faces.db", "--face", at["1-1"].id, *decision).status == 0
        assert [faces(index)[each].group for each in ("1-0", "1-1")] == [at["1-0"].group, group]


def test_identify_and_the_gallerys_names_obey_decisions(index, london_gallery, tmp_path):
    at, options = faces(index), ["-g", london_gallery.store.location, "--index", tmp_path / "faces.db", "--json"]
    index.deny("001", at["1-1"].id)
    index.name("Cy", faces=at["8-0"].id)
    for command in ("identify", "group"):
        names = [line["name"] for line in enface(command, tmp_path / "photos", *options).lines]
        assert (names[:4], names[-1]) == (["001", None, "001", "002"], "Cy")
    assert [line["path"][-7:-4] for line in enface("find", "001", *options).lines] == ["1-0", "1-2"]


def test_find_takes_a_photo_and_collects_the_originals(index, tmp_path):
    command = [
        "find",
        london(2, "smiling_left_3quarter"),
        "--index",
        tmp_path / "faces.db",
        "-o",
        tmp_path / "out",
        "--json",
    ]
    lines = enface(*command).lines
    assert [line["score"] for line in lines] == sorted((line["score"] for line in enface(*command).lines), reverse=True)
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["2-0.jpg", "2-1.jpg", "2-2.jpg"]
    assert (tmp_path / "out/2-1.jpg").read_bytes() == (tmp_path / "photos/2-1.jpg").read_bytes()
    assert enface("find", "Nobody", "--index", tmp_path / "faces.db", "--json").lines[0]["error"] == "no_such_person"


def test_forget_erases_a_person_from_the_index_for_good(index, tmp_path):
    known, at = ["-g", tmp_path / "people.db", "--index", tmp_path / "faces.db"], faces(index)
    enface("enroll", "Adalheidis", london(1, "smiling_right_3quarter"), *known[:2])
    index.name("Adalheidis", faces=at["1-0"].id)
    keys = [face.key for view in range(3) for face in index.store.faces_of(str(tmp_path / f"photos/1-{view}.jpg"))]
    assert enface("forget", "Adalheidis", *known).status == 0
    content = (tmp_path / "faces.db").read_bytes()
    assert not any(secret in content for secret in (b"dalheidis", *(key[:24] for key in keys)))
    with index.store.writing() as query:
        query("UPDATE files SET model = 'an earlier one'")
    assert {stem[0] for stem in faces(index, tmp_path / "photos")} == {"2", "3", "8"}
    assert enface("list", *known[:2], "--json").lines == []


def test_a_gallery_and_an_index_are_never_taken_for_each_other(indexed, gallery_file, tmp_path):
    before = gallery_file.read_bytes()
    assert "not an enface index" in enface("group", indexed / "photos", "--index", gallery_file).err
    assert "not an enface gallery" in enface("list", "-g", indexed / "faces.db").err
    assert "an index is a file" in enface("group", indexed / "photos", "--index", "postgresql://localhost/faces").err
    assert "[unreadable_image]" in enface("find", "mistyped.jpg", "--index", indexed / "faces.db").err
    assert "there is no index" in enface("find", "Ada", "--index", tmp_path / "none.db").err
    assert (gallery_file.read_bytes(), (tmp_path / "none.db").exists()) == (before, False)


@pytest.mark.parametrize("growth", [1.1, 99])
def test_instalments_are_grouped_as_well_as_one_pile_and_keep_their_numbers(tmp_path, monkeypatch, growth):
    monkeypatch.setattr(regrouping, "QUICK_FACES", 0)
    monkeypatch.setattr(regrouping, "GROWTH", growth)
    keys, people, _ = synthetic_pile(recogniser := default_engine().recogniser("fusion"), 2500)
    order, figures = np.random.default_rng(0).permutation(2500), []
    for parts in (1, 5):
        with library.Index(tmp_path / f"{parts}.db") as index:
            groups = np.zeros(0, int)
            for rows in np.array_split(order, parts):
                add_faces(index, recogniser, keys[rows], rows)
                before, groups = groups, index.catalogue().table.groups
                assert np.count_nonzero((before > 0) & (before != groups[: len(before)])) <= 0.03 * len(before)
        right, grouped, true = pair_counts([each or None for each in groups.tolist()], people[order].tolist())
        figures.append((right / grouped, right / true))
    assert figures[1] == (pytest.approx(figures[0][0], abs=0.002), pytest.approx(figures[0][1], abs=0.03))


def test_a_run_that_is_killed_loses_no_decision_and_the_next_goes_on(index, tmp_path, read):
    index.name("Ada", groups=faces(index)["1-0"].group)
    for number in range(40):
        Image.fromarray(studio(2, size=200 + number)).save(tmp_path / f"photos/new-{number}.jpg")
    code = "import enface, sys, enface.library.scanning as s; s.COMMIT_SECONDS = 0;"
    code += "enface.Index(sys.argv[1]).update(sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "faces.db", tmp_path / "photos"]) as run:
        while len(index.store.files()) < 15 and run.poll() is None:
            time.sleep(0.005)
        run.send_signal(signal.SIGKILL)
    held = len(index.store.files())
    assert (len(faces(index, tmp_path / "photos")), len(read)) == (50, 50 - held)
    assert stems(index.find("Ada")) == ["1-0", "1-1", "1-2"]


def test_a_face_in_no_group_has_the_gallerys_name_until_that_is_denied(london_gallery, tmp_path):
    photos = [london(person, "smiling_front") for person in (1, 8)]
    with library.Index(tmp_path / "faces.db", gallery=london_gallery) as index:
        for found in (library.group(photos, gallery=london_gallery), index.group(photos)):
            assert [(face.group, face.name) for [face] in found.photos] == [(None, "001"), (None, None)]
        index.deny("001", found.photos[0][0].id)
        assert [face.name for face in index.group().ungrouped] == [None, None]


def test_an_error_in_our_own_sql_does_not_call_the_file_damaged(index):
    with pytest.raises(BadGalleryError, match="enface's own") as raised, index.store.reading() as query:
        query("SELECT nonsense FROM faces")
    assert "damaged" not in str(raised.value)
    assert isinstance(raised.value.__cause__, sqlite3.Error)
