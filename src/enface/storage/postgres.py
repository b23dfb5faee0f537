"""A shared gallery in PostgreSQL, searched through pgvector's HNSW indexes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from enface.arrays import Floats
from enface.errors import BadGalleryError, ConnectionLostError, EnfaceError, UnwritableError
from enface.storage.store import FORMAT_VERSION, Query, Store, create_tables

WRITER_LOCK = int.from_bytes(b"enface")
OWN_TABLES = (
    "CREATE TABLE format (version INTEGER NOT NULL)",
    f"INSERT INTO format VALUES ({FORMAT_VERSION})",
    """CREATE TABLE keys (
        template BIGINT NOT NULL REFERENCES templates ON DELETE CASCADE, model TEXT NOT NULL,
        place INTEGER NOT NULL, key halfvec NOT NULL, PRIMARY KEY (template, place))""",
)
# Without these a server that has vanished would be waited on for hours.
PATIENCE = {
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}


class PostgresStore(Store):
    """Its tables are in the schema `enface`."""

    def __init__(self, address: str) -> None:
        try:
            self._settings: dict[str, Any] = {**PATIENCE, **conninfo_to_dict(address)}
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
        if not self._made:
            with self.reading() as query:
                self._made = self._is_gallery(query)
        return self._made

    def nearest(self, model: str, key: Floats, count: int) -> list[int]:
        column, rows = _indexed(model, len(key))
        with self.reading() as query:
            query(f"SET LOCAL hnsw.ef_search = {min(max(2 * count, 400), 1000)}")
            found = query(
                f"SELECT template FROM keys WHERE {rows} ORDER BY {column} <#> ? LIMIT ?", _vector(key), count
            )
        return [template for (template,) in found]

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()

    def _put_keys(self, query: Query, template: int, model: str, keys: Floats) -> None:
        for place, key in enumerate(keys):
            name = f"keys_{hashlib.sha256(model.encode()).hexdigest()[:16]}"
            if query("SELECT to_regclass(?)", name) == [(None,)]:
                column, rows = _indexed(model, len(key))
                query(f"CREATE INDEX {name} ON keys USING hnsw ({column} halfvec_ip_ops) WHERE {rows}")
            query("INSERT INTO keys VALUES (?, ?, ?, ?)", template, model, place, _vector(key))

    def _scrub(self) -> None:
        """The server decides when dead rows are overwritten. docs/privacy.md says what that leaves."""

    def _is_gallery(self, query: Query) -> bool:
        tables = query("SELECT tablename FROM pg_tables WHERE schemaname = 'enface'")
        if tables and not {("format",), ("templates",)} <= set(tables):
            raise BadGalleryError(f"the schema `enface` of {self.location} holds something else")
        if tables:
            self._check_version(query("SELECT max(version) FROM enface.format")[0][0])
        return bool(tables)

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[Query]:
        try:
            if self._connection is None or self._connection.closed:
                self._connection = psycopg.connect(**self._settings, autocommit=True)
                self._connection.execute("SET search_path = enface, public")
            connection = self._connection

            def query(statement: str, *values: object) -> list[tuple[Any, ...]]:
                cursor = connection.execute(statement.replace("?", "%s").encode(), values or None, binary=True)
                return cursor.fetchall() if cursor.description else []

            with connection.transaction():
                if writing:
                    query("SELECT pg_advisory_xact_lock(?)", WRITER_LOCK)
                else:
                    query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                if writing and not (self._made or self._is_gallery(query)):
                    query("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
                    query("CREATE SCHEMA IF NOT EXISTS enface")
                    create_tables(
                        query, OWN_TABLES, id="BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", bytes="BYTEA"
                    )
                yield query
        except psycopg.Error as error:
            raise self._translated(error) from None  # the driver's error holds the connection's settings

    def _translated(self, error: psycopg.Error) -> EnfaceError:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        if password := self._settings.get("password"):
            cause = cause.replace(password, "***")
        if self._connection is None or self._connection.closed:
            return ConnectionLostError(f"no connection to {self.location}: {cause}")
        if (error.sqlstate or "").startswith(("25", "53", "42501")):  # read-only, out of room, or not allowed
            return UnwritableError(f"can't write to {self.location}: {cause}")
        return BadGalleryError(f"{self.location} can't serve as a gallery: {cause}")


def _indexed(model: str, width: int) -> tuple[str, str]:
    """The expression and the condition of one index. A query must repeat them literally to use it."""
    return f"(key::halfvec({width}))", f"model = {sql.quote(model)}"


def _vector(key: Floats) -> str:
    return str(np.round(key.astype(np.float64), 5).tolist())


def _bad_address() -> BadGalleryError:
    return BadGalleryError(
        "the address isn't postgresql://USER:PASSWORD@HOST:PORT/DATABASE; percent-encode any @, / or % in the password"
    )
