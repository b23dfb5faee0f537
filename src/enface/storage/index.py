"""The queries of a photo library's index. It is a file like a gallery's, with tables of its own."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from enface.errors import BadGalleryError
from enface.storage.migrations import INDEX
from enface.storage.sqlite_file import FileStore
from enface.storage.store import mark_erasure
from enface.support.arrays import Floats, Indices, Mask
from enface.support.text import name_key

Verdict = Literal["is", "not", "ignored", "erased"]
BOX_BYTES = 16  # a face's `numbers` begin with its box
ROWS_AT_ONCE = 4000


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
    group: int | None = None
    id: int = 0


class Decision(NamedTuple):
    face: int | None  # None while its photo is missing
    verdict: Verdict
    about: int | None  # a group
    track: int
    box: bytes
    id: int


@dataclass(frozen=True, eq=False)
class Table:
    """Every face that one model measured, in the order of their ids."""

    ids: Indices
    files: Indices
    tracks: Indices
    frames: Indices
    groups: Indices  # 0 for none
    is_poor: Mask
    is_new: Mask
    keys: Floats

    def rows_of(self, ids: Iterable[int | None]) -> Indices:
        return np.flatnonzero(np.isin(self.ids, [each for each in ids if each is not None]))


class IndexStore(FileStore):
    schema = INDEX

    def missing(self) -> BadGalleryError:
        return BadGalleryError(f"there is no index at {self.location}", "index")

    def files(self) -> dict[str, StoredFile]:
        with self.reading() as query:
            rows = query("SELECT path, size, modified, digest, model FROM files")
        return {os.fsdecode(path): StoredFile(*rest) for path, *rest in rows}

    def file_at(self, path: str) -> StoredFile | None:
        with self.reading() as query:
            rows = query("SELECT size, modified, digest, model FROM files WHERE path = ?", os.fsencode(path))
        return StoredFile(*rows[0]) if rows else None

    def outdated(self, model: str) -> list[Path]:
        with self.reading() as query:
            return [Path(os.fsdecode(path)) for (path,) in query("SELECT path FROM files WHERE model != ?", model)]

    def faces_of(self, path: str) -> list[StoredFace]:
        return [face for _, face in self._faces("path = ?", os.fsencode(path))]

    def faces(self, ids: Iterable[int]) -> dict[int, tuple[str, StoredFace]]:
        """Return those of these faces that are held, each with its file's path."""
        return {face.id: (path, face) for path, face in self._faces(f"faces.id IN {_listed(ids)}")}

    def members(self, groups: Iterable[int]) -> list[int]:
        with self.reading() as query:
            return [face for (face,) in query(f"SELECT id FROM faces WHERE in_group IN {_listed(groups)} ORDER BY id")]

    def table(self, model: str, width: int) -> Table:
        measured = "FROM faces JOIN files ON files.id = file WHERE model = ?"
        with self.reading() as query:
            [(count,)] = query(f"SELECT count(*) {measured}", model)
            columns, keys = np.zeros((count, 7), int), np.zeros((count, width), np.float32)
            for start in range(0, count, ROWS_AT_ONCE):  # all the rows at once would take three times the memory
                *integers, blobs = zip(
                    *query(
                        "SELECT faces.id, file, track, frame, coalesce(in_group, 0), is_poor, is_new, key"
                        f" {measured} AND faces.id > ? ORDER BY faces.id LIMIT {ROWS_AT_ONCE}",
                        model,
                        int(columns[start - 1, 0]) if start else 0,
                    ),
                    strict=True,
                )
                columns[start : start + len(blobs)] = np.transpose(integers)
                keys[start : start + len(blobs)] = np.frombuffer(b"".join(blobs), "<f4").reshape(-1, width)
        ids, files, tracks, frames, groups, is_poor, is_new = columns.T
        return Table(ids, files, tracks, frames, groups, is_poor > 0, is_new > 0, keys)

    def put_file(self, path: str, file: StoredFile, faces: Sequence[StoredFace]) -> list[int]:
        """Store a file in place of any at its path, and return its faces' ids."""
        with self.writing() as query:
            query("DELETE FROM files WHERE path = ?", os.fsencode(path))
            query("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", os.fsencode(path), *file)
            [(row,)] = query("SELECT last_insert_rowid()")
            for face in faces:
                values = (face.track, face.frame, face.is_poor, face.group, face.numbers, face.key)
                query("INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, 1, ?, ?, ?)", row, *values)
            return [face for (face,) in query("SELECT id FROM faces WHERE file = ? ORDER BY id", row)]

    def move_file(self, old: str, new: str, file: StoredFile) -> None:
        with self.writing() as query:
            change = "UPDATE OR REPLACE files SET path = ?, size = ?, modified = ? WHERE path = ?"
            query(change, os.fsencode(new), file.size, file.modified, os.fsencode(old))

    def drop_files(self, paths: Collection[str]) -> None:
        with self.writing() as query:
            for path in paths:
                query("DELETE FROM files WHERE path = ?", os.fsencode(path))
            mark_erasure(query)

    def decisions(self, path: str | None = None, digest: bytes | None = None) -> list[Decision]:
        """Return all the decisions, or those about what was at this path and about a file with this digest."""
        held = "digest IN (?, (SELECT digest FROM files WHERE path = ?))"
        chosen, values = ("1", ()) if path is None else (held, (digest, os.fsencode(path)))
        with self.reading() as query:
            rows = query(
                f"SELECT face, verdict, about, track, box, id FROM decisions WHERE {chosen} ORDER BY id", *values
            )
        return [Decision(*row) for row in rows]

    def carry(self, decision: Decision, face: int | None, digest: bytes, box: bytes) -> None:
        """Let a decision hold for a face that has been measured again."""
        with self.writing() as query:
            query("DELETE FROM decisions WHERE id = ? AND face IS NULL", decision.id)
            values = (face, digest, decision.track, box, decision.verdict, decision.about)
            query("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values)

    def decide(self, faces: Collection[int], verdict: Verdict | None, about: int | None = None) -> None:
        """Record a decision in place of those that it contradicts, and move the faces. None takes all back."""
        these = _listed(faces)
        with self.writing() as query:
            if verdict in ("is", "not"):
                contradicted = "about = ? OR verdict = 'ignored'" + " OR verdict = 'is'" * (verdict == "is")
                query(f"DELETE FROM decisions WHERE face IN {these} AND ({contradicted})", about)
            else:
                query(f"DELETE FROM decisions WHERE face IN {these}")
            if verdict:
                query(
                    f"INSERT INTO decisions SELECT NULL, faces.id, digest, track, substr(numbers, 1, {BOX_BYTES}), ?, ?"
                    f" FROM faces JOIN files ON files.id = file WHERE faces.id IN {these}",
                    verdict,
                    about,
                )
            if verdict == "not":
                query(f"UPDATE faces SET is_new = 1, in_group = nullif(in_group, ?) WHERE id IN {these}", about)
            else:
                query(f"UPDATE faces SET is_new = 1, in_group = ? WHERE id IN {these}", about)

    def erase_faces(self, faces: Collection[int], group: int | None) -> None:
        """Erase these faces and this group. A box stays for each, so that measuring again doesn't bring it back."""
        with self.writing() as query:
            self.decide(faces, "erased")
            query(f"DELETE FROM faces WHERE id IN {_listed(faces)}")
            query("UPDATE decisions SET verdict = 'erased', about = NULL WHERE about = ? AND verdict = 'is'", group)
            query("DELETE FROM faces WHERE in_group = ?", group)
            query("DELETE FROM groups WHERE number = ?", group)
            mark_erasure(query)

    def groups(self) -> dict[int, str | None]:
        with self.reading() as query:
            return dict(query("SELECT number, name FROM groups"))

    def group_called(self, name: str) -> int | None:
        with self.reading() as query:
            return next((row[0] for row in query("SELECT number FROM groups WHERE name_key = ?", name_key(name))), None)

    def put_group(self, number: int | None = None, name: str | None = None) -> int:
        """Name a group, or make one with a number that none has ever had."""
        with self.writing() as query:
            values = (number, name, name and name_key(name))
            change = "name = excluded.name, name_key = excluded.name_key"
            query(f"INSERT INTO groups VALUES (?, ?, ?) ON CONFLICT (number) DO UPDATE SET {change}", *values)
            return number or int(query("SELECT last_insert_rowid()")[0][0])

    def absorb(self, groups: Collection[int], into: int) -> None:
        with self.writing() as query:
            faces = self.members([*groups, into])
            query(f"UPDATE decisions SET about = ? WHERE about IN {_listed(groups)}", into)
            query(f"DELETE FROM groups WHERE number IN {_listed(groups)} AND number != ?", into)
            self.decide(faces, "is", into)  # which ends any "not" among them

    def pending(self) -> tuple[bool, int]:
        """Return whether any face waits to be grouped, and how many there were when all last were."""
        with self.reading() as query:
            [(is_pending, count)] = query("SELECT EXISTS (SELECT 1 FROM faces WHERE is_new), clustered FROM state")
        return bool(is_pending), count

    def set_groups(self, moves: Iterable[tuple[int, int]], clustered: int) -> None:
        """Put each face in its group, or with 0 in none."""
        with self.writing() as query:
            for face, group in moves:
                query("UPDATE faces SET in_group = ? WHERE id = ?", group or None, face)
            query("UPDATE faces SET is_new = 0 WHERE is_new")
            query("UPDATE state SET clustered = ?", clustered)
            query(
                "DELETE FROM groups WHERE NOT EXISTS (SELECT 1 FROM faces WHERE in_group = number)"
                " AND NOT EXISTS (SELECT 1 FROM decisions WHERE about = number)"
            )

    def _faces(self, chosen: str, *values: object) -> list[tuple[str, StoredFace]]:
        with self.reading() as query:
            rows = query(
                "SELECT path, track, frame, is_poor, numbers, key, in_group, faces.id"
                f" FROM faces JOIN files ON files.id = file WHERE {chosen} ORDER BY faces.id",
                *values,
            )
        return [(os.fsdecode(path), StoredFace(*rest)) for path, *rest in rows]


def _listed(numbers: Iterable[int]) -> str:
    return f"({', '.join(str(int(each)) for each in numbers)})"
