"""What all SQLite databases share, and those that only one process sees: in memory, or in a file with no name."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from enface.errors import BadGalleryError, UnwritableError
from enface.storage.database import Database
from enface.storage.migrations import Query, migrate
from enface.storage.store import Store
from enface.storage.vector_index import VectorIndex
from enface.support.arrays import Floats

WAIT_SECONDS = 120
# Deleted rows are zeroed, and nothing spills into the system's temporary folder. The journal stays the default one,
# which is deleted at each commit; a write-ahead log would keep old rows.
SETTINGS = "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
CANT_WRITE = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_PERM")


def connect(database: str, uri: bool = False) -> sqlite3.Connection:
    connection = sqlite3.connect(database, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=uri)
    connection.executescript(SETTINGS)
    return connection


def listed(numbers: Iterable[int]) -> str:
    """Return numbers as SQL's list, which may be longer than a statement's values may."""
    return f"({', '.join(str(int(each)) for each in numbers)})"


class SqliteDatabase(Database):
    """A database on one connection that nobody else uses. It ends when it is closed."""

    def __init__(self, location: str, connection: sqlite3.Connection | None = None) -> None:
        super().__init__(location)
        self._connection = connection
        self._made = False

    def exists(self) -> bool:
        with self._lock:
            return self._made or self._open is not None

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None
            self._made = False

    def overwrite_with(self, source: sqlite3.Connection) -> None:
        assert self._connection is not None
        with self._translated(writing=True):
            source.backup(self._connection)

    def _before_commit(self, query: Query) -> None:
        """Let a subclass follow what was written."""

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[Query]:
        if not (writing or self._made):
            raise self.missing()
        self._connection = self._connection or connect(":memory:")
        with self._begun(self._connection, writing) as query:
            version = self._migrate(query) if writing else self.schema.version
            yield query
            if writing:
                self._before_commit(query)
        self._made = True
        self._tell_of_upgrade(version)

    @contextmanager
    def _begun(self, connection: sqlite3.Connection, writing: bool) -> Iterator[Query]:
        # Each statement translates its own error, since the caller's block may use another store too.
        def query(statement: str, *values: object) -> list[tuple[Any, ...]]:
            with self._translated(writing):
                return connection.execute(statement, values).fetchall()

        try:
            query("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield query
            query("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                connection.rollback()

    def _version(self, query: Query) -> int:
        """Return the format, or 0 for a database with nothing in it yet."""
        [(application,)] = query("PRAGMA application_id")
        [(version,)] = query("PRAGMA user_version")
        if application == self.schema.application_id:
            return self._checked_version(version)
        if application or version or query("SELECT 1 FROM sqlite_master LIMIT 1"):
            raise self._foreign()
        return 0

    def _migrate(self, query: Query) -> int:
        """Bring the tables to today's format, and return the one that it had."""
        if (version := self._version(query)) < self.schema.version:
            query(f"PRAGMA application_id = {self.schema.application_id}")
            migrate(query, "sqlite", version, self.schema)
        return version

    @contextmanager
    def _translated(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            kind = getattr(error, "sqlite_errorname", "")
            cause = getattr(error, "strerror", error)
            if kind == "SQLITE_NOTADB":
                raise self._foreign() from error
            is_bad_text = isinstance(error, UnicodeDecodeError) or "decode to UTF-8" in str(error)
            if is_bad_text or kind.startswith("SQLITE_CORRUPT"):
                raise self._damaged() from error
            if not (isinstance(error, OSError) or kind.startswith(CANT_WRITE)):
                raise BadGalleryError(
                    f"a query of {self.location} failed ({cause}); unless another program changed its tables,"
                    " the fault is enface's own"
                ) from error
            if writing:
                raise UnwritableError(f"can't write to {self.location}: {cause}") from error
            raise BadGalleryError(f"can't read {self.location}: {cause}") from error

    def _foreign(self) -> BadGalleryError:
        return BadGalleryError(f"{self.location} is not an enface {self.schema.noun}")


class SqliteStore(SqliteDatabase, Store):
    """A gallery in SQLite. Its keys are searched in memory."""

    def __init__(self, location: str, connection: sqlite3.Connection | None = None) -> None:
        super().__init__(location, connection)
        self._indexes: dict[str, VectorIndex] = {}
        self._erasures = 0  # the gallery's, when the indexes were begun

    def nearest(self, model: str, key: Floats, count: int) -> list[int]:
        with self.reading() as query:
            self._drop_stale_indexes(query)
            index = self._indexes.setdefault(model, VectorIndex(len(key)))
            newer = "SELECT template, numbers FROM keys WHERE model = ? AND template > ? ORDER BY template"
            if rows := query(newer, model, index.last_id):
                try:
                    keys = [np.frombuffer(numbers, "<f2").reshape(-1, len(key)) for _, numbers in rows]
                except (TypeError, ValueError) as error:
                    raise self._damaged() from error
                index.extend([template for template, _ in rows], keys)
        return index.nearest(key, count)

    def close(self) -> None:
        with self._lock:
            super().close()
            self._indexes = {}

    def _before_commit(self, query: Query) -> None:
        if self._indexes:
            self._drop_stale_indexes(query)

    def _put_keys(self, query: Query, template: int, model: str, keys: Floats) -> None:
        query("INSERT INTO keys VALUES (?, ?, ?)", template, model, keys.astype("<f2").tobytes())

    def _drop_stale_indexes(self, query: Query) -> None:
        """Drop the indexes if they may hold erased keys, or keys from after the state that was restored."""
        [(erasures, last_id)] = query("SELECT erasures, (SELECT coalesce(max(id), 0) FROM templates) FROM state")
        if erasures != self._erasures or any(index.last_id > last_id for index in self._indexes.values()):
            self._indexes = {}
            self._erasures = erasures


@contextmanager
def unnamed_gallery(folder: Path, location: str) -> Iterator[tuple[Store, BinaryIO]]:
    """Yield an empty gallery, and its file, which is in `folder` but has no name, so that it ends with the process."""
    descriptor, name = tempfile.mkstemp(".partial", "enface-backup.", folder.absolute())
    try:
        with os.fdopen(descriptor, "r+b", buffering=0) as file:
            try:
                connection = connect(name)
                connection.execute("PRAGMA journal_mode = OFF")
            except sqlite3.Error as error:
                raise UnwritableError(f"can't write to {location}: {error}") from error
            with closing(SqliteStore(location, connection)) as store:
                with suppress(PermissionError):  # Windows keeps the name until the file is closed
                    Path(name).unlink()
                yield store, file
    finally:
        Path(name).unlink(missing_ok=True)
