"""Seeing and correcting what a gallery holds, and who `enroll --folder` lets in."""

import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from tests.support import enface, london, rendered, saved


@pytest.fixture(autouse=True)
def _own_gallery(gallery_file, monkeypatch):
    monkeypatch.setenv("ENFACE_GALLERY", str(gallery_file))


def people():
    return {line["name"]: line for line in enface("list", "--json").lines}


def test_one_photo_is_listed_written_and_erased(gallery_file, tmp_path):
    lines = enface("photos", "Head A", "-o", tmp_path / "held", "--json").lines
    assert sorted(line["pose"]["yaw"] for line in lines) == pytest.approx([-30, 0, 30], abs=8)
    assert sorted(file.stem for file in (tmp_path / "held").iterdir()) == sorted(line["photo"] for line in lines)
    wrong = lines[1]["photo"]
    file = tmp_path / f"held/{wrong}.jpg"
    assert Image.open(file).width > 100
    sample = file.read_bytes()[2000:2032]
    assert sample in gallery_file.read_bytes()
    assert enface("forget", "Head A", "--photo", wrong, "--json").lines == [{"forgotten": "Head A", "photo": wrong}]
    assert enface("photos", "Head A", "--json").lines == [lines[0], lines[2]]
    assert not [each for each in tmp_path.glob("people.db*") if sample in each.read_bytes()]
    assert enface("forget", "Head A", "--photo", wrong, "--json").lines[0]["error"] == "no_such_photo"
    assert people()["Head A"]["photos"] == 2


def test_a_merge_keeps_both_consents_and_the_earlier_expiry(tmp_path):
    photo = saved(tmp_path / "a.jpg", rendered("Head A", 15))
    assert enface("enroll", "Twin", photo, "--force", "--consent", "by post", "--expires", "2098-01-01").status == 0
    [line] = enface("merge", "Twin", "Head A", "--json").lines
    assert (line["merged"], line["name"], line["photos"], line["expires"]) == ("Twin", "Head A", 4, "2098-01-01")
    assert all(note in line["consent"] for note in ("by post", "rendered"))
    assert list(people()) == ["Head A", "Head B", "Head C"]


def test_two_people_are_merged_only_by_force():
    for person in (1, 2):
        enface("enroll", person, london(person))
    assert enface("merge", 1, 2, "--json").lines[0]["error"] == "different_people"
    assert enface("merge", 1, 2, "--force", "--json").lines[0]["photos"] == 2


def test_folders_whose_names_read_alike_do_not_make_one_person_of_two(tmp_path):
    for name, person in {"Ann Lee": 1, "Ann  Lee": 2, "ann lee": 3}.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "1.jpg").write_bytes(london(person).read_bytes())
    run = enface("enroll", "--folder", tmp_path / "in", "--json")
    assert [line.get("error") for line in run.lines] == [None, "different_people", "name_taken"]
    assert (run.status, people()["Ann Lee"]["photos"], "ann lee" in people()) == (1, 1, False)


def test_repeating_a_folder_does_not_bring_back_someone_who_expired(gallery_file, tmp_path):
    saved(tmp_path / "in/Head A/1.jpg", rendered("Head A"))
    with closing(sqlite3.connect(gallery_file)) as connection, connection:
        connection.execute("UPDATE people SET expires = '2020-01-01' WHERE name = 'Head A'")
    again = ["enroll", "--folder", tmp_path / "in", "--json"]
    for options in ([], [], ["--consent", "rendered"]):  # the first also erases them
        assert enface(*again, *options).lines[0]["error"] == "expired"
        assert "Head A" not in people()
    assert enface(*again, "--consent", "signed again").lines[0]["photos"] == 1


def test_folders_say_how_many_files_they_passed_over_and_why(tmp_path):
    photos = tmp_path / "in"
    for name in ("Head A/1.jpg", "loose.jpg", "unnamed-002/1.jpg", "unnamed-002/2.jpg", "contact-sheet.jpg"):
        saved(photos / name, rendered("Head A"))
    for name in ("1.CR3", "2.dng", "3.jxl"):
        (photos / "Head A" / name).touch()
    unread = [
        "Passed over 2 files: camera RAW, which enface doesn't read.",
        "Passed over 1 file: JPEG XL, which enface doesn't read.",
    ]
    assert enface("pose", photos / "Head A").err.splitlines() == unread
    run = enface("enroll", "--folder", photos, "--json")
    assert (run.status, [line["name"] for line in run.lines]) == (0, ["Head A"])
    assert set(run.err.splitlines()) == {
        *unread,
        "Passed over 1 file: not in any person's folder.",
        "Passed over 2 files: in a group's folder that is still unnamed.",
    }
