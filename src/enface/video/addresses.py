"""Telling a live source's address from a path, and naming it without its password. Nothing heavy is imported."""

import re

PIPE = "-"
CAMERA = re.compile(r"camera:(\d{1,3})")
NETWORK = re.compile(r"(rtsps?|https?)://(.*)", re.IGNORECASE | re.DOTALL)


def is_live(source: object) -> bool:
    """Only text can be an address. A `Path` is always a file."""
    return isinstance(source, str) and bool(source == PIPE or CAMERA.fullmatch(source) or NETWORK.fullmatch(source))


def public_name(address: str) -> str:
    """Return an address without its user and password, and without the settings in which cameras also take them."""
    if not (match := NETWORK.fullmatch(address)):
        return address
    scheme, rest = match.groups()
    place, *settings = re.split("[?=]", rest, maxsplit=1)
    if any("@" in each for each in settings):  # the password may end there, or lie among the settings
        return f"{scheme}://…"
    return f"{scheme}://{place.rpartition('@')[2]}{'…' if settings else ''}"
