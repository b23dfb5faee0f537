"""A database in one SQLite file, which other processes may write, replace or delete at any time."""

import logging
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from enface.storage.migrations import Query
from enface.storage.sqlite import SqliteDatabase, SqliteStore, connect
from enface.storage.store import Store

SMALL_BYTES = 256 * 2**20  # up to this, a file is checked whole when it is opened, and rewritten by way of memory
_temporary_folder = threading.Lock()  # SQLite has one for the whole process
logger = logging.getLogger(__name__)


class FileDatabase(SqliteDatabase):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path.absolute()
        self._file: tuple[int, int] | None = None  # the device and the inode that are open
        self._modified: tuple[int, int] | None = None  # the file's time and size when it was opened
        self._upgraded: sqlite3.Connection | None = None  # a copy in memory, of an old file that has only been read

    def exists(self) -> bool:
        with self._lock:
            if self._open is None:
                self._follow()
            return super().exists()

    def copy_in_memory(self) -> sqlite3.Connection:
        """Return a copy in today's format, which may be written to though the file may not."""
        with self._lock, self._translated(writing=False):
            self._follow()
            if self._connection is None:
                raise self.missing()
            return self._upgraded_copy(self._upgraded or self._connection)

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            self._file = None
            super().close()

    def _disconnect(self) -> None:
        for connection in filter(None, (self._connection, self._upgraded)):
            connection.close()
        self._connection = self._upgraded = self._modified = None

    def _follow(self) -> None:
        """Connect to what is at the path now. SQLite would go on reading a file that was replaced or deleted."""
        with self._translated(writing=False):
            try:
                status = self._path.stat()
            except (FileNotFoundError, NotADirectoryError):
                self.close()
                return
            file = (status.st_dev, status.st_ino)
            modified = (status.st_mtime_ns, status.st_size)
            if (file, modified) == (self._file, self._modified):
                return
            if is_new := file != self._file:
                self.close()
                self._refuse_foreign_file()
            self._disconnect()  # a file that was copied over this one can fool SQLite's page cache
            self._connection = connect(f"{file_uri(self._path)}?mode=rw", uri=True)
            with self._begun(self._connection, writing=False) as query:
                version = self._version(query)
                if is_new and status.st_size <= SMALL_BYTES and query("PRAGMA quick_check(1)") != [("ok",)]:
                    raise self._damaged()
            if 0 < version < self.schema.version:
                self._upgraded = self._upgraded_copy(self._connection)
            self._file = file
            self._modified = modified
            self._made = version > 0

    def _refuse_foreign_file(self) -> None:
        """Raise if the file is of another kind.

        It is read without locks or recovery, because merely opening another program's database can change it.
        """
        if not self._path.is_file():
            raise self._foreign()
        with closing(sqlite3.connect(f"{file_uri(self._path)}?immutable=1", uri=True)) as unlocked:
            try:
                [(application,)] = unlocked.execute("PRAGMA application_id")
                [(pages,)] = unlocked.execute("PRAGMA page_count")
            except sqlite3.DatabaseError:
                return  # perhaps ours, caught in the middle of a write; opening it properly will tell
        if application != self.schema.application_id and (pages or self._path.stat().st_size == 1):
            raise self._foreign()

    def _upgraded_copy(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        connection.backup(copy := connect(":memory:"))
        with self._begun(copy, writing=True) as query:
            self._migrate(query)
        return copy

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[Query]:
        self._follow()
        if writing and not self._made:
            self._create()
        if self._connection is None or not (writing or self._made):
            raise self.missing()
        if self._upgraded and not writing:
            with self._begun(self._upgraded, writing) as query:
                yield query
            return
        with super()._transaction(writing) as query:
            yield query
            unscrubbed = writing and query("SELECT erasures FROM state EXCEPT SELECT erasures FROM rewritten")
        if unscrubbed:
            self._rewrite(self._connection, unscrubbed[0][0])
        if self._upgraded:  # the file itself now is
            self._disconnect()

    def _create(self) -> None:
        with self._translated(writing=True):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
            self._path.chmod(0o600)  # it may have been left empty by something else, such as touch
        self._follow()

    def _rewrite(self, connection: sqlite3.Connection, erasures: int) -> None:
        """Rewrite the file. Deleting has zeroed the rows, but not stale copies of them from when pages were split.

        The erasure itself has been committed, so a failure is only a warning, and the next write tries again.
        """
        try:
            size = self._path.stat().st_size
            folder = self._path.resolve().parent
            needed = size if size <= SMALL_BYTES else 2 * size  # the journal, and a large file's new copy
            if shutil.disk_usage(folder).free < needed:
                raise OSError(f"that takes {needed / 1e6:.1f} MB of free space")
            with nullcontext() if size <= SMALL_BYTES else _temporary_files_in(folder, connection):
                connection.execute("VACUUM")
            connection.execute("UPDATE rewritten SET erasures = ?", [erasures])
        except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:
            logger.warning(
                "%s may keep fragments of what was erased until it can be rewritten (%s); the next write tries again",
                self.location,
                str(error) or "out of memory",
            )


class FileStore(FileDatabase, SqliteStore):
    """A gallery in a file."""

    def revision(self) -> int:
        with self._lock:
            return hash((super().revision(), self._file))

    def copy_if_outdated(self, target: Store) -> bool:
        with self._lock:
            self._follow()
            if is_outdated := self._upgraded is not None:
                assert self._connection is not None
                assert isinstance(target, SqliteStore)
                target.overwrite_with(self._connection)
        return is_outdated

    def scratch_folder(self) -> Path:
        folder = self._path.resolve().parent
        return folder if os.access(folder, os.W_OK) else super().scratch_folder()


def file_uri(path: PurePath) -> str:
    """Return an absolute path as SQLite takes it. It refuses the authority that `as_uri` gives a UNC path."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


@contextmanager
def _temporary_files_in(folder: Path, connection: sqlite3.Connection) -> Iterator[None]:
    """Make SQLite keep its temporary files, which have no names, in `folder`."""

    def use(store: str, directory: str) -> None:
        [(quoted,)] = connection.execute("SELECT quote(?)", [directory])
        connection.executescript(f"PRAGMA temp_store_directory = {quoted}; PRAGMA temp_store = {store}")

    with _temporary_folder:
        (usual,) = connection.execute("PRAGMA temp_store_directory").fetchone() or ("",)
        use("FILE", str(folder))
        try:
            yield
        finally:
            use("MEMORY", usual)
