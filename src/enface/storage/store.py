"""The gallery's tables, and every query that SQLite and PostgreSQL share. docs/gallery.md gives the format."""

import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from typing import Any, TypeAlias

import numpy as np

from enface.arrays import Floats
from enface.errors import BadGalleryError, NameTakenError, NoSuchPersonError
from enface.storage.records import Census, Person, Record, StoredPhoto
from enface.recognition.method import Template

FORMAT_VERSION = 1
# `{id}` and `{bytes}` are each database's own types. Every row about a person goes when the person does.
TABLES = (
    "CREATE TABLE state (revision BIGINT NOT NULL, erasures BIGINT NOT NULL)",
    "INSERT INTO state VALUES (0, 0)",
    """CREATE TABLE people (
        id {id}, name TEXT NOT NULL UNIQUE, photos INTEGER NOT NULL, consent TEXT, expires TEXT,
        revision BIGINT NOT NULL)""",
    "CREATE INDEX people_by_expiry ON people (expires, photos)",
    """CREATE TABLE heads (
        person BIGINT PRIMARY KEY REFERENCES people ON DELETE CASCADE, points {bytes} NOT NULL,
        checksum BIGINT NOT NULL)""",
    """CREATE TABLE photos (
        id {id}, person BIGINT NOT NULL REFERENCES people ON DELETE CASCADE, fingerprint {bytes} NOT NULL,
        checksum BIGINT NOT NULL, points {bytes} NOT NULL, picture {bytes} NOT NULL, UNIQUE (person, fingerprint))""",
    """CREATE TABLE templates (
        id {id}, person BIGINT NOT NULL REFERENCES people ON DELETE CASCADE, model TEXT NOT NULL,
        checksum BIGINT NOT NULL, numbers {bytes} NOT NULL, UNIQUE (person, model))""",
    "CREATE INDEX templates_by_model ON templates (model, person)",
)
CURRENT = "(expires IS NULL OR expires >= ?)"

# Runs one statement, with `?` for each value, and returns its rows.
Query: TypeAlias = Callable[..., list[tuple[Any, ...]]]


class Store(ABC):
    """Each method is one transaction, so a person is wholly there or not at all."""

    def __init__(self, location: str) -> None:
        self.location = location  # safe to show: it holds no password
        self._lock = threading.RLock()
        self._open: Query | None = None

    @abstractmethod
    def exists(self) -> bool:
        """False until the first write makes the gallery. Something else in its place is an error."""

    @abstractmethod
    def nearest(self, model: str, band: int, key: Floats, count: int) -> list[int]:
        """The ids of about `count` templates whose key for that band has the largest dot product with `key`."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _transaction(self, writing: bool) -> AbstractContextManager[Query]: ...

    @abstractmethod
    def _keys(self, query: Query, template: int) -> Floats: ...

    @abstractmethod
    def _put_keys(self, query: Query, template: int, model: str, keys: Floats) -> None: ...

    @abstractmethod
    def _scrub(self) -> None:
        """Remove what deleted rows left behind, as far as this store can."""

    def reading(self) -> AbstractContextManager[Query]:
        """A transaction that sees one consistent state. Calls made inside it join it."""
        return self._joined(writing=False)

    def writing(self) -> AbstractContextManager[Query]:
        """A transaction that waits for other writers, and makes the gallery if there is none."""
        return self._joined(writing=True)

    @contextmanager
    def _joined(self, writing: bool) -> Iterator[Query]:
        with self._lock:
            if self._open is not None:
                yield self._open
                return
            with self._transaction(writing) as self._open:
                try:
                    yield self._open
                finally:
                    self._open = None

    def revision(self) -> int:
        """A number that changes whenever a person does."""
        with self.reading() as query:
            return int(query("SELECT revision FROM state")[0][0])

    def census(self) -> Census:
        with self.reading() as query:
            [(people, photos)] = query(f"SELECT count(*), sum(photos) FROM people WHERE {CURRENT}", _today())
        return Census(people, int(photos or 0))

    def people(self) -> list[Person]:
        with self.reading() as query:
            rows = query("SELECT name, photos, consent, expires FROM people")
        return sorted((_person(*row) for row in rows), key=lambda person: (person.name.casefold(), person.name))

    def record(self, name: str) -> Record | None:
        with self.reading() as query:
            found = query(
                "SELECT id, revision, points, checksum, name, photos, consent, expires"
                " FROM people LEFT JOIN heads ON person = id WHERE name = ?",
                name,
            )
            if not found:
                return None
            [(person, revision, head, checksum, *about)] = found
            rows = query(
                "SELECT checksum, fingerprint, picture, points FROM photos WHERE person = ? ORDER BY id",
                person,
            )
        self._check(checksum, head)
        for expected, *content in rows:
            self._check(expected, *content)
        if len(rows) != about[1]:
            raise self._damaged()
        photos = [StoredPhoto(*content) for _, *content in rows]
        return Record(_person(*about), photos, np.frombuffer(head, "<f4").reshape(68, 3), revision)

    def save(self, record: Record, templates: Mapping[str, Template]) -> bool:
        """Store a person, unless they have changed since `record.revision`. Photos are only ever added."""
        person = record.person
        with self.writing() as query:
            found = query("SELECT id, revision, photos FROM people WHERE name = ?", person.name)
            if (found[0][1] if found else 0) != record.revision:
                return False
            values = (len(record.photos), person.consent, person.expires and person.expires.isoformat())
            [(row,)] = query(
                "INSERT INTO people (name, photos, consent, expires, revision) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (name) DO UPDATE SET photos = excluded.photos, consent = excluded.consent,"
                " expires = excluded.expires, revision = excluded.revision RETURNING id",
                person.name,
                *values,
                _next_revision(query),
            )
            if added := record.photos[found[0][2] if found else 0 :]:
                for photo in added:
                    content = (photo.fingerprint, photo.picture, photo.points)
                    query(
                        "INSERT INTO photos (person, checksum, fingerprint, picture, points) VALUES (?, ?, ?, ?, ?)",
                        row,
                        _checksum(*content),
                        *content,
                    )
                head = record.head.astype("<f4").tobytes()
                query("DELETE FROM heads WHERE person = ?", row)
                query("DELETE FROM templates WHERE person = ?", row)
                query("INSERT INTO heads VALUES (?, ?, ?)", row, head, _checksum(head))
            for model, template in templates.items():
                self._put_template(query, row, model, template)
        return True

    def rename(self, old: str, new: str) -> None:
        with self.writing() as query:
            if not query("SELECT 1 FROM people WHERE name = ?", old):
                raise no_such_person(old)
            if new != old and query("SELECT 1 FROM people WHERE name = ?", new):
                raise NameTakenError(f"{new} is already in the gallery")
            query("UPDATE people SET name = ?, revision = ? WHERE name = ?", new, _next_revision(query), old)

    def has_expired(self) -> bool:
        with self.reading() as query:
            return bool(query("SELECT 1 FROM people WHERE expires < ? LIMIT 1", _today()))

    def erase(self, name: str | None = None) -> list[str]:
        """Erase everyone who has expired, and this person. Returns their names."""
        with self.writing() as query:
            erased = query("DELETE FROM people WHERE name = ? OR expires < ? RETURNING name", name, _today())
            if erased:
                query("UPDATE state SET revision = revision + 1, erasures = erasures + 1")
        if erased:
            self._scrub()
        return [name for (name,) in erased]

    def lacking(self, model: str) -> list[str]:
        """The names of those who have no template of this model yet."""
        with self.reading() as query:
            [(missing,)] = query(
                "SELECT (SELECT count(*) FROM people) - (SELECT count(*) FROM templates WHERE model = ?)",
                model,
            )
            if not missing:
                return []
            unmatched = "NOT EXISTS (SELECT 1 FROM templates WHERE model = ? AND person = people.id)"
            return [
                name for (name,) in query(f"SELECT name FROM people WHERE {unmatched} AND {CURRENT}", model, _today())
            ]

    def add_template(self, record: Record, model: str, template: Template) -> None:
        """Keep a rebuilt template, unless its person has changed meanwhile."""
        with self.writing() as query:
            unchanged = "SELECT id FROM people WHERE name = ? AND revision = ?"
            for (person,) in query(unchanged, record.person.name, record.revision):
                self._put_template(query, person, model, template)

    def templates(self, model: str, ids: Sequence[int] | None = None) -> dict[str, Floats]:
        """Templates' numbers by name, of everyone who may be named or of those among `ids`."""
        if ids is None:
            chosen, values = "model = ?", [model]
        else:
            chosen, values = f"templates.id IN ({', '.join(str(int(each)) for each in [-1, *ids])})", []
        with self.reading() as query:
            rows = query(
                "SELECT name, checksum, numbers FROM templates JOIN people ON people.id = person"
                f" WHERE {chosen} AND {CURRENT} ORDER BY person",
                *values,
                _today(),
            )
        for _, checksum, numbers in rows:
            self._check(checksum, numbers)
        return {name: np.frombuffer(numbers, "<f4") for name, _, numbers in rows}

    def templates_of(self, name: str) -> dict[str, Template]:
        """One person's templates, by model."""
        with self.reading() as query:
            rows = query(
                "SELECT templates.id, model, checksum, numbers FROM templates JOIN people ON people.id = person"
                " WHERE name = ? ORDER BY model",
                name,
            )
            for _, _, checksum, numbers in rows:
                self._check(checksum, numbers)
            return {
                model: Template(np.frombuffer(numbers, "<f4"), self._keys(query, row))
                for row, model, _, numbers in rows
            }

    def _put_template(self, query: Query, person: int, model: str, template: Template) -> None:
        numbers = template.numbers.astype("<f4").tobytes()
        query("DELETE FROM templates WHERE person = ? AND model = ?", person, model)
        insert = "INSERT INTO templates (person, model, checksum, numbers) VALUES (?, ?, ?, ?) RETURNING id"
        [(row,)] = query(insert, person, model, _checksum(numbers), numbers)
        self._put_keys(query, row, model, template.keys)

    def _check(self, expected: int, *content: bytes) -> None:
        if not all(isinstance(part, bytes) for part in content) or _checksum(*content) != expected:
            raise self._damaged()

    def _check_version(self, version: int) -> None:
        if version != FORMAT_VERSION:
            raise BadGalleryError(f"{self.location} has format {version}, from a newer enface; upgrade to open it")

    def _damaged(self) -> BadGalleryError:
        return BadGalleryError(f"{self.location} is damaged; restore it from a backup")


def no_such_person(name: str) -> NoSuchPersonError:
    return NoSuchPersonError(f"{name} is not in the gallery")


def create_tables(query: Query, own: Iterable[str], **types: str) -> None:
    for statement in (*TABLES, *own):
        query(statement.format(**types))


def _next_revision(query: Query) -> int:
    return int(query("UPDATE state SET revision = revision + 1 RETURNING revision")[0][0])


def _person(name: str, photos: int, consent: str | None, expires: str | None) -> Person:
    return Person(name, photos, consent, date.fromisoformat(expires) if expires else None)


def _checksum(*content: bytes) -> int:
    return zlib.crc32(b"".join(content))


def _today() -> str:
    return date.today().isoformat()
