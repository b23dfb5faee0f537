"""People's names: one spelling for each, and safe forms of it for files."""

import re
import unicodedata

from enface.errors import BadArgumentError

MAX_NAME_LENGTH = 200
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def clean_name(name: str) -> str:
    """NFC with single spaces, so that a name typed anew, or read from a Mac's folder, is the same name."""
    cleaned = unicodedata.normalize("NFC", " ".join(re.sub("[\ufeff\u200b]", "", name).split()))
    if not cleaned:
        raise BadArgumentError("a name can't be empty")
    if len(cleaned) > MAX_NAME_LENGTH:
        raise BadArgumentError(f"a name can't be longer than {MAX_NAME_LENGTH} characters")
    if any(map(is_unprintable, cleaned)):
        raise BadArgumentError(f"the name {cleaned!r} holds a control character, or is not valid text")
    return cleaned


def is_unprintable(character: str) -> bool:
    """Whether a character would act on a terminal, or on the text around it, instead of showing."""
    return unicodedata.category(character) in ("Cc", "Cs") or unicodedata.bidirectional(character) in _REORDERING


def file_stem(name: str) -> str:
    """A name as one harmless part of a file name."""
    return re.sub(r"[^\w\- ]", "_", name)[:50].strip(" -") or "person"
