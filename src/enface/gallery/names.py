"""People's names: one spelling for each."""

import re
import unicodedata

from enface.errors import BadArgumentError
from enface.text import is_unprintable

MAX_NAME_LENGTH = 200
MAX_CONSENT_LENGTH = 2000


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


def clean_consent(text: str | None) -> str | None:
    """The same rules for the note of consent, which may be longer or absent."""
    cleaned = unicodedata.normalize("NFC", " ".join((text or "").split()))
    if len(cleaned) > MAX_CONSENT_LENGTH or any(map(is_unprintable, cleaned)):
        raise BadArgumentError(f"consent must be plain text of at most {MAX_CONSENT_LENGTH} characters")
    return cleaned or None
