"""A shared gallery in PostgreSQL, searched through pgvector's HNSW indexes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from enface.errors import BadGalleryError, ConnectionLostError, EnfaceError, UnwritableError
from enface.storage.migrations import FORMAT_VERSION, Query, migrate
from enface.storage.store import Store
from enface.support.arrays import Floats

WRITER_LOCK = int.from_bytes(b"enface")
KEYS_PER_TEMPLATE = 4  # a first guess, which a search raises if it finds too few templates
WIDEST_SEARCH = 1000  # pgvector's limit on hnsw.ef_search
# A pooler may give each transaction another session, so every setting is local to its transaction.
FIND_TABLES = """SELECT set_config('search_path', concat_ws(', ', 'enface',
    (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector')), true),
    to_regclass('enface.format') IS NOT NULL AND to_regclass('enface.templates') IS NOT NULL"""
# From pgvector 0.8, a search can go on past hnsw.ef_search.
SEARCH_ON = """SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true)
    FROM pg_extension WHERE extname = 'vector' AND extversion !~ '^0[.]7[.]'"""
# Without these a server that has vanished would be waited on for hours.
PATIENCE = {"connect_timeout": "10", "keepalives_idle": "15", "keepalives_interval": "5", "tcp_user_timeout": "30000"}


class PostgresStore(Store):
    """A gallery in the schema `enface` of a PostgreSQL database."""

    def __init__(self, address: str) -> None:
        try:
            # Left to itself, an SQL_ASCII database would take only ASCII, and answer in bytes.
            self._settings: dict[str, Any] = {**PATIENCE, **conninfo_to_dict(address), "client_encoding": "UTF8"}
        except psycopg.Error:
            raise _bad_address() from None  # libpq's own message quotes the address
        host, port, database = (str(self._settings.get(part) or "") for part in ("host", "port", "dbname"))
        # An unescaped @ or / in a password spills it into these parts.
        if "@" in host + port + database or not port.replace(",", "0").rjust(1, "0").isdigit():
            raise _bad_address()
        super().__init__(f"postgresql://{host}{port and ':'}{port}/{database}")
        self._connection: psycopg.Connection[tuple[Any, ...]] | None = None
        self._made = False

    def exists(self) -> bool:
        with self._lock:
            if not self._made and self._open is None:
                with self._begun(writing=False) as query:
                    self._made = self._version(query) > 0
            return self._made or self._open is not None

    def nearest(self, model: str, key: Floats, count: int) -> list[int]:
        column, rows = _indexed(model, len(key))
        search = f"SELECT {column} <#> ? AS distance, template FROM keys WHERE {rows} ORDER BY distance LIMIT ?"
        wanted = KEYS_PER_TEMPLATE * count
        with self.reading() as query:
            query(SEARCH_ON)
            while True:
                query(f"SET LOCAL hnsw.ef_search = {min(max(wanted, 400), WIDEST_SEARCH)}")
                found = query(search, _vector(key), wanted)
                templates = list(dict.fromkeys(template for _, template in sorted(found)))
                if len(templates) >= count or len(found) < wanted:
                    return templates[:count]
                wanted *= KEYS_PER_TEMPLATE

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()

    def _put_keys(self, query: Query, template: int, model: str, keys: Floats) -> None:
        index = f"keys_{hashlib.sha256(model.encode()).hexdigest()[:16]}"
        if query("SELECT to_regclass(?)", f"enface.{index}") == [(None,)]:
            column, rows = _indexed(model, keys.shape[1])
            query(f"CREATE INDEX {index} ON keys USING hnsw ({column} halfvec_ip_ops) WHERE {rows}")
        values = [value for place, key in enumerate(keys) for value in (template, model, place, _vector(key))]
        query(f"INSERT INTO keys VALUES {', '.join(['(?, ?, ?, ?)'] * len(keys))}", *values)

    def _version(self, query: Query) -> int:
        """Put the gallery's tables on this transaction's path, and return their format, or 0 if there are none."""
        [(_, is_gallery)] = query(FIND_TABLES)
        if is_gallery:
            return self._checked_version(query("SELECT max(version) FROM format")[0][0])
        if query("SELECT 1 FROM pg_tables WHERE schemaname = 'enface'"):
            raise BadGalleryError(f"the schema `enface` of {self.location} holds something else")
        return 0

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[Query]:
        if not (writing or self.exists()):
            raise self.missing()
        if not writing:
            with self._begun(writing) as query:
                if (version := self._version(query)) == FORMAT_VERSION:
                    yield query
                    return
            if not version:
                self._made = False
                raise BadGalleryError(f"{self.location} was dropped or restored meanwhile; try again")
        # An older format is read within its upgrade, which is then undone.
        with self._begun(writing=True, ending="COMMIT" if writing else "ROLLBACK") as query:
            if (version := self._version(query)) < FORMAT_VERSION:
                self._migrate(query, version)
            yield query
        if writing:
            self._tell_of_upgrade(version)

    def _migrate(self, query: Query, version: int) -> None:
        try:
            if not version:
                _make_schema(query)
            migrate(query, "postgres", version, self.schema)
        except UnwritableError as error:
            if not version:
                raise
            raise BadGalleryError(
                f"{self.location} has format {version}; its tables' owner must upgrade it, by using it once ({error})"
            ) from None

    @contextmanager
    def _begun(self, writing: bool, ending: str = "COMMIT") -> Iterator[Query]:
        connection = self._connected()

        def query(statement: str, *values: object) -> list[tuple[Any, ...]]:
            try:
                cursor = connection.execute(statement.replace("?", "%s").encode(), values or None, binary=True)
                return cursor.fetchall() if cursor.description else []
            except psycopg.Error as error:
                raise self._translated(error) from None  # the driver's error holds the connection's settings

        try:
            # A writer must see what the one before it wrote, and a reader must see one state.
            query(f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if writing else 'REPEATABLE READ'}")
            if writing:
                query("SELECT pg_advisory_xact_lock(?)", WRITER_LOCK)
            yield query
            query(ending)
        finally:
            with suppress(psycopg.Error):
                connection.rollback()

    def _connected(self) -> psycopg.Connection[tuple[Any, ...]]:
        if self._connection is None or self._connection.closed:
            try:  # a prepared statement would stay behind in one of a pooler's sessions
                self._connection = psycopg.connect(**self._settings, autocommit=True, prepare_threshold=None)
            except psycopg.Error as error:
                raise self._translated(error) from None
        return self._connection

    def _translated(self, error: psycopg.Error) -> EnfaceError:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        if password := self._settings.get("password"):
            cause = cause.replace(password, "***")
        if self._connection is None or self._connection.closed:
            return ConnectionLostError(f"no connection to {self.location}: {cause}")
        if (error.sqlstate or "").startswith(("25", "53", "42501")):  # read-only, out of room, or not allowed
            return UnwritableError(f"can't write to {self.location}: {cause}")
        return BadGalleryError(f"{self.location} can't serve as a gallery: {cause}")


def _make_schema(query: Query) -> None:
    query("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
    if query("SELECT to_regnamespace('enface')") == [(None,)]:  # IF NOT EXISTS would still need the right to create
        query("CREATE SCHEMA enface")
    query(FIND_TABLES)


def _indexed(model: str, width: int) -> tuple[str, str]:
    """Return the expression and the condition of one index. A query must repeat them literally to use it."""
    return f"(key::halfvec({width}))", f"model = {sql.quote(model)}"


def _vector(key: Floats) -> str:
    return str(np.round(key.astype(np.float64), 5).tolist())


def _bad_address() -> BadGalleryError:
    return BadGalleryError(
        "the address isn't postgresql://USER:PASSWORD@HOST:PORT/DATABASE; percent-encode any @, / or % in the password"
    )
