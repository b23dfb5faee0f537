"""An index's people. Each is the index's own, or is linked to a gallery's person by their lasting id."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from enface.storage.database import Database, mark_erasure
from enface.storage.records import name_digest, now
from enface.storage.sqlite import listed


class IndexedPerson(NamedTuple):
    id: int
    name: str | None  # None once they have expired
    name_digest: bytes  # by which they can still be forgotten then
    since: int  # when the index first had them, by `now`
    links: tuple[str, ...]  # one for each gallery that has them


class People:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[int, IndexedPerson]:
        with self._database.reading() as query:
            links = defaultdict[int, list[str]](list)
            for person, lasting_id in query("SELECT person, lasting_id FROM links"):
                links[person].append(lasting_id)
            rows = query("SELECT id, name, name_digest, since FROM people ORDER BY id")
        return {
            person: IndexedPerson(person, name, digest, since, tuple(links[person]))
            for person, name, digest, since in rows
        }

    def add(self, name: str) -> int:
        with self._database.writing() as query:
            query("INSERT INTO people VALUES (NULL, ?, ?, ?)", name, name_digest(name), now())
            return int(query("SELECT last_insert_rowid()")[0][0])

    def linked_to(self, lasting_id: str, name: str) -> int:
        """Return the person who has this link, who is added under this name if there is none."""
        with self._database.writing() as query:
            for (person,) in query("SELECT person FROM links WHERE lasting_id = ?", lasting_id):
                return int(person)
            return self.link(self.add(name), lasting_id)

    def link(self, person: int, lasting_id: str) -> int:
        """Link a person, and return their id. If another has that link, the two become that one."""
        with self._database.writing() as query:
            query("INSERT OR IGNORE INTO links VALUES (?, ?)", lasting_id, person)
            [(holder,)] = query("SELECT person FROM links WHERE lasting_id = ?", lasting_id)
            if holder != person:
                query("UPDATE links SET person = ? WHERE person = ?", holder, person)
                query("UPDATE decisions SET person = ? WHERE person = ?", holder, person)
                query("UPDATE faces SET known_as = ? WHERE known_as = ?", holder, person)
                self.remove([person])
                mark_erasure(query)
        return int(holder)

    def unlink(self, lasting_id: str) -> None:
        with self._database.writing() as query:
            query("DELETE FROM links WHERE lasting_id = ?", lasting_id)

    def rename(self, person: int, name: str | None, digest: bytes) -> None:
        with self._database.writing() as query:
            query("UPDATE people SET name = ?, name_digest = ? WHERE id = ?", name, digest, person)
            mark_erasure(query)

    def remove(self, people: Iterable[int]) -> None:
        these = listed(people)
        with self._database.writing() as query:
            query(f"UPDATE faces SET known_as = 0 WHERE known_as IN {these}")
            query(f"DELETE FROM people WHERE id IN {these}")

    def remove_unused(self) -> None:
        """Remove those whom no decision is about, and whom no face was recognised as."""
        with self._database.writing() as query:
            query(
                "DELETE FROM people WHERE id NOT IN (SELECT person FROM decisions)"
                " AND id NOT IN (SELECT known_as FROM faces WHERE known_as > 0)"
            )
