"""The user's own folders: a cache that can be rebuilt, and data that can't."""

import logging
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from enface.errors import MissingModelError

logger = logging.getLogger(__name__)


def data_folder() -> Path:
    return Path(os.environ.get("ENFACE_DATA") or user_data_path("enface"))


def cache_folder() -> Path:
    return Path(os.environ.get("ENFACE_CACHE") or user_cache_path("enface"))


def write_to_cache(name: str, content: bytes) -> Path:
    """Write a file into the cache, by way of a rename, so that no reader sees half of it."""
    path = cache_folder() / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            (Path(scratch) / path.name).write_bytes(content)
            (Path(scratch) / path.name).replace(path)
    except OSError as error:
        raise MissingModelError(
            f"can't write to {path.parent} ({error.strerror}); set ENFACE_CACHE to a folder that is writable"
        ) from error
    return path


def derived(name: str, build: Callable[[], bytes]) -> bytes:
    """Return what `build` makes, from the cache if it is there and whole. An unwritable cache only costs time."""
    with suppress(OSError), (cache_folder() / name).open("rb") as file:
        checksum, content = file.read(4), file.read()
        if checksum == _checksum(content) and content:
            return content
    logger.debug("building %s", name)
    content = build()
    with suppress(MissingModelError):
        write_to_cache(name, _checksum(content) + content)
    return content


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
