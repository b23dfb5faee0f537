"""The queries of a photo library's index: its files, and their faces. CONTRIBUTING.md describes the tables."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from enface.errors import BadGalleryError
from enface.storage.database import mark_erasure
from enface.storage.index_decisions import DecisionLog
from enface.storage.index_people import People
from enface.storage.index_shots import Shots
from enface.storage.migrations import INDEX, Query, new_stamp
from enface.storage.sqlite import SqliteDatabase, listed
from enface.storage.sqlite_file import FileDatabase
from enface.support.arrays import Floats, Indices, Mask

ROWS_AT_ONCE = 4000
NOT_LOOKED_AT = -1


class StoredFile(NamedTuple):
    size: int
    modified: int  # nanoseconds
    digest: bytes
    model: str


class StoredFace(NamedTuple):
    track: int  # 0 in a photo
    frame: int
    is_poor: bool
    numbers: bytes
    key: bytes
    picture_hash: bytes | None = b""  # None in a face from format 1
    glance: bytes | None = None  # the key of a quicker look, with which `identify` gives a plain answer
    group: int | None = None
    shot: int | None = None
    known_as: int | None = None
    id: int | None = None


class State(NamedTuple):
    revision: int  # changes with everything but a decision
    clustered: int  # how many faces there were when all were last grouped afresh
    gallery: str  # the state of the gallery that was last followed
    has_new_faces: bool  # that wait to be grouped
    has_unrecognised_faces: bool  # that no gallery has looked at


@dataclass(frozen=True, eq=False)
class Table:
    """Every face, in the order of their ids. 0 stands for none."""

    ids: Indices
    files: Indices
    tracks: Indices
    frames: Indices
    groups: Indices
    shots: Indices
    known_as: Indices  # the person whom a gallery recognised, or NOT_LOOKED_AT
    is_poor: Mask
    is_new: Mask
    is_current: Mask  # false where another model measured it and its file is away. Its key is then zero.
    keys: Floats

    @cached_property
    def pictures(self) -> Indices:
        """A number that the faces of one photo, or of one frame, share."""
        return self.files << 32 | self.frames

    @cached_property
    def whole_tracks(self) -> Indices:
        """A number that the views of one track share, and 0 for a photo's faces."""
        return np.where(self.tracks, self.files << 32 | self.tracks, 0)


class _IndexFile(FileDatabase):
    schema = INDEX


class _IndexInMemory(SqliteDatabase):
    schema = INDEX


class IndexStore:
    def __init__(self, database: SqliteDatabase) -> None:
        self.database = database
        self.people = People(database)
        self.shots = Shots(database)
        self.log = DecisionLog(database)

    @classmethod
    def at(cls, path: Path) -> "IndexStore":
        return cls(_IndexFile(path))

    @classmethod
    def in_memory(cls) -> "IndexStore":
        return cls(_IndexInMemory("an index in memory"))

    def copy_in_memory(self) -> "IndexStore":
        assert isinstance(self.database, FileDatabase)
        copy = IndexStore(_IndexInMemory(self.location, self.database.copy_in_memory()))
        with copy.writing():  # by which it exists
            return copy

    @property
    def location(self) -> str:
        return self.database.location

    def exists(self) -> bool:
        return self.database.exists()

    def missing(self) -> BadGalleryError:
        return self.database.missing()

    def close(self) -> None:
        self.database.close()

    def reading(self) -> AbstractContextManager[Query]:
        return self.database.reading()

    def writing(self) -> AbstractContextManager[Query]:
        return self.database.writing()

    def state(self) -> State:
        with self.reading() as query:
            [row] = query(
                "SELECT revision, clustered, gallery_state, EXISTS (SELECT 1 FROM faces WHERE is_new),"
                " EXISTS (SELECT 1 FROM faces WHERE known_as IS NULL) FROM state"
            )
        return State(*row)

    def set_gallery_state(self, state: str) -> None:
        with self.writing() as query:
            query("UPDATE state SET gallery_state = ?", state)

    # Files

    def files(self) -> dict[str, StoredFile]:
        with self.reading() as query:
            rows = query("SELECT path, size, modified, digest, model FROM files")
        return {os.fsdecode(path): StoredFile(*rest) for path, *rest in rows}

    def file_at(self, path: str) -> StoredFile | None:
        with self.reading() as query:
            rows = query("SELECT size, modified, digest, model FROM files WHERE path = ?", os.fsencode(path))
        return StoredFile(*rows[0]) if rows else None

    def outdated(self, model: str) -> list[str]:
        return self._paths("model != ?", model)

    def unhashed(self) -> list[str]:
        """Return the files that format 1 measured, whose faces have no picture hash yet."""
        return self._paths(
            "id IN (SELECT file FROM faces WHERE picture_hash IS NULL)"
            " OR digest IN (SELECT digest FROM sightings WHERE picture_hash IS NULL)"
        )

    def put_file(self, path: str, file: StoredFile, faces: Sequence[StoredFace]) -> None:
        """Store a file in place of any at its path. A face that has an id keeps it."""
        with self.writing() as query:
            query("DELETE FROM files WHERE path = ?", os.fsencode(path))
            query("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", os.fsencode(path), *file)
            [(row,)] = query("SELECT last_insert_rowid()")
            for face in faces:
                query(
                    "INSERT INTO faces (file, is_new, track, frame, is_poor, numbers, key, picture_hash, glance,"
                    " in_group, shot, known_as, id) VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    row,
                    *face,
                )
            query("UPDATE state SET revision = ?", new_stamp())

    def move_file(self, old: str, new: str, file: StoredFile) -> None:
        with self.writing() as query:
            change = "UPDATE OR REPLACE files SET path = ?, size = ?, modified = ? WHERE path = ?"
            query(change, os.fsencode(new), file.size, file.modified, os.fsencode(old))

    def drop_files(self, paths: Collection[str]) -> None:
        with self.writing() as query:
            for path in paths:
                query("DELETE FROM files WHERE path = ?", os.fsencode(path))
            mark_erasure(query)

    # Faces

    def faces_of(self, path: str) -> list[StoredFace]:
        return [face for _, face in self._faces("path = ? ORDER BY faces.id", os.fsencode(path))]

    def faces(self, ids: Iterable[int]) -> dict[int, tuple[str, StoredFace]]:
        """Return those of these faces that are held, each with its file's path."""
        return {face.id or 0: (path, face) for path, face in self._faces(f"faces.id IN {listed(ids)}")}

    def table(self, model: str, width: int) -> Table:
        with self.reading() as query:
            [(count,)] = query("SELECT count(*) FROM faces")
            columns = np.zeros((count, 10), int)
            keys = np.zeros((count, width), np.float32)
            for start in range(0, count, ROWS_AT_ONCE):  # all the rows at once would take three times the memory
                rows = query(
                    "SELECT faces.id, file, track, frame, coalesce(in_group, 0), coalesce(shot, 0),"
                    f" coalesce(known_as, {NOT_LOOKED_AT}), is_poor, is_new, model = ?1,"
                    f" CASE model WHEN ?1 THEN key ELSE zeroblob({4 * width}) END"
                    " FROM faces JOIN files ON files.id = file"
                    f" WHERE faces.id > ?2 ORDER BY faces.id LIMIT {ROWS_AT_ONCE}",
                    model,
                    int(columns[start - 1, 0]) if start else 0,
                )
                *integers, blobs = zip(*rows, strict=True)
                columns[start : start + len(rows)] = np.transpose(integers)
                keys[start : start + len(rows)] = np.frombuffer(b"".join(blobs), "<f4").reshape(-1, width)
        ids, files, tracks, frames, groups, shots, known_as, is_poor, is_new, is_current = columns.T
        return Table(ids, files, tracks, frames, groups, shots, known_as, is_poor > 0, is_new > 0, is_current > 0, keys)

    def count_faces(self, shots: Iterable[int]) -> int:
        with self.reading() as query:
            return int(query(f"SELECT count(*) FROM faces WHERE shot IN {listed(shots)}")[0][0])

    def set_known_as(self, faces: Indices, people: Indices) -> None:
        with self.writing() as query:
            for person in np.unique(people).tolist():
                query(f"UPDATE faces SET known_as = ? WHERE id IN {listed(faces[people == person])}", person)

    # Groups

    def new_groups(self, count: int) -> range:
        """Return numbers that no group has ever had."""
        with self.writing() as query:
            [(last,)] = query("SELECT last_group FROM state")
            query("UPDATE state SET last_group = ?", last + count)
        return range(last + 1, last + count + 1)

    def groups_of_faces(self) -> Indices:
        """Return each face's group, or 0, in the order of their ids."""
        with self.reading() as query:
            return np.array([group for (group,) in query("SELECT coalesce(in_group, 0) FROM faces ORDER BY id")], int)

    def set_groups(self, faces: Indices, groups: Indices) -> None:
        """Put each face in its group, or with 0 in none."""
        with self.writing() as query:
            for face, group in zip(faces.tolist(), groups.tolist(), strict=True):
                query("UPDATE faces SET in_group = ? WHERE id = ?", group or None, face)

    def unsettle(self, faces: Iterable[int]) -> None:
        """Let these faces wait to be grouped again."""
        with self.writing() as query:
            query(f"UPDATE faces SET is_new = 1 WHERE id IN {listed(faces)}")

    def settle(self, clustered: int) -> None:
        with self.writing() as query:
            query("UPDATE faces SET is_new = 0 WHERE is_new")
            query("UPDATE state SET clustered = ?", clustered)

    def _paths(self, chosen: str, *values: object) -> list[str]:
        with self.reading() as query:
            return [os.fsdecode(path) for (path,) in query(f"SELECT path FROM files WHERE {chosen}", *values)]

    def _faces(self, chosen: str, *values: object) -> list[tuple[str, StoredFace]]:
        with self.reading() as query:
            rows = query(
                "SELECT path, track, frame, is_poor, numbers, key, picture_hash, glance, in_group, shot, known_as,"
                f" faces.id FROM faces JOIN files ON files.id = file WHERE {chosen}",
                *values,
            )
        return [(os.fsdecode(path), StoredFace(*rest)) for path, *rest in rows]
