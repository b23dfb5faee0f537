"""A gallery in one SQLite file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from enface.arrays import Floats
from enface.errors import BadGalleryError, UnwritableError
from enface.storage.store import FORMAT_VERSION, Query, Store, create_tables
from enface.storage.vector_index import VectorIndex

APPLICATION_ID = int.from_bytes(b"enfc")
WAIT_SECONDS = 120
CHECKED_BYTES = 256 * 2**20  # a larger file would take too long to check whole; its rows' checksums still are
KEYS = (
    """CREATE TABLE keys (
        template INTEGER NOT NULL REFERENCES templates ON DELETE CASCADE, model TEXT NOT NULL,
        place INTEGER NOT NULL, key BLOB NOT NULL, PRIMARY KEY (model, template, place)) WITHOUT ROWID""",
    "CREATE INDEX keys_by_template ON keys (template)",
)
CANT_WRITE = (
    "SQLITE_FULL",
    "SQLITE_READONLY",
    "SQLITE_IOERR",
    "SQLITE_BUSY",
    "SQLITE_CANTOPEN",
    "SQLITE_PERM",
)


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path.absolute()
        self._connection: sqlite3.Connection | None = None
        self._made = False
        self._indexes: dict[str, VectorIndex] = {}
        self._erasures = 0

    def exists(self) -> bool:
        with self._lock, self._translated(writing=False):
            if not self._made and self._path.exists():
                with self.reading() as query:
                    made, small = self._is_gallery(query), self._path.stat().st_size < CHECKED_BYTES
                    if made and small and query("PRAGMA quick_check(1)") != [("ok",)]:
                        raise self._damaged()
                    self._made = made
            return self._made

    def nearest(self, model: str, key: Floats, count: int) -> list[int]:
        with self.reading() as query:
            [(erasures,)] = query("SELECT erasures FROM state")
            if erasures != self._erasures:
                self._indexes, self._erasures = {}, erasures
            index = self._indexes.setdefault(model, VectorIndex(len(key)))
            newer = "SELECT template, key FROM keys WHERE model = ? AND template > ? ORDER BY template"
            if rows := query(newer, model, index.last_id):
                keys = np.frombuffer(b"".join(key for _, key in rows), "<f2")
                index.extend([template for template, _ in rows], keys.reshape(len(rows), -1))
        return index.nearest(key, count)

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection, self._made, self._indexes = None, False, {}

    def _put_keys(self, query: Query, template: int, model: str, keys: Floats) -> None:
        for place, key in enumerate(keys):
            query("INSERT INTO keys VALUES (?, ?, ?, ?)", template, model, place, key.astype("<f2").tobytes())

    def _scrub(self) -> None:
        # Deleting has zeroed the rows. Rewriting the file also drops stale copies from when pages were split.
        with self._lock, self._translated(writing=True):
            self._indexes = {}
            self._connected().execute("VACUUM")

    def _is_gallery(self, query: Query) -> bool:
        """False for a database with nothing in it yet."""
        [(application,)], [(version,)] = query("PRAGMA application_id"), query("PRAGMA user_version")
        if application == APPLICATION_ID:
            self._check_version(version)
            return True
        if application or version or query("SELECT 1 FROM sqlite_master LIMIT 1"):
            raise self._foreign()
        return False

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._refuse_foreign_file()
            uri = f"{self._path.as_uri()}?mode=rw"
            connection = sqlite3.connect(uri, WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
            # The default rollback journal is deleted at each commit. A write-ahead log would keep old rows.
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            self._connection = connection
        return self._connection

    def _refuse_foreign_file(self) -> None:
        """Look without locks or recovery first, because merely opening another program's database can change it."""
        if not self._path.is_file():
            raise self._foreign()
        with closing(sqlite3.connect(f"{self._path.as_uri()}?immutable=1", uri=True)) as look:
            try:
                [(application,)], [(pages,)] = (
                    look.execute("PRAGMA application_id"),
                    look.execute("PRAGMA page_count"),
                )
            except sqlite3.DatabaseError:
                return  # perhaps ours, caught in the middle of a write; opening it properly will tell
        if application != APPLICATION_ID and (pages or self._path.stat().st_size == 1):
            raise self._foreign()

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[Query]:
        with self._translated(writing):
            if writing and not self.exists():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
            with self._connected() as connection:

                def query(statement: str, *values: object) -> list[tuple[Any, ...]]:
                    return connection.execute(statement, values).fetchall()

                query("BEGIN IMMEDIATE" if writing else "BEGIN")
                if writing and not self._is_gallery(query):
                    self._path.chmod(0o600)  # it may have been left empty by something else, such as mktemp
                    query(f"PRAGMA application_id = {APPLICATION_ID}")
                    query(f"PRAGMA user_version = {FORMAT_VERSION}")
                    create_tables(query, KEYS, id="INTEGER PRIMARY KEY AUTOINCREMENT", bytes="BLOB")
                yield query

    @contextmanager
    def _translated(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            kind, cause = getattr(error, "sqlite_errorname", ""), getattr(error, "strerror", error)
            if kind == "SQLITE_NOTADB":
                raise self._foreign() from error
            if not (isinstance(error, OSError) or kind.startswith(CANT_WRITE)):
                raise self._damaged() from error
            if writing:
                raise UnwritableError(f"can't write to {self.location}: {cause}") from error
            raise BadGalleryError(f"can't read {self.location}: {cause}") from error

    def _foreign(self) -> BadGalleryError:
        return BadGalleryError(f"{self.location} is not an enface gallery")


class MemoryStore(SqliteStore):
    """A gallery that never touches a disk, and ends when it is closed."""

    def __init__(self) -> None:
        super().__init__(Path(":memory:"))

    def exists(self) -> bool:
        return self._made

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[Query]:
        if self._connection is None:
            self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")
        with self._connection as connection:

            def query(statement: str, *values: object) -> list[tuple[Any, ...]]:
                return connection.execute(statement, values).fetchall()

            query("BEGIN")
            if not self._made:
                create_tables(query, KEYS, id="INTEGER PRIMARY KEY AUTOINCREMENT", bytes="BLOB")
            yield query
        self._made = True
