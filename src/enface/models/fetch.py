"""Finding a model file, and fetching one that is missing."""

import hashlib
import http.client
import logging
import os
import ssl
import threading
import urllib.request
from pathlib import Path

from enface.errors import BadModelError, MissingModelError
from enface.models.manifest import ModelFile
from enface.support.folders import cache_folder, write_to_cache
from enface.support.progress import bar

CONNECTION_TIMEOUT_SECONDS = 15
FAILURES = (OSError, ValueError, http.client.HTTPException)
_fetching = threading.Lock()
logger = logging.getLogger(__name__)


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
        try:
            _fetch(model)
        except FAILURES as error:
            raise MissingModelError(
                f"{model.name} could not be fetched ({getattr(error, 'reason', error)}); "
                "without a network, put it in a folder named by ENFACE_MODELS",
                "models",
            ) from error
        return cache_folder() / model.name


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _keep(model: ModelFile, content: bytes) -> None:
    if hashlib.sha256(content).hexdigest() != model.sha256:
        raise ValueError("what came has the wrong SHA-256")
    write_to_cache(model.name, content)


def _fetch(model: ModelFile) -> None:
    first, second = model.urls()
    try:
        _keep(model, _download(model, first))
    except FAILURES as error:
        logger.debug("%s did not come from the model hub: %s", model.name, error)
        _keep(model, _download(model, second))


def _download(model: ModelFile, url: str) -> bytes:
    import certifi

    content, trusted = bytearray(), ssl.create_default_context()
    trusted.load_verify_locations(certifi.where())  # python.org's Python for macOS has no root certificates
    with (
        urllib.request.urlopen(url, timeout=CONNECTION_TIMEOUT_SECONDS, context=trusted) as response,
        bar(f"Fetching {model.name}", getattr(response, "length", None)) as advance,
    ):
        while block := response.read(1 << 16):
            content += block
            advance(len(block))
    return bytes(content)
