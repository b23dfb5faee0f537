"""A gallery's tables and an index's, as the ordered steps that made each format. CONTRIBUTING.md describes them.

A new gallery takes every step, so it can't differ from an upgraded one. To change the format, add a step: galleries
have already taken those that are here.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from enface.support.text import name_key

# Runs one statement, with `?` for each value, and returns its rows.
Query: TypeAlias = Callable[..., list[tuple[Any, ...]]]
Dialect: TypeAlias = Literal["sqlite", "postgres"]

TYPES = {
    "sqlite": {"id": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB"},
    "postgres": {"id": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "bytes": "BYTEA"},
}
# The centres and spreads that shipped while format 2 was written.
FORMAT_2_IMPOSTORS = {
    "fusion-fb143eea0783": (0.127862, 0.091780),
    "waveletface": (-0.159319, 0.182450),
    "eigenface": (0.105882, 0.138572),
}


@dataclass(frozen=True)
class Schema:
    """One kind of file."""

    noun: str
    application_id: int  # SQLite's
    steps: tuple[Callable[[Query, Dialect], None], ...]

    @property
    def version(self) -> int:
        return len(self.steps)


def migrate(query: Query, dialect: Dialect, version: int, schema: Schema) -> None:
    """Bring the tables from `version`, which is 0 for none, to today's format, within the caller's transaction."""
    for step in schema.steps[version:]:
        step(query, dialect)
    marking = {"sqlite": "PRAGMA user_version = {}", "postgres": "UPDATE format SET version = {}"}
    query(marking[dialect].format(schema.version))


def new_stamp() -> int:
    """Return a number that marks one change. It is random, so that a restored gallery never repeats another's."""
    return secrets.randbits(62) + 1


def _format_1(query: Query, dialect: Dialect) -> None:
    """People, their photos and heads, and templates. Every row about a person goes when the person does."""
    shared = (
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
            checksum BIGINT NOT NULL, points {bytes} NOT NULL, picture {bytes} NOT NULL,
            UNIQUE (person, fingerprint))""",
        """CREATE TABLE templates (
            id {id}, person BIGINT NOT NULL REFERENCES people ON DELETE CASCADE, model TEXT NOT NULL,
            checksum BIGINT NOT NULL, numbers {bytes} NOT NULL, UNIQUE (person, model))""",
        "CREATE INDEX templates_by_model ON templates (model, person)",
    )
    own = {
        "sqlite": (),
        "postgres": ("CREATE TABLE format (version INTEGER NOT NULL)", "INSERT INTO format VALUES (1)"),
    }
    _run(query, dialect, *shared, *own[dialect])  # this format's `keys` is left out, since the next step drops it


def _format_2(query: Query, dialect: Dialect) -> None:
    """Each photo's landmark model, names that read alike, lapses, calibrations, and several keys to a template."""
    shared = (
        "DROP TABLE IF EXISTS keys",
        "DELETE FROM templates",  # they are rebuilt from the crops
        "ALTER TABLE photos ADD COLUMN landmark_model TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE people ADD COLUMN name_key TEXT NOT NULL DEFAULT ''",
        "CREATE TABLE lapses (name_digest {bytes} PRIMARY KEY, expired TEXT NOT NULL, consent_digest {bytes} NOT NULL)",
        """CREATE TABLE calibrations (
            family TEXT PRIMARY KEY, model TEXT NOT NULL, centre DOUBLE PRECISION NOT NULL,
            spread DOUBLE PRECISION NOT NULL, pairs BIGINT NOT NULL)""",
    )
    own = {
        "sqlite": (
            """CREATE TABLE keys (
                template INTEGER PRIMARY KEY REFERENCES templates ON DELETE CASCADE, model TEXT NOT NULL,
                numbers BLOB NOT NULL)""",
            "CREATE INDEX keys_by_model ON keys (model)",
            "CREATE TABLE rewritten AS SELECT erasures FROM state",
        ),
        "postgres": (
            """CREATE TABLE keys (
                template BIGINT NOT NULL REFERENCES templates ON DELETE CASCADE, model TEXT NOT NULL,
                place INTEGER NOT NULL, key halfvec NOT NULL, PRIMARY KEY (template, place))""",
        ),
    }
    query("UPDATE state SET revision = ?, erasures = ?", new_stamp(), new_stamp())
    _run(query, dialect, *shared, *own[dialect])
    for person, name in query("SELECT id, name FROM people"):
        query("UPDATE people SET name_key = ? WHERE id = ?", name_key(name), person)
    query("CREATE INDEX people_by_name_key ON people (name_key)")  # not unique: "bea" may be there beside "Bea"


def _format_3(query: Query, dialect: Dialect) -> None:
    """Unchecked photos, former names, and what each calibration was measured beside. No head is kept."""
    _run(
        query,
        dialect,
        "DROP TABLE heads",
        "DELETE FROM templates",
        "ALTER TABLE photos ADD COLUMN checked INTEGER NOT NULL DEFAULT 1",
        """CREATE TABLE former_names (
            person BIGINT NOT NULL REFERENCES people ON DELETE CASCADE, name_digest {bytes} NOT NULL,
            PRIMARY KEY (person, name_digest))""",
        "CREATE INDEX former_names_by_digest ON former_names (name_digest)",
        "ALTER TABLE calibrations ADD COLUMN fitted_centre DOUBLE PRECISION",
        "ALTER TABLE calibrations ADD COLUMN fitted_spread DOUBLE PRECISION",
    )
    for family, impostors in FORMAT_2_IMPOSTORS.items():
        query("UPDATE calibrations SET fitted_centre = ?, fitted_spread = ? WHERE family = ?", *impostors, family)


def _index_1(query: Query, dialect: Dialect) -> None:
    """Files, their faces, groups, and decisions. A decision outlives its face, and is known again by digest and box."""
    _run(
        query,
        dialect,
        "CREATE TABLE state (revision BIGINT NOT NULL, erasures BIGINT NOT NULL, clustered BIGINT NOT NULL)",
        "INSERT INTO state VALUES (0, 0, 0)",
        "CREATE TABLE rewritten AS SELECT erasures FROM state",
        """CREATE TABLE files (
            id {id}, path {bytes} NOT NULL UNIQUE, size BIGINT NOT NULL, modified BIGINT NOT NULL,
            digest {bytes} NOT NULL, model TEXT NOT NULL)""",
        "CREATE INDEX files_by_digest ON files (digest)",
        "CREATE TABLE groups (number {id}, name TEXT, name_key TEXT UNIQUE)",
        """CREATE TABLE faces (
            id {id}, file BIGINT NOT NULL REFERENCES files ON DELETE CASCADE, track INTEGER NOT NULL,
            frame INTEGER NOT NULL, is_poor INTEGER NOT NULL, is_new INTEGER NOT NULL, in_group BIGINT,
            numbers {bytes} NOT NULL, key {bytes} NOT NULL)""",
        "CREATE INDEX faces_by_file ON faces (file)",
        "CREATE INDEX faces_by_group ON faces (in_group)",
        "CREATE INDEX new_faces ON faces (id) WHERE is_new",
        """CREATE TABLE decisions (
            id {id}, face BIGINT REFERENCES faces ON DELETE SET NULL, digest {bytes} NOT NULL, track INTEGER NOT NULL,
            box {bytes} NOT NULL, verdict TEXT NOT NULL, about BIGINT REFERENCES groups ON DELETE CASCADE)""",
        "CREATE INDEX decisions_by_face ON decisions (face)",
        "CREATE INDEX decisions_by_digest ON decisions (digest)",
        "CREATE INDEX decisions_by_group ON decisions (about)",
    )


def _run(query: Query, dialect: Dialect, *statements: str) -> None:
    for statement in statements:
        query(statement.format(**TYPES[dialect]))


GALLERY = Schema("gallery", int.from_bytes(b"enfc"), (_format_1, _format_2, _format_3))
INDEX = Schema("index", int.from_bytes(b"enfi"), (_index_1,))
FORMAT_VERSION = GALLERY.version
