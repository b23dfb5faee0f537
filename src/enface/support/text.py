"""Keeping users' text as text, wherever it is shown."""

import re
import unicodedata

_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
# Unicode's default-ignorable characters that aren't format characters: fillers, joiners and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_APOSTROPHES = str.maketrans("’‘ʼ‐", "'''-")


def is_unprintable(character: str) -> bool:
    """Return whether a character would act on a terminal, or on the text around it, instead of showing."""
    return unicodedata.category(character) in ("Cc", "Cs") or unicodedata.bidirectional(character) in _REORDERING


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(ascii(each)[1:-1] if is_unprintable(each) else each for each in text)


def name_key(name: str) -> str:
    """Return what names share that a reader would take for one: case, width and invisible characters are dropped."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).translate(_APOSTROPHES)
    visible = (each for each in folded if unicodedata.category(each) != "Cf" and not _BLANK.match(each))
    return unicodedata.normalize("NFC", " ".join("".join(visible).split()))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def file_stem(name: str) -> str:
    """Return a name as one harmless part of a file name."""
    return re.sub(r"[^\w\- ]", "_", name)[:50].strip(" -") or "person"
