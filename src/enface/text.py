"""Keeping users' text as text, wherever it is shown."""

import re
import unicodedata

_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def is_unprintable(character: str) -> bool:
    """Whether a character would act on a terminal, or on the text around it, instead of showing."""
    return unicodedata.category(character) in ("Cc", "Cs") or unicodedata.bidirectional(character) in _REORDERING


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(ascii(each)[1:-1] if is_unprintable(each) else each for each in text)


def spreadsheet_safe(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def file_stem(name: str) -> str:
    """A name as one harmless part of a file name."""
    return re.sub(r"[^\w\- ]", "_", name)[:50].strip(" -") or "person"
