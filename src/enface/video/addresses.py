"""Telling a live source's address from a path, and naming it without its password. Nothing heavy is imported."""

import os
import re

from enface.errors import BadArgumentError

PIPE = "-"
CAMERA = re.compile(r"camera:(\d{1,3})")
NETWORK = re.compile(r"(rtsps?|https?)://(.*)", re.IGNORECASE | re.DOTALL)
# Any other scheme, or a user and a password after a mistyped one or none. One letter would be a drive.
LIKE_AN_ADDRESS = re.compile(r"\s*[\w.+-]{2,}:(//|.*@)", re.DOTALL)
# FFmpeg would end the host there, and so look up a part of the user or the password on the network.
UNESCAPED_PASSWORD = re.compile(r"[^/?#]*:[^/?#]*[/?#][^=]*@")


def is_live(source: object) -> bool:
    """Return whether a source is meant as a live one. Only text can be: a `Path` is always a file.

    An address that can't be followed counts too, since the error for a missing file would show its password.
    """
    if not isinstance(source, str):
        return False
    return _is_known(source) or bool(LIKE_AN_ADDRESS.match(source) and not os.path.lexists(source))


def check_address(address: str) -> None:
    """Refuse an address that can't be followed, without repeating it."""
    if not _is_known(address):
        raise BadArgumentError("an address must begin with rtsp://, rtsps://, http:// or https://")
    if (match := NETWORK.fullmatch(address)) and UNESCAPED_PASSWORD.match(match[2]):
        raise BadArgumentError("in an address, write a password's / ? # as %2F %3F %23, and an @ after the host as %40")


def public_name(address: str) -> str:
    """Return an address without its user and password, and without the settings in which cameras also take them."""
    if not (match := NETWORK.fullmatch(address)):
        return address
    scheme, rest = match.groups()
    place, *settings = re.split("[?=]", rest, maxsplit=1)
    if any("@" in each for each in settings):  # the password may end there, or lie among the settings
        return f"{scheme}://…"
    return f"{scheme}://{place.rpartition('@')[2]}{'…' if settings else ''}"


def _is_known(source: str) -> bool:
    return bool(source == PIPE or CAMERA.fullmatch(source) or NETWORK.fullmatch(source))
