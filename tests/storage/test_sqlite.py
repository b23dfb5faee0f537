"""The file under real accidents, and what it gives away."""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from enface.recognition.choice import METHODS
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from enface import Gallery
from enface.errors import BadArgumentError, BadGalleryError
from enface.gallery.names import clean_name
from enface.storage.migrations import FORMAT_VERSION
from tests.support import KNOWN, encoded, enface, need, rendered, saved

FORMATS = Path(__file__).parent / "formats"
# Stores copies of one person without end, so that a kill nearly always lands inside a transaction.
WRITER = """
import itertools, sys
from dataclasses import replace
from enface import Gallery
gallery = Gallery(sys.argv[1])
record, templates = gallery.record("Head A"), gallery.store.templates_of("Head A")
for number in itertools.count():
    name = f"{sys.argv[2]}-{number}"
    gallery.store.save(replace(record, person=replace(record.person, name=name), revision=0), templates)
    print(name, flush=True)
    if number % 5 == 4:
        gallery.store.save(replace(record, person=replace(record.person, name=name + "x"), revision=0), templates)
        gallery.forget(name + "x")
"""


def whole_people(path):
    with Gallery(path) as gallery:
        names = [person.name for person in gallery.people()]
        for name in names:
            assert len(gallery.record(name).enrolment().shots) == gallery.record(name).person.photos
            assert gallery.store.templates_of(name)
    return set(names)


def test_kill_9_at_any_moment_loses_nobody(gallery_file):
    promised, delays = set(KNOWN), random.Random(0)
    for run in range(8):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, gallery_file, str(run)], stdout=subprocess.PIPE, text=True
        ) as writer:
            promised.add(writer.stdout.readline().strip())
            time.sleep(delays.uniform(0, 0.06))
            writer.kill()
            promised.update(writer.stdout.read().split("\n")[:-1])
        assert promised <= whole_people(gallery_file)


def test_eight_writers_at_once_on_a_new_file(tmp_path):
    command = [
        sys.executable,
        "-m",
        "enface",
        "enroll",
        "--force",
        "--method",
        "waveletface",
        "-g",
        tmp_path / "new.db",
    ]
    photos = [saved(tmp_path / f"{number}.jpg", rendered("Head A", 4 * number)) for number in range(8)]
    writers = [subprocess.Popen([*command, str(number % 4), photo]) for number, photo in enumerate(photos)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert whole_people(tmp_path / "new.db") == set("0123")
    assert {line["photos"] for line in enface("list", "-g", tmp_path / "new.db", "--json").lines} == {2}


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = (
        shutil.which("mount")
        and subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk]).returncode == 0
    )
    need(mounted, "the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("free_bytes", [0, 40_000])
def test_a_full_disk_fails_cleanly_and_loses_nobody(rendered_gallery, small_disk, tmp_path, free_bytes):
    gallery = shutil.copy(rendered_gallery, small_disk)
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - free_bytes))
    photos = [saved(tmp_path / f"{yaw}.jpg", rendered("stranger", yaw)) for yaw in (0, 20, -20)]
    run = enface("enroll", "stranger", *photos, "-g", gallery, "--json")
    assert (run.status, run.lines[0]["error"]) == (2, "unwritable")
    assert whole_people(gallery) == set(KNOWN)
    # Templates that can't be stored are still used.
    probe = saved(tmp_path / "probe.jpg", rendered("Head B", 10))
    assert enface("identify", probe, "-g", gallery, "--method", "waveletface", "--json").lines[0]["name"] == "Head B"
    (small_disk / "filler").unlink()
    assert enface("enroll", "stranger", *photos, "-g", gallery).status == 0


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def overwrite(path, start, content):
    whole = path.read_bytes()
    path.write_bytes(whole[:start] + content + whole[start + len(content) :])


BAD_FILES = {
    "text": lambda path: path.write_text("my notes\n" * 100),
    "one byte": lambda path: path.write_text("x"),
    "foreign": lambda path: (path.unlink(), run_sql(path, "PRAGMA journal_mode = WAL; CREATE TABLE people (name)")),
    "newer": lambda path: run_sql(path, f"PRAGMA user_version = {FORMAT_VERSION + 1}"),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:50_000]),
    "overwritten": lambda path: overwrite(path, 8192, b"\xaa" * 30_000),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_foreign_damaged_or_newer_file_is_refused_and_left_untouched(gallery_file, tmp_path, kind):
    BAD_FILES[kind](gallery_file)
    photo = saved(tmp_path / "a.jpg", rendered("stranger"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for command in (["list"], ["identify", photo], ["enroll", "new", photo], ["forget", "Head A"]):
        run = enface(*command, "-g", gallery_file, "--json")
        assert (run.status, run.lines[0]["error"]) == (2, "bad_gallery")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_flipped_bit_in_a_template_is_noticed(gallery_file):
    with Gallery(gallery_file) as gallery:
        [template] = gallery.store.templates_of("Head A").values()
    overwrite(gallery_file, gallery_file.read_bytes().index(template.numbers[-60:-40].tobytes()), b"\1\2\3")
    with Gallery(gallery_file) as gallery, pytest.raises(BadGalleryError):
        gallery.identify(rendered("Head A"))


def test_the_file_is_private_and_holds_no_exif_or_paths(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "the photographer"
    (photo := tmp_path / "holiday-snap.jpg").write_bytes(encoded(rendered("Head A"), exif=exif, comment="the comment"))
    with Gallery(path := tmp_path / "people.db") as gallery:
        gallery.enroll("Head A", photo)
    assert path.stat().st_mode & 0o777 == 0o600
    assert not [
        text for text in (b"photographer", b"the comment", b"holiday-snap", b"Exif") if text in path.read_bytes()
    ]


def test_forget_leaves_no_byte_of_the_person(gallery_file):
    with Gallery(gallery_file) as gallery:
        gallery.enroll("first name", rendered("stranger"), consent="their own words")
        gallery.rename("first name", "second name")
        gallery.enroll("second name", rendered("stranger", 30))
        for method in METHODS:
            gallery.identify(rendered("stranger"), method=method)
        record, templates = gallery.record("second name"), gallery.store.templates_of("second name").values()
        parts = [
            part for photo in record.photos for part in (photo.points, photo.fingerprint * 2, photo.picture[4000:-4000])
        ]
        parts += [
            record.head.tobytes(),
            *(each.numbers.tobytes() for each in templates),
            *(each.keys.tobytes() for each in templates),
        ]
        traces = {part[start : start + 32] for part in parts for start in range(0, len(part) - 32, 64)}
        traces = {trace for trace in traces if len(set(trace)) > 12} | {
            b"first name",
            b"second name",
            b"their own words",
        }
        assert sum(trace in gallery_file.read_bytes() for trace in traces) > 0.9 * len(traces)
        gallery.forget("second name")
        assert list(gallery_file.parent.iterdir()) == [gallery_file]
        assert not [trace for trace in traces if trace in gallery_file.read_bytes()]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_gallery_of_each_format_opens_whole(tmp_path, version):
    """Each file holds rendered heads, and was written by the code of its time. Never write one again."""
    with Gallery(shutil.copy(FORMATS / f"{version}.db", tmp_path)) as gallery:
        assert [person.as_json() for person in gallery.people()] == json.loads(
            (FORMATS / f"{version}.json").read_text()
        )
        for method in METHODS:
            assert gallery.identify(FORMATS / "head-a.png", method=method)[0].name == "Head A"
        assert gallery.enroll("Head A", FORMATS / "head-a.png").added == 1


@given(st.text(st.characters(), max_size=30))
def test_a_name_is_refused_or_has_one_printable_spelling(text):
    try:
        name = clean_name(text)
    except BadArgumentError:
        return
    assert clean_name(name) == name == name.strip()
    assert len(name.encode().splitlines()) == 1
