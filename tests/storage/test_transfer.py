"""`copy` and `backup`."""

import os
import signal
from dataclasses import replace
from datetime import date

import pytest

from enface.errors import BadGalleryError, NameTakenError, UnwritableError
from enface.recognition.calibration import ImpostorDistribution
from enface.storage.records import Departure, OwnCalibration, Person
from enface.storage.transfer import back_up, backup_blocks, copy_people
from tests.storage.support import MODEL, YESTERDAY, add, amend, names, python
from tests.support import enface

SOON, LATE = date(2990, 1, 1), date(2999, 1, 1)
CALIBRATION = OwnCalibration(MODEL, ImpostorDistribution(0.1, 0.2, 3000), ImpostorDistribution(0.0, 0.1, 0))
# The command gets a signal while the people are being copied, or when its file is all but done.
SIGNALLED = """
import os, sys
from enface.storage import transfer
number, step, sys.argv[1:] = int(sys.argv[1]), getattr(transfer, sys.argv[2]), sys.argv[3:]
setattr(transfer, step.__name__, lambda *given: (step(*given), os.kill(os.getpid(), number)))
if os.environ.get("NAMED_FILES"):
    os.O_TMPFILE = os.O_DIRECTORY  # which is refused, as on a file system that has no unnamed files
import runpy
runpy.run_module("enface", run_name="__main__")
"""


@pytest.fixture
def source(opened):
    return opened(":memory:")


@pytest.mark.parametrize(
    ("given", "held", "expected"),
    [
        (("new", SOON), (None, None), ("new", SOON)),
        (("new", SOON), ("old", LATE), ("new", SOON)),
        (("new", LATE), ("old", SOON), ("new", SOON)),
        ((None, None), ("old", SOON), ("old", SOON)),
    ],
)
def test_a_copy_carries_consent_and_the_earlier_expiry(source, store, caplog, given, held, expected):
    add(source, "Ada", *given), add(store, "Ada", *held)
    assert copy_people(source, store) == (expected != held)
    assert store.people() == [Person("Ada", 2, *expected)]
    assert ("keeps the earlier expiry" in caplog.text) == (expected[1] != given[1])
    assert (copy_people(source, store), list(store.templates(MODEL))) == (0, ["Ada"])


def test_someone_who_has_expired_in_the_source_is_erased_in_the_target(source, store, caplog):
    add(source, "Ada", expires=YESTERDAY), add(source, "Bea", expires=YESTERDAY)
    add(store, "Ada"), add(store, "Bea", seed="someone else")
    copy_people(source, store)
    assert (names(store), store.lapse("Ada").expired, names(source)) == (["Bea"], YESTERDAY, ["Ada", "Bea"])
    assert "Bea has expired" in caplog.text


def test_a_lapse_alone_erases_nobody_but_is_pointed_out(source, store, caplog):
    add(source, "Ada", expires=YESTERDAY), add(store, "Ada")
    source.erase()
    copy_people(source, store)
    assert (names(store), "forget them there" in caplog.text) == (["Ada"], True)


def test_a_copy_does_not_bring_back_someone_who_expired_in_the_target(source, store, caplog):
    add(source, "Ada", "form 1"), add(store, "Ada", "form 1", YESTERDAY)
    assert (copy_people(source, store), names(store), "is not copied" in caplog.text) == (0, [], True)
    amend(source, "Ada", consent="form 2")
    assert (copy_people(source, store), names(store), store.lapses()) == (1, ["Ada"], {})


def test_photos_that_were_measured_again_are_the_same_photos(source, store):
    add(source, "Ada"), add(store, "Ada")
    record = store.record("Ada")
    store.save(replace(record, photos=[replace(each, points=b"new", landmark_model="b") for each in record.photos]), {})
    assert copy_people(source, store) == 0


def test_names_that_read_alike_are_copied_together_but_never_brought_together(source, store, opened):
    add(source, "Bea"), add(source, "bea")
    assert copy_people(source, store) == 2
    add(other := opened(":memory:"), "Ada"), add(other, "BEA")
    with pytest.raises(NameTakenError):
        copy_people(other, store)
    assert names(store) == ["Bea", "bea"]


def test_the_target_keeps_its_own_calibration(source, store):
    for family in ("a", "b"):
        source.set_calibration(family, CALIBRATION)
    store.set_calibration("a", own := replace(CALIBRATION, model="another"))
    copy_people(source, store)
    assert store.calibrations() == {"a": own, "b": CALIBRATION}


@pytest.mark.parametrize("way", ["copy", "file", "named file", "stream"])
def test_a_copy_and_a_backup_hold_everything(store, opened, tmp_path, monkeypatch, way):
    add(store, "erased", "form 1", YESTERDAY), store.erase()
    add(store, "expired", "form 2", YESTERDAY), add(store, "Ada", "form 3", LATE, picture_bytes=1_200_000)
    store.set_calibration("a", CALIBRATION)
    (path := tmp_path / "out" / "copy.db").parent.mkdir()
    if way == "named file":  # as on other systems
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    if way == "copy":
        copy_people(store, opened(path))
    elif way == "stream":
        path.touch(0o600), path.write_bytes(b"".join(backup_blocks(store)))
    else:
        back_up(store, path)
    copy = opened(path)
    assert (copy.people(), copy.calibrations()) == ([Person("Ada", 2, "form 3", LATE)], {"a": CALIBRATION})
    assert copy.record("Ada").photos == store.record("Ada").photos
    assert (copy.templates(MODEL)["Ada"].packed() == store.templates(MODEL)["Ada"].packed()).all()
    for name, consent in (("erased", "form 1"), ("expired", "form 2")):
        assert not copy.lapse(name).is_renewed_by(consent, None)
    assert (list(path.parent.iterdir()), path.stat().st_mode & 0o777) == ([path], 0o600)


def test_a_streamed_backup_has_no_name_while_it_is_read(tmp_path, opened):
    add(store := opened(path := tmp_path / "people.db"), "Ada")
    stream = backup_blocks(store)
    assert list(tmp_path.iterdir()) == [path]
    assert next(stream).startswith(b"SQLite")


def test_there_is_no_backup_of_no_gallery(store, tmp_path):
    for call in (lambda: back_up(store, tmp_path / "copy.db"), lambda: backup_blocks(store)):
        with pytest.raises(BadGalleryError, match="no gallery"):
            call()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("number", "step", "named_files"),
    [
        (signal.SIGKILL, "copy_people", ""),
        (signal.SIGKILL, "_move_content", ""),
        (signal.SIGTERM, "_move_content", "1"),
    ],
)
def test_a_backup_that_is_stopped_leaves_nothing(tmp_path, opened, number, step, named_files):
    add(opened(path := tmp_path / "people.db"), "Ada")
    run = python(SIGNALLED, int(number), step, "backup", tmp_path / "copy.db", "-g", path, NAMED_FILES=named_files)
    assert run.returncode in (-number, 128 + number), run.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_is_unwritable_and_the_room_of_one_copy_is_enough(store, location, small_disk, fill, opened):
    for number in range(3):  # more than SQLite's cache holds, so that the disk fills before the commit
        add(store, str(number), picture_bytes=550_000)
    for free_bytes in (0, 100_000, 3_000_000):
        fill(free_bytes)
        run = enface("backup", small_disk / "copy.db", "-g", location, "--json")
        assert (run.status, run.lines[0]["error"]) == (2, "unwritable")
        assert [path.name for path in small_disk.iterdir()] == ["filler"]
    with pytest.raises(UnwritableError, match="other"):
        copy_people(store, other := opened(small_disk / "other.db"))
    other.close(), (small_disk / "other.db").unlink()
    fill(3_600_000)
    back_up(store, small_disk / "copy.db")
    assert opened(small_disk / "copy.db").people() == store.people()


def test_a_copy_holds_the_lasting_ids_and_what_became_of_those_who_left(source, store):
    for name in ("Ada", "forgotten", "merged", "expired"):
        add(source, name)
    ids = {person.name: lasting_id for lasting_id, person in source.by_lasting_id().items()}
    source.erase("forgotten")
    source.save(source.record("Ada"), {}, absorbed=source.record("merged"))
    amend(source, "expired", expires=YESTERDAY)
    copy_people(source, store)
    assert list(store.by_lasting_id()) == [ids.pop("Ada")]
    assert {name: store.departures()[lasting_id].fate for name, lasting_id in ids.items()} == {
        name: name for name in ids
    }
    store.erase("expired")
    assert store.departures()[ids["expired"]] == Departure("forgotten")
