"""Which gallery is meant."""

import os
from pathlib import Path

from enface.errors import BadGalleryError
from enface.storage.sqlite import SqliteStore
from enface.storage.sqlite_file import FileStore
from enface.storage.store import Store
from enface.support.folders import data_folder


def open_store(location: str | os.PathLike[str] | None) -> Store:
    if location is None:
        location = os.environ.get("ENFACE_GALLERY") or data_folder() / "gallery.db"
    text = os.fspath(location)
    if text == ":memory:":
        return SqliteStore(text)
    if text.startswith(("postgresql://", "postgres://")):
        try:
            from enface.storage.postgres import PostgresStore
        except ImportError as error:
            raise BadGalleryError(
                "a PostgreSQL gallery needs the `postgres` extra: pip install '.[postgres]'"
            ) from error
        return PostgresStore(text)
    # Neither is echoed or made into a file's name, because it may hold a password.
    if "://" in text or "password=" in text or text.startswith(("postgresql:", "postgres:")):
        raise BadGalleryError("a gallery is the path of a file, or an address that begins with postgresql://")
    return FileStore(Path(os.path.expanduser(text)))  # noqa: PTH111 - Path's raises for a file named "~old.db"
