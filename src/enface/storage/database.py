"""What a gallery and an index share: a database with a versioned schema, and its transactions."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from enface.errors import BadGalleryError
from enface.storage.migrations import Query, Schema, new_stamp

logger = logging.getLogger(__name__)


class Database(ABC):
    schema: Schema

    def __init__(self, location: str) -> None:
        self.location = location  # safe to show: it holds no password
        self._lock = threading.RLock()
        self._open: Query | None = None

    @abstractmethod
    def exists(self) -> bool:
        """Return False until the first write makes the tables.

        An older format is left as it is until it is written to. Anything else in its place is an error.
        """

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _transaction(self, writing: bool) -> AbstractContextManager[Query]: ...

    def reading(self) -> AbstractContextManager[Query]:
        """Return a transaction that sees one consistent state. Calls made inside it join it."""
        return self._joined(writing=False)

    def writing(self) -> AbstractContextManager[Query]:
        """Return a transaction that waits for other writers, and makes the tables if there are none."""
        return self._joined(writing=True)

    def missing(self) -> BadGalleryError:
        """Return the error for reading a database that doesn't exist."""
        return BadGalleryError(f"there is no {self.schema.noun} at {self.location}", self.schema.remedy)

    @contextmanager
    def _joined(self, writing: bool) -> Iterator[Query]:
        with self._lock:
            if self._open is not None:
                yield self._open
                return
            with self._transaction(writing) as query:
                try:
                    self._open = query
                    yield query
                finally:
                    self._open = None

    def _checked_version(self, version: int | None) -> int:
        if version is None or version < 1:
            raise self._damaged()
        if version > self.schema.version:
            raise BadGalleryError(f"{self.location} has format {version}, from a newer enface; upgrade to open it")
        return version

    def _tell_of_upgrade(self, version: int) -> None:
        if 0 < version < self.schema.version:
            message = "%s was upgraded from format %d to format %d, which earlier versions of enface can't open"
            logger.warning(message, self.location, version, self.schema.version)

    def _damaged(self) -> BadGalleryError:
        return BadGalleryError(f"{self.location} is damaged; restore it from a backup")


def mark_erasure(query: Query) -> None:
    """Note that something was erased, so that the file is rewritten and searches drop what they hold."""
    query("UPDATE state SET revision = ?, erasures = ?", new_stamp(), new_stamp())
