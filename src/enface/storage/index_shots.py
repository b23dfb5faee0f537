"""An index's shots. A shot is one face in one photograph, or one track of a video, whichever files show it.

Decisions are about shots, so they outlive files and faces. A face gets a shot when it is first decided on.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from enface.storage.database import Database, mark_erasure
from enface.storage.sqlite import listed

BOX_BYTES = 16  # a face's `numbers` begin with its box


class Sighting(NamedTuple):
    """Where a shot was seen in a file's content, and how it looked there."""

    shot: int
    track: int
    frame: int
    box: bytes
    picture_hash: bytes | None


class Shots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, faces: Iterable[int]) -> int:
        """Make these faces one new shot."""
        these = listed(faces)
        with self._database.writing() as query:
            query("INSERT INTO shots VALUES (NULL, 0)")
            [(shot,)] = query("SELECT last_insert_rowid()")
            query(f"UPDATE faces SET shot = ? WHERE id IN {these}", shot)
            query(
                f"INSERT INTO sightings SELECT shot, digest, track, frame, substr(numbers, 1, {BOX_BYTES}),"
                f" picture_hash FROM faces JOIN files ON files.id = file WHERE faces.id IN {these}"
            )
        return int(shot)

    def are_erased(self, shots: Iterable[int]) -> dict[int, bool]:
        """Return whether each was erased, for those that are held."""
        with self._database.reading() as query:
            rows = query(f"SELECT id, is_erased FROM shots WHERE id IN {listed(shots)}")
        return {shot: bool(is_erased) for shot, is_erased in rows}

    def hashes(self) -> list[tuple[int, bytes]]:
        with self._database.reading() as query:
            return query("SELECT DISTINCT shot, picture_hash FROM sightings WHERE length(picture_hash)")

    def has_tracks(self) -> bool:
        with self._database.reading() as query:
            return bool(query("SELECT 1 FROM sightings WHERE track LIMIT 1"))

    def sightings(self, digest: bytes) -> list[Sighting]:
        with self._database.reading() as query:
            rows = query("SELECT shot, track, frame, box, picture_hash FROM sightings WHERE digest = ?", digest)
        return [Sighting(*row) for row in rows]

    def put_sightings(self, digest: bytes, sightings: Collection[Sighting]) -> None:
        """Record where a file's content has just been found to show these shots."""
        shots = listed(each.shot for each in sightings)
        with self._database.writing() as query:
            query(f"DELETE FROM sightings WHERE digest = ? AND shot IN {shots}", digest)
            # One from format 1 that wasn't found again mustn't have its file measured in every run.
            query("UPDATE sightings SET picture_hash = x'' WHERE digest = ? AND picture_hash IS NULL", digest)
            for shot, *place in sightings:
                query("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?)", shot, digest, *place)

    def erase(self, shots: Iterable[int]) -> None:
        """Erase their faces. Their sightings stay, so that measuring again doesn't bring them back."""
        these = listed(shots)
        with self._database.writing() as query:
            query(f"UPDATE shots SET is_erased = 1 WHERE id IN {these}")
            query(f"DELETE FROM faces WHERE shot IN {these}")
            mark_erasure(query)

    def keep_only(self, shots: Iterable[int]) -> None:
        """Drop all others, but for those that were erased."""
        these = listed(shots)
        with self._database.writing() as query:
            query(f"UPDATE faces SET shot = NULL WHERE shot NOT IN {these}")
            query(f"DELETE FROM shots WHERE NOT is_erased AND id NOT IN {these}")
