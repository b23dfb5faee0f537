"""Downloading a model from its maker: the only use that enface makes of the internet."""

import hashlib
import http.client
import logging
import ssl
import urllib.request

import certifi

from enface.errors import MissingModelError
from enface.models.manifest import ModelFile
from enface.support.progress import bar

CONNECTION_TIMEOUT_SECONDS = 15
FAILURES = (OSError, ValueError, http.client.HTTPException)
logger = logging.getLogger(__name__)


def download(model: ModelFile) -> bytes:
    """Return the file's content, with its hash checked, from the first of its two addresses that has it."""
    first, second = model.urls()
    try:
        return _from_address(model, first)
    except FAILURES as error:
        logger.debug("%s did not come from the model hub: %s", model.name, error)
    try:
        return _from_address(model, second)
    except FAILURES as error:
        raise MissingModelError(
            f"{model.name} could not be fetched ({getattr(error, 'reason', error)}); "
            "without a network, put it in a folder named by ENFACE_MODELS",
            "models",
        ) from error


def _from_address(model: ModelFile, url: str) -> bytes:
    trusted = ssl.create_default_context()
    trusted.load_verify_locations(certifi.where())  # python.org's Python for macOS has no root certificates
    content = bytearray()
    with (
        urllib.request.urlopen(url, timeout=CONNECTION_TIMEOUT_SECONDS, context=trusted) as response,
        bar(f"Fetching {model.name}", getattr(response, "length", None)) as advance,
    ):
        while block := response.read(1 << 16):
            content += block
            advance(len(block))
    if hashlib.sha256(content).hexdigest() != model.sha256:
        raise ValueError("what came has the wrong SHA-256")
    return bytes(content)
