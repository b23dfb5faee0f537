"""A gallery's tables and an index's, as the ordered steps that made each format. CONTRIBUTING.md describes them.

A new gallery takes every step, so it can't differ from an upgraded one. To change the format, add a step: galleries
have already taken those that are here.
"""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from enface.errors import Remedy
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
    remedy: Remedy  # where there is none yet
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


def _format_4(query: Query, dialect: Dialect) -> None:
    """Lasting ids, what became of those who have left, and when each photo was enrolled."""
    _run(
        query,
        dialect,
        "ALTER TABLE people ADD COLUMN lasting_id TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE photos ADD COLUMN enrolled BIGINT NOT NULL DEFAULT 0",
        """CREATE TABLE departures (
            lasting_id TEXT PRIMARY KEY, fate TEXT NOT NULL, successor TEXT, name_digest {bytes})""",
        "CREATE INDEX departures_by_digest ON departures (name_digest)",
    )
    # An old gallery that is only read is upgraded anew each time, and so is its backup. All must give the same ids.
    first_photo = "SELECT fingerprint FROM photos WHERE person = people.id ORDER BY photos.id LIMIT 1"
    for person, name, fingerprint in query(f"SELECT id, name, ({first_photo}) FROM people"):
        lasting_id = hashlib.sha256(name.encode() + (fingerprint or b"")).hexdigest()[:32]
        query("UPDATE people SET lasting_id = ? WHERE id = ?", lasting_id, person)
    query("CREATE UNIQUE INDEX people_by_lasting_id ON people (lasting_id)")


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


def _index_2(query: Query, dialect: Dialect) -> None:
    """People with links to a gallery, a log of decisions, and shots, by which a decision finds its face again."""
    old_decisions = query("SELECT face, digest, track, box, verdict, about FROM decisions ORDER BY id")
    names = query("SELECT number, name FROM groups WHERE name IS NOT NULL")
    [(last_group,)] = query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'groups'")
    _run(
        query,
        dialect,
        "DROP TABLE decisions",
        "DROP TABLE groups",
        "DROP INDEX faces_by_group",
        "ALTER TABLE state ADD COLUMN last_group BIGINT NOT NULL DEFAULT 0",
        "ALTER TABLE state ADD COLUMN gallery_state TEXT NOT NULL DEFAULT ''",
        "CREATE TABLE people (id {id}, name TEXT, name_digest {bytes} NOT NULL, since BIGINT NOT NULL)",
        "CREATE TABLE links (lasting_id TEXT PRIMARY KEY, person BIGINT NOT NULL REFERENCES people ON DELETE CASCADE)",
        "CREATE TABLE shots (id {id}, is_erased INTEGER NOT NULL)",
        """CREATE TABLE sightings (
            shot BIGINT NOT NULL REFERENCES shots ON DELETE CASCADE, digest {bytes} NOT NULL, track INTEGER NOT NULL,
            frame INTEGER NOT NULL, box {bytes} NOT NULL, picture_hash {bytes})""",
        "CREATE INDEX sightings_by_shot ON sightings (shot)",
        "CREATE INDEX sightings_by_digest ON sightings (digest)",
        "ALTER TABLE faces ADD COLUMN picture_hash {bytes}",
        "ALTER TABLE faces ADD COLUMN shot BIGINT",
        "ALTER TABLE faces ADD COLUMN known_as BIGINT",
        "ALTER TABLE faces ADD COLUMN glance {bytes}",
        "CREATE INDEX unrecognised_faces ON faces (id) WHERE known_as IS NULL",
        "CREATE INDEX unhashed_faces ON faces (file) WHERE picture_hash IS NULL",
        """CREATE TABLE steps (
            id {id}, revision BIGINT NOT NULL, last_face BIGINT NOT NULL, groups_before {bytes} NOT NULL)""",
        """CREATE TABLE decisions (
            id {id}, step BIGINT REFERENCES steps ON DELETE CASCADE, verb TEXT NOT NULL, shots {bytes} NOT NULL,
            of_group BIGINT NOT NULL, person BIGINT NOT NULL, whole_groups {bytes} NOT NULL)""",
    )
    query("UPDATE state SET last_group = ?", last_group)
    for number, name in names:
        query("INSERT INTO people VALUES (?, ?, ?, 0)", number, name, hashlib.sha256(name_key(name).encode()).digest())

    shots: dict[object, int] = {}
    decided: dict[tuple[str, int], set[int]] = {}
    for face, digest, track, box, verdict, about in old_decisions:
        # A face keeps its own decisions. One that is away, or was erased, is known by its place in a file's content.
        shot = shots.setdefault(face or (digest, track or box, verdict == "erased"), len(shots) + 1)
        query("INSERT OR IGNORE INTO shots VALUES (?, ?)", shot, verdict == "erased")
        query("UPDATE faces SET shot = ? WHERE id = ?", shot, face)
        [(frame,)] = query("SELECT coalesce((SELECT frame FROM faces WHERE id = ?), 0)", face)
        query("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, NULL)", shot, digest, track, frame, box)
        decided.setdefault((verdict, about or 0), set()).add(shot)
    named = {number for number, _ in names}
    for verdict, verb in (("is", "same"), ("not", "not"), ("ignored", "ignore")):
        for group in [group for kind, group in decided if kind == verdict]:
            packed = b"".join(shot.to_bytes(8, "little") for shot in sorted(decided[verdict, group]))
            person = group if group in named else 0
            query("INSERT INTO decisions VALUES (NULL, NULL, ?, ?, ?, ?, x'')", verb, packed, group, person)


def _run(query: Query, dialect: Dialect, *statements: str) -> None:
    for statement in statements:
        query(statement.format(**TYPES[dialect]))


GALLERY = Schema("gallery", "enroll", int.from_bytes(b"enfc"), (_format_1, _format_2, _format_3, _format_4))
INDEX = Schema("index", "index", int.from_bytes(b"enfi"), (_index_1, _index_2))
FORMAT_VERSION = GALLERY.version
