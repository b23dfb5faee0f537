"""Galleries from earlier versions. Each file in formats/ holds rendered heads, and was written by the code of its time.

Never write one again.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from enface import Gallery
from enface.errors import BadGalleryError, NameTakenError, UnwritableError
from enface.json_lines import MethodName
from enface.storage import migrations
from enface.storage.migrations import FORMAT_VERSION
from tests.storage.support import FORMATS, add, python, run_sql
from tests.support import data_with, enface, london

OLD_NAMES = ["Head A", "Head B é 山"]
# For each statement of the migration in turn, a process is killed just after it.
KILLED = """
import itertools, os, shutil, sys
from enface.storage import locations, migrations, sqlite
for last in itertools.count():
    path = shutil.copy(sys.argv[1], f"{sys.argv[2]}/{last}.db")
    if not os.fork():
        def migrate(query, *rest, numbers=itertools.count()):
            def fatal(*given):
                rows = query(*given)
                return os.kill(os.getpid(), 9) if next(numbers) == last else rows
            query("PRAGMA cache_size = 1")  # so that changes reach the file before the commit
            migrations.migrate(fatal, *rest)
        (store := locations.open_store(path)).exists()
        sqlite.migrate = migrate
        store.erase()
        os._exit(0)
    if os.wait()[1] != 9:
        break
"""
# Processes that all write to the gallery at one moment.
RACING = """
import multiprocessing, sys
from enface.storage.locations import open_store
context = multiprocessing.get_context("fork")
start = context.Barrier(4)
def count():
    store = open_store(sys.argv[1])
    start.wait()
    store.erase()
    sys.exit(store.count())
processes = [context.Process(target=count) for _ in range(4)]
[each.start() for each in processes], [each.join() for each in processes]
print([each.exitcode for each in processes])
"""


def old_rows(table):
    with closing(sqlite3.connect(f"{(FORMATS / '1.db').as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(f"SELECT * FROM {table}").fetchall()


@pytest.fixture
def old(location):
    """A gallery of format 1, with the same people in either store."""
    if not isinstance(location, str):
        return shutil.copyfile(FORMATS / "1.db", location)
    with psycopg.connect(location) as connection:
        connection.execute((FORMATS / "1.sql").read_text())
        for table in ("people", "heads", "photos", "templates"):
            for row in (rows := old_rows(table)):
                marks = ", ".join(["%s"] * len(row))
                connection.execute(f"INSERT INTO {table} OVERRIDING SYSTEM VALUE VALUES ({marks})", row)
            if table != "heads":
                connection.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, max(rows)[0]])
        connection.execute("INSERT INTO keys SELECT id, 'old', 0, '[1,2,3]' FROM templates")
    return location


def assert_whole(store):
    assert [person.as_json() for person in store.people()] == json.loads((FORMATS / "1.json").read_text())
    photos = [photo for name in OLD_NAMES for photo in store.record(name).photos]
    assert [(photo.fingerprint, photo.points, photo.picture) for photo in photos] == [
        (fingerprint, points, picture) for _, _, fingerprint, _, points, picture in old_rows("photos")
    ]


def schema(store):
    with store.reading() as query:
        if not store.location.startswith("postgresql:"):
            rows = query("SELECT name, sql FROM sqlite_master")
            return {name: "".join((text or "").split()) for name, text in rows}, query("PRAGMA user_version")
        return [
            sorted(query(statement), key=str)
            for statement in (
                "SELECT table_name::text, column_name::text, ordinal_position::int, udt_name::text, is_nullable::text,"
                " column_default::text FROM information_schema.columns WHERE table_schema = 'enface'",
                "SELECT indexdef FROM pg_indexes WHERE schemaname = 'enface'",
                "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'enface'::regnamespace",
                "SELECT version FROM format",
            )
        ]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_format_opens_whole_and_names_its_people(tmp_path, version):
    with Gallery(shutil.copyfile(FORMATS / f"{version}.db", tmp_path / "people.db")) as gallery:
        people = json.loads((FORMATS / f"{version}.json").read_text())
        assert [person.as_json() for person in gallery.people()] == people
        assert (gallery.store.lapse("Head C") is not None) == (version >= 2)
        for method in MethodName:
            assert gallery.identify(FORMATS / "head-a.png", method=method)[0].name == "Head A"
        assert gallery.enroll("Head A", FORMATS / "head-a.png").added == 1


def test_an_old_gallery_keeps_its_photos_and_is_measured_again(old):
    with Gallery(old) as gallery:
        assert_whole(gallery.store)
        assert gallery.store.namesakes("head b É 山") == [OLD_NAMES[1]]
        assert gallery.store.templates_of("Head A") == {}
        assert {photo.landmark_model for photo in gallery.record("Head A").photos} == {""}
        assert gallery.identify(FORMATS / "head-a.png")[0].name == "Head A"
        current = gallery.engine.finder.read_landmarks.model
        assert {photo.landmark_model for photo in gallery.record("Head A").photos} == {current}


def test_a_migrated_schema_equals_a_new_one(old, opened):
    migrated = schema(store := opened(old))
    if isinstance(old, str):
        with store.writing() as query:
            query("DROP SCHEMA enface CASCADE")
    else:
        old.unlink()
    with store.writing():
        assert store.people() == []
    assert schema(store) == migrated


def test_a_real_old_gallery_with_names_that_read_alike(tmp_path):
    with Gallery(
        shutil.copyfile(data_with("galleries") / "galleries" / "format-1.db", tmp_path / "people.db")
    ) as gallery:
        zoe = {"name": "Zoë 山田", "photos": 3, "consent": "signed form 9", "expires": "2099-06-30"}
        assert [each.as_json() for each in gallery.people()] == [*({"name": n, "photos": 1} for n in "Bb"), zoe]
        named = [gallery.identify(london(person, "smiling_front"))[0].name for person in (1, 2, 4)]
        assert named == ["Zoë 山田", "B", "b"]
        assert gallery.enroll("b", london(4, "smiling_front")).photos == 2
        with pytest.raises(NameTakenError):
            gallery.rename("b", "ZOË 山田")


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o400, 0o700), (0o600, 0o500)], ids=["file", "folder"])
def test_a_read_only_old_file_names_its_people_and_is_left_as_it_is(tmp_path, file_mode, folder_mode):
    (path := shutil.copyfile(FORMATS / "1.db", tmp_path / "people.db")).chmod(file_mode)
    tmp_path.chmod(folder_mode)
    obeying_modes = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    command = [*obeying_modes, sys.executable, "-m", "enface", "identify", FORMATS / "head-a.png", "-g", path, "--json"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stderr, json.loads(run.stdout)["name"]) == (0, "", "Head A")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], (FORMATS / "1.db").read_bytes())


@pytest.mark.parametrize("trouble", ["read-only", "full"])
def test_an_old_file_that_cannot_be_upgraded_is_read_and_takes_no_write(small_disk, fill, opened, tmp_path, trouble):
    path = shutil.copyfile(FORMATS / "1.db", small_disk / "people.db")
    fill(0) if trouble == "full" else subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert_whole(store := opened(path))
    for write in (lambda: add(store, "new"), lambda: store.erase("Head A")):
        with pytest.raises(UnwritableError):
            write()
    assert_whole(store)
    assert path.read_bytes() == (FORMATS / "1.db").read_bytes()


def test_a_kill_at_any_step_of_a_migration_loses_nothing(tmp_path, opened):
    assert "Traceback" not in python(KILLED, FORMATS / "1.db", tmp_path).stderr
    killed = [journal.with_suffix(".db") for journal in tmp_path.glob("*.db-journal")]
    assert sum(path.read_bytes() != (FORMATS / "1.db").read_bytes() for path in killed) >= 5
    for path in tmp_path.glob("*.db"):
        assert_whole(store := opened(path))
        assert store.namesakes("HEAD A") == ["Head A"]


def test_a_migration_that_fails_changes_nothing(old, opened, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "name_key", lambda name: None)
        with pytest.raises(BadGalleryError):
            opened(old).erase()
    assert isinstance(old, str) or old.read_bytes() == (FORMATS / "1.db").read_bytes()
    assert_whole(opened(old))


def test_processes_that_write_to_an_old_gallery_at_once_all_succeed(old, opened):
    run = python(RACING, old)
    assert (run.stdout, run.stderr.count("\n"), "was upgraded from format 1" in run.stderr) == (
        "[2, 2, 2, 2]\n",
        1,
        True,
    )
    assert_whole(opened(old))


def test_listing_backing_up_and_copying_leave_an_old_gallery_as_it_is(old, tmp_path, opened):
    commands = [["list", "-g", old], ["backup", tmp_path / "backup.db", "-g", old], ["copy", old, tmp_path / "copy.db"]]
    assert [(run.status, "upgraded" in run.err) for run in (enface(*each) for each in commands)] == [(0, False)] * 3
    if isinstance(old, str):
        with psycopg.connect(old) as connection:
            assert connection.execute("SELECT version FROM enface.format").fetchall() == [(1,)]
    else:
        assert old.read_bytes() == (FORMATS / "1.db").read_bytes()
        with closing(sqlite3.connect(tmp_path / "backup.db")) as backup:  # the version that wrote it can open it
            assert backup.execute("PRAGMA user_version").fetchall() == [(1,)]
    for name in ("backup.db", "copy.db"):
        assert_whole(opened(tmp_path / name))


def test_a_real_calibrated_gallery_goes_on_naming_and_no_more_loosely(tmp_path):
    with Gallery(
        shutil.copyfile(data_with("galleries") / "galleries" / "format-2.db", tmp_path / "people.db")
    ) as gallery:
        named = [gallery.identify(london(person, "smiling_front"))[0] for person in (1, 2, 4, 5)]
        assert [match.name for match in named] == ["Zoë 山田", "B", "C", None]
        assert gallery.search().recogniser.calibration.own.pairs == 132
        assert min(match.threshold for match in named) >= gallery.engine.recogniser().calibration.threshold(0.01, 3)


def test_a_gallery_that_a_newer_version_upgrades_meanwhile_is_refused(store, location):
    add(store, "Ada")
    if isinstance(location, str):
        with psycopg.connect(location) as connection:
            connection.execute("UPDATE enface.format SET version = version + 1")
    else:
        run_sql(location, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    for call in (store.people, lambda: add(store, "Bea")):
        with pytest.raises(BadGalleryError, match="newer"):
            call()


def test_an_old_gallerys_lasting_ids_are_the_same_whenever_it_is_upgraded(old, opened, tmp_path):
    while_old = opened(old).by_lasting_id()
    assert enface("backup", tmp_path / "backup.db", "-g", old).status == 0
    opened(old).rename("Head A", "Ada")
    assert len(while_old) == 2
    assert (
        opened(old).by_lasting_id().keys() == opened(tmp_path / "backup.db").by_lasting_id().keys() == while_old.keys()
    )
