"""Indexes from earlier versions. Those in formats/ hold rendered heads. Never write one again."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from enface import Gallery, Index
from enface.storage.migrations import INDEX
from tests.library.support import faces, stems
from tests.storage.support import FORMATS
from tests.support import data_with, enface, london


@pytest.mark.parametrize("version", range(1, INDEX.version + 1))
def test_an_index_of_each_format_opens_whole(tmp_path, version):
    with Index(shutil.copy(FORMATS / f"index-{version}.db", tmp_path)) as index:
        held = {stem: (face.group, face.name, face.size) for stem, face in faces(index).items()}
        assert held == {
            "Head A 0": (1, "Zoë 山田", (360, 360)),
            "Head A 20": (1, "Zoë 山田", (360, 360)),
            "Head B 0": (2, None, (360, 360)),
            "Head B 20": (2, None, (360, 360)),
        }
        catalogue = index.catalogue()
        assert catalogue.table.ids[catalogue.is_ignored].tolist() == [5]
        assert catalogue.verdicts.denied_groups(catalogue.table.shots[2]) == {1}
        assert index.name("Cy", faces=5) > 2
        assert index.forget("Zoë 山田") == 2


def test_a_migrated_schema_equals_a_new_one(tmp_path):
    schemas = []
    for path in (shutil.copy(FORMATS / "index-1.db", tmp_path), tmp_path / "new.db"):
        with Index(path) as index, index.store.writing():
            pass
        with closing(sqlite3.connect(path)) as connection:
            schemas.append(connection.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall())
    assert schemas[0] == schemas[1]


def test_a_real_old_index_and_gallery_whose_photos_have_moved(tmp_path, read):
    released = data_with("galleries") / "galleries"
    (photos := tmp_path / "photos").mkdir()
    for person in (1, 2, 5, 6):
        for view in ("neutral_left_3quarter", "neutral_front", "smiling_front"):
            shutil.copy(london(person, view), photos)
    with (
        Gallery(shutil.copyfile(released / "format-3.db", tmp_path / "people.db")) as gallery,
        Index(shutil.copyfile(released / "index-1.db", tmp_path / "faces.db"), gallery=gallery) as index,
    ):
        assert {stem: (face.id, face.group, face.name) for stem, face in faces(index, photos).items()} == {
            "001_03": (2, 1, "Zoë 山田"),
            "001_08": (3, 1, "Zoë 山田"),
            "002_02": (4, None, None),
            "002_03": (5, 2, "B"),
            "002_08": (6, 2, "B"),
            "005_02": (7, 3, "Dee"),
            "005_03": (8, 3, "Dee"),
            "005_08": (9, 3, "Dee"),
        }
        assert stems(index.find("B")) == ["002_03", "002_08"]

        read.clear()
        (photos / "006_03.jpg").rename(edited := photos / "rated.jpg")
        edited.write_bytes(edited.read_bytes() + b"five stars")
        gallery.rename("B", "Bea")
        assert "rated" not in faces(index, photos)
        assert len(read) == 1
        assert stems(index.find("Bea")) == ["002_03", "002_08"]
    assert (
        "Erased 3 faces"
        in enface("forget", "Zoë 山田", "-g", gallery.store.location, "--index", index.store.location).err
    )
