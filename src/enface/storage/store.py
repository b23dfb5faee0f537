"""A gallery's queries, which SQLite and PostgreSQL share."""

import secrets
import zlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import numpy as np

from enface.errors import NameTakenError, NoSuchPersonError
from enface.recognition.calibration import ImpostorDistribution
from enface.recognition.method import Template
from enface.storage.database import Database, mark_erasure
from enface.storage.migrations import GALLERY, Query, new_stamp
from enface.storage.records import Departure, Lapse, OwnCalibration, Person, StoredPerson, StoredPhoto, name_digest, now
from enface.support.arrays import Floats
from enface.support.folders import data_folder
from enface.support.text import name_key

CURRENT = "(expires IS NULL OR expires >= ?)"


class Store(Database):
    """A gallery's tables. Each method is one transaction, so a person is wholly there or not at all."""

    schema = GALLERY

    @abstractmethod
    def nearest(self, model: str, key: Floats, count: int) -> list[int]:
        """Return the ids of the `count` templates whose best keys have the largest dot product with `key`."""

    @abstractmethod
    def _put_keys(self, query: Query, template: int, model: str, keys: Floats) -> None: ...

    def scratch_folder(self) -> Path:
        """Return where a copy of the faces may be staged. The system's temporary folder may be on an open disk."""
        return data_folder()

    def copy_if_outdated(self, target: "Store") -> bool:
        """Copy a file of an older format into an empty gallery, as it is. Return False for any other gallery."""
        return False

    def revision(self) -> int:
        """Return a number that changes whenever a person or a calibration does. Only its equality means anything."""
        with self.reading() as query:
            return int(query("SELECT revision FROM state")[0][0])

    def count(self) -> int:
        """Return the number of people who may be named today."""
        with self.reading() as query:
            return int(query(f"SELECT count(*) FROM people WHERE {CURRENT}", _today())[0][0])

    def namesakes(self, name: str) -> list[str]:
        """Return the names that read like this one."""
        with self.reading() as query:
            return [other for (other,) in query("SELECT name FROM people WHERE name_key = ?", name_key(name))]

    def formerly_called(self, name: str) -> list[str]:
        """Return the names of those who had this one before a rename or a merge."""
        with self.reading() as query:
            holders = "SELECT name FROM people JOIN former_names ON person = id WHERE name_digest = ?"
            return [holder for (holder,) in query(holders, name_digest(name))]

    def lapse(self, name: str) -> Lapse | None:
        with self.reading() as query:
            rows = query("SELECT expired, consent_digest FROM lapses WHERE name_digest = ?", name_digest(name))
        return next((Lapse(date.fromisoformat(expired), consent) for expired, consent in rows), None)

    def lapses(self) -> dict[bytes, Lapse]:
        """Return every lapse, by the digest of its name."""
        with self.reading() as query:
            rows = query("SELECT name_digest, expired, consent_digest FROM lapses")
        return {name: Lapse(date.fromisoformat(expired), consent) for name, expired, consent in rows}

    def add_lapse(self, name: bytes, lapse: Lapse) -> None:
        """Keep a lapse under the digest of a name, unless a later one is there."""
        with self.writing() as query:
            query(
                "INSERT INTO lapses VALUES (?, ?, ?) ON CONFLICT (name_digest) DO UPDATE"
                " SET expired = excluded.expired, consent_digest = excluded.consent_digest"
                " WHERE excluded.expired >= lapses.expired",
                name,
                lapse.expired.isoformat(),
                lapse.consent_digest,
            )

    def by_lasting_id(self) -> dict[str, Person]:
        with self.reading() as query:
            rows = query("SELECT lasting_id, name, photos, consent, expires FROM people ORDER BY id")
        return {lasting_id: _person(*about) for lasting_id, *about in rows}

    def lasting_ids_called(self, digest: bytes) -> list[str]:
        """Return the ids of those who had the name with this digest, before a rename or a merge."""
        with self.reading() as query:
            holders = "SELECT lasting_id FROM people JOIN former_names ON person = id WHERE name_digest = ?"
            return [holder for (holder,) in query(holders, digest)]

    def departures(self) -> dict[str, Departure]:
        with self.reading() as query:
            rows = query("SELECT lasting_id, fate, successor, name_digest FROM departures")
        return {lasting_id: Departure(*rest) for lasting_id, *rest in rows}

    def add_departure(self, lasting_id: str, departure: Departure) -> None:
        """Record what became of someone, unless they are known to be forgotten."""
        with self.writing() as query:
            query("DELETE FROM departures WHERE lasting_id = ? AND fate != 'forgotten'", lasting_id)
            values = (lasting_id, departure.fate, departure.successor, departure.name_digest)
            query("INSERT INTO departures VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *values)

    def calibration(self, family: str) -> OwnCalibration | None:
        return self.calibrations().get(family)

    def calibrations(self) -> dict[str, OwnCalibration]:
        with self.reading() as query:
            rows = query("SELECT family, model, centre, spread, pairs, fitted_centre, fitted_spread FROM calibrations")
        return {
            family: OwnCalibration(
                model,
                ImpostorDistribution(centre, spread, pairs),
                ImpostorDistribution(fitted[0], fitted[1], 0) if fitted[1] else None,
            )
            for family, model, centre, spread, pairs, *fitted in rows
        }

    def set_calibration(self, family: str, own: OwnCalibration | None) -> None:
        with self.writing() as query:
            query("DELETE FROM calibrations WHERE family = ?", family)
            if own:
                fitted = (own.fitted.centre, own.fitted.spread) if own.fitted else (None, None)
                values = (family, own.model, own.impostors.centre, own.impostors.spread, own.impostors.pairs, *fitted)
                query("INSERT INTO calibrations VALUES (?, ?, ?, ?, ?, ?, ?)", *values)
            _next_revision(query)

    def people(self) -> list[Person]:
        with self.reading() as query:
            rows = query("SELECT name, photos, consent, expires FROM people")
        return sorted((_person(*row) for row in rows), key=lambda person: (person.name.casefold(), person.name))

    def record(self, name: str) -> StoredPerson | None:
        with self.reading() as query:
            found = query(
                "SELECT id, revision, lasting_id, name, photos, consent, expires FROM people WHERE name = ?", name
            )
            if not found:
                return None
            [(person, revision, lasting_id, *about)] = found
            rows = query(
                "SELECT checksum, fingerprint, picture, points, landmark_model, checked, enrolled"
                " FROM photos WHERE person = ? ORDER BY id",
                person,
            )
            former = query("SELECT name_digest FROM former_names WHERE person = ?", person)
        for expected, *content, _, _, _ in rows:
            self._check(expected, *content)
        if len(rows) != about[1]:
            raise self._damaged()
        photos = [StoredPhoto(row[1], row[2], row[3], row[4], bool(row[5]), row[6]) for row in rows]
        former_names = frozenset(digest for (digest,) in former)
        return StoredPerson(_person(*about), photos, revision, former_names, lasting_id)

    def save(
        self, record: StoredPerson, templates: Mapping[str, Template], absorbed: StoredPerson | None = None
    ) -> bool:
        """Store a person and erase the `absorbed` one, unless either has changed since their record's revision.

        Photos that the record no longer holds are erased, with all that was derived from them.
        """
        person = record.person
        with self.writing() as query:
            for each in filter(None, (record, absorbed)):
                found = query("SELECT revision FROM people WHERE name = ?", each.person.name)
                if (found[0][0] if found else 0) != each.revision:
                    return False
            if absorbed:
                query("DELETE FROM people WHERE name = ?", absorbed.person.name)
                self.add_departure(absorbed.lasting_id, Departure("merged", record.lasting_id))
                mark_erasure(query)
            lasting_id = record.lasting_id
            if not record.revision:
                if not lasting_id or query("SELECT 1 FROM people WHERE lasting_id = ?", lasting_id):
                    lasting_id = secrets.token_hex(16)
                query("DELETE FROM lapses WHERE name_digest = ?", name_digest(person.name))
                query("DELETE FROM departures WHERE lasting_id = ?", lasting_id)
                query("UPDATE departures SET name_digest = NULL WHERE name_digest = ?", name_digest(person.name))
            query(
                "INSERT INTO people (name, name_key, photos, consent, expires, revision, lasting_id)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (name) DO UPDATE SET photos = excluded.photos, consent = excluded.consent,"
                " expires = excluded.expires, revision = excluded.revision",
                person.name,
                name_key(person.name),
                len(record.photos),
                person.consent,
                person.expires and person.expires.isoformat(),
                _next_revision(query),
                lasting_id,
            )
            [(row,)] = query("SELECT id FROM people WHERE name = ?", person.name)
            if self._put_photos(query, row, record.photos):
                query("DELETE FROM templates WHERE person = ?", row)
            for digest in record.former_names:
                query("INSERT INTO former_names VALUES (?, ?) ON CONFLICT DO NOTHING", row, digest)
            for model, template in templates.items():
                self._put_template(query, row, model, template)
        return True

    def rename(self, old: str, new: str) -> None:
        with self.writing() as query:
            if not query("SELECT 1 FROM people WHERE name = ?", old):
                raise no_such_person(old)
            if new != old and query("SELECT 1 FROM people WHERE name = ?", new):
                raise NameTakenError(f"{new} is already in the gallery")
            change = "UPDATE people SET name = ?, name_key = ?, revision = ? WHERE name = ?"
            query(change, new, name_key(new), _next_revision(query), old)
            remember = "INSERT INTO former_names SELECT id, ? FROM people WHERE name = ? ON CONFLICT DO NOTHING"
            query(remember, name_digest(old), new)

    def has_expired(self) -> bool:
        with self.reading() as query:
            return bool(query("SELECT 1 FROM people WHERE expires < ? LIMIT 1", _today()))

    def erase(self, name: str | None = None) -> bool:
        """Erase everyone who has expired, and this person. Return whether anything was held of this person.

        Those who expired leave a `Lapse` under each name that they had. The person who is named leaves only their
        lasting id, by which an index learns that they are forgotten.
        """
        with self.writing() as query:
            columns = "id, lasting_id, name, photos, consent, expires"
            expired = query(f"SELECT {columns} FROM people WHERE expires < ?", _today())
            for person, lasting_id, *about in expired:
                self.add_departure(lasting_id, Departure("expired", name_digest=name_digest(about[0])))
                former = query("SELECT name_digest FROM former_names WHERE person = ?", person)
                for (digest,) in [(name_digest(about[0]),), *former]:
                    self.add_lapse(digest, Lapse.of(_person(*about)))
            held = name is not None and self._forget(query, name)
            query("DELETE FROM people WHERE expires < ?", _today())
            if expired or held:
                mark_erasure(query)
        return held

    def lacking(self, model: str) -> list[str]:
        """Return the names of those who have no template of this model yet."""
        with self.reading() as query:
            [(missing,)] = query(
                "SELECT (SELECT count(*) FROM people) - (SELECT count(*) FROM templates WHERE model = ?)", model
            )
            if not missing:
                return []
            unmatched = "NOT EXISTS (SELECT 1 FROM templates WHERE model = ? AND person = people.id)"
            return [
                name for (name,) in query(f"SELECT name FROM people WHERE {unmatched} AND {CURRENT}", model, _today())
            ]

    def add_template(self, record: StoredPerson, model: str, template: Template) -> None:
        """Keep a rebuilt template, unless its person has changed meanwhile."""
        with self.writing() as query:
            unchanged = "SELECT id FROM people WHERE name = ? AND revision = ?"
            for (person,) in query(unchanged, record.person.name, record.revision):
                self._put_template(query, person, model, template)

    def templates(self, model: str, ids: Sequence[int] | None = None) -> dict[str, Template]:
        """Return the templates by name, of everyone who may be named or of those among `ids`."""
        if ids is None:
            chosen = "model = ?"
            values = [model]
        else:
            chosen = f"templates.id IN ({', '.join(str(int(each)) for each in [-1, *ids])})"
            values = []
        with self.reading() as query:
            rows = query(
                "SELECT name, model, checksum, numbers FROM templates JOIN people ON people.id = person"
                f" WHERE {chosen} AND {CURRENT} ORDER BY person",
                *values,
                _today(),
            )
        # An id may be another model's if the gallery was restored since `nearest` gave it.
        return {name: self._template(*content) for name, its_model, *content in rows if its_model == model}

    def templates_of(self, name: str) -> dict[str, Template]:
        """Return one person's templates, by model."""
        with self.reading() as query:
            rows = query(
                "SELECT model, checksum, numbers FROM templates JOIN people ON people.id = person"
                " WHERE name = ? ORDER BY model",
                name,
            )
        return {model: self._template(*content) for model, *content in rows}

    def _forget(self, query: Query, name: str) -> bool:
        held = query("SELECT lasting_id FROM people WHERE name = ?", name)
        has_lapsed = self.lapse(name) is not None
        lapsed = query("SELECT lasting_id FROM departures WHERE name_digest = ?", name_digest(name))
        for (lasting_id,) in held or lapsed:
            self.add_departure(lasting_id, Departure("forgotten"))
        query("UPDATE departures SET name_digest = NULL WHERE name_digest = ?", name_digest(name))
        query("DELETE FROM lapses WHERE name_digest = ?", name_digest(name))
        query("DELETE FROM people WHERE name = ?", name)
        return bool(held) or has_lapsed

    def _template(self, checksum: int, numbers: bytes) -> Template:
        self._check(checksum, numbers)
        return Template.unpacked(np.frombuffer(numbers, "<f4"))

    def _put_photos(self, query: Query, person: int, photos: Sequence[StoredPhoto]) -> bool:
        """Make these the person's photos. Return whether that changed anything."""
        rows = query("SELECT fingerprint, landmark_model, checked FROM photos WHERE person = ?", person)
        held = {fingerprint: (model, checked) for fingerprint, model, checked in rows}
        wanted = {photo.fingerprint: (photo.landmark_model, int(photo.is_checked)) for photo in photos}
        for fingerprint in held.keys() - wanted.keys():
            query("DELETE FROM photos WHERE person = ? AND fingerprint = ?", person, fingerprint)
            mark_erasure(query)
        for photo in photos:
            if held.get(photo.fingerprint) != wanted[photo.fingerprint]:
                content = (photo.fingerprint, photo.picture, photo.points)
                query(
                    "INSERT INTO photos"
                    " (person, checksum, fingerprint, picture, points, landmark_model, checked, enrolled)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (person, fingerprint) DO UPDATE SET"
                    " checksum = excluded.checksum, picture = excluded.picture, points = excluded.points,"
                    " landmark_model = excluded.landmark_model, checked = excluded.checked",
                    person,
                    _checksum(*content),
                    *content,
                    *wanted[photo.fingerprint],
                    now() if photo.enrolled is None else photo.enrolled,
                )
        return held != wanted

    def _put_template(self, query: Query, person: int, model: str, template: Template) -> None:
        numbers = template.packed().astype("<f4").tobytes()
        query("DELETE FROM templates WHERE person = ? AND model = ?", person, model)
        insert = "INSERT INTO templates (person, model, checksum, numbers) VALUES (?, ?, ?, ?)"
        query(insert, person, model, _checksum(numbers), numbers)  # SQLite 3.34 has no RETURNING
        [(row,)] = query("SELECT id FROM templates WHERE person = ? AND model = ?", person, model)
        self._put_keys(query, row, model, template.keys)

    def _check(self, expected: int, *content: bytes) -> None:
        if not all(isinstance(part, bytes) for part in content) or _checksum(*content) != expected:
            raise self._damaged()


def no_such_person(name: str) -> NoSuchPersonError:
    return NoSuchPersonError(f"{name} is not in the gallery", "unenrolled")


def _next_revision(query: Query) -> int:
    query("UPDATE state SET revision = ?", revision := new_stamp())
    return revision


def _person(name: str, photos: int, consent: str | None, expires: str | None) -> Person:
    return Person(name, photos, consent, date.fromisoformat(expires) if expires else None)


def _checksum(*content: bytes) -> int:
    return zlib.crc32(b"".join(content))


def _today() -> str:
    return date.today().isoformat()
