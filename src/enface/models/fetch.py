"""Finding a model file, and fetching one that is missing."""

import hashlib
import os
import threading
from pathlib import Path

from enface.errors import BadModelError
from enface.models.manifest import ModelFile
from enface.support.folders import cache_folder, write_to_cache

_fetching = threading.Lock()


def find(model: ModelFile) -> Path | None:
    """Return the file in `ENFACE_MODELS` or else in the cache, with its hash checked."""
    if (folder := os.environ.get("ENFACE_MODELS")) and (path := Path(folder) / model.name).is_file():
        if file_sha256(path) != model.sha256:
            raise BadModelError(f"{path} has the wrong SHA-256; replace it or remove it")
        return path
    path = cache_folder() / model.name
    return path if path.is_file() and file_sha256(path) == model.sha256 else None


def obtain(model: ModelFile) -> Path:
    """Return the file, fetched from its maker if it is not here yet."""
    with _fetching:
        if path := find(model):
            return path
        from enface.models.download import download

        write_to_cache(model.name, download(model))
        return cache_folder() / model.name


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
