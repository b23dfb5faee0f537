"""An index's log of decisions. `library/verdicts.py` says what they add up to."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from enface.storage.database import Database
from enface.support.arrays import Indices

Verb = Literal["is", "same", "not", "ignore", "restore", "clear"]


class Decision(NamedTuple):
    """One thing that the user said of some shots. 0 stands for no group, or no person.

    is       They were picked one by one, and belong to `group`, which is `person`.
    same     Likewise, but they came with `whole_groups`, which become part of `group`.
    not      They don't belong to `group`, and aren't `person`.
    ignore   Leave them out of every result.
    restore  Don't.
    clear    Nothing that was said of them, or of `whole_groups`, holds any more.
    """

    verb: Verb
    shots: Sequence[int]
    group: int = 0
    person: int = 0
    whole_groups: Sequence[int] = ()


class Step(NamedTuple):
    """One action of the user's, which may be several decisions, with what it takes to undo it."""

    id: int
    revision: int  # the index's, at the time
    last_face: int
    faces: Indices  # that it moved
    groups_before: Indices


class DecisionLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def decisions(self, step: int | None = None) -> list[Decision]:
        """Return them all, or those of one step, the oldest first."""
        with self._database.reading() as query:
            rows = query(
                "SELECT verb, shots, of_group, person, whole_groups FROM decisions"
                " WHERE ?1 IS NULL OR step = ?1 ORDER BY id",
                step,
            )
        return [
            Decision(verb, _unpacked(shots).tolist(), group, person, _unpacked(whole).tolist())
            for verb, shots, group, person, whole in rows
        ]

    def append(self, decisions: Iterable[Decision], step: int | None = None) -> None:
        """Those of no step can't be undone."""
        with self._database.writing() as query:
            for each in decisions:
                values = (step, each.verb, _packed(each.shots), each.group, each.person, _packed(each.whole_groups))
                query("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values)

    def replace(self, decisions: Iterable[Decision]) -> None:
        """Start the log again with these, so that nothing is left of its history."""
        with self._database.writing() as query:
            query("DELETE FROM steps")
            query("DELETE FROM decisions")
            self.append(decisions)

    def begin_step(self) -> int:
        with self._database.writing() as query:
            query("INSERT INTO steps SELECT NULL, revision, (SELECT coalesce(max(id), 0) FROM faces), x'' FROM state")
            return int(query("SELECT last_insert_rowid()")[0][0])

    def end_step(self, step: int, faces: Indices, groups_before: Indices) -> None:
        with self._database.writing() as query:
            query("UPDATE steps SET groups_before = ? WHERE id = ?", _packed(np.append(faces, groups_before)), step)

    def last_step(self) -> Step | None:
        with self._database.reading() as query:
            rows = query("SELECT id, revision, last_face, groups_before FROM steps ORDER BY id DESC LIMIT 1")
        if not rows:
            return None
        [(step, revision, last_face, moves)] = rows
        faces, groups_before = np.split(_unpacked(moves), 2)
        return Step(step, revision, last_face, faces, groups_before)

    def drop_step(self, step: int) -> None:
        with self._database.writing() as query:
            query("DELETE FROM steps WHERE id = ?", step)


def _packed(numbers: Sequence[int] | Indices) -> bytes:
    return np.array(numbers, "<i8").tobytes()


def _unpacked(content: bytes) -> Indices:
    return np.frombuffer(content, "<i8")
