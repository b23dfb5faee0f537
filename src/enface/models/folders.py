"""The user's own folders: a cache that can be rebuilt, and data that can't."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from enface.errors import MissingModelError


def data_folder() -> Path:
    return Path(os.environ.get("ENFACE_DATA") or user_data_path("enface"))


def cache_folder() -> Path:
    return Path(os.environ.get("ENFACE_CACHE") or user_cache_path("enface"))


def write_to_cache(name: str, content: bytes) -> Path:
    """Write and then rename, so that no reader sees half a file."""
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
