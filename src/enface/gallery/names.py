"""People's names, consent and expiry, as they are stored."""

import re
import unicodedata
from datetime import date, datetime

from enface.errors import BadArgumentError, NameTakenError
from enface.storage.store import Store
from enface.support.arguments import checked_text, wrong_type
from enface.support.text import is_unprintable, name_key

MAX_NAME_LENGTH = 200
MAX_CONSENT_LENGTH = 2000


def clean_name(name: str) -> str:
    """Return a name in NFC with single spaces, so that one typed anew, or read from a Mac's folder, is the same."""
    cleaned = unicodedata.normalize("NFC", " ".join(re.sub("[\ufeff\u200b]", "", checked_text(name, "a name")).split()))
    if not cleaned:
        raise BadArgumentError("a name can't be empty")
    if len(cleaned) > MAX_NAME_LENGTH:
        raise BadArgumentError(f"a name can't be longer than {MAX_NAME_LENGTH} characters")
    if any(map(is_unprintable, cleaned)):
        raise BadArgumentError(f"the name {cleaned!r} holds a control character, or is not valid text")
    return cleaned


def refuse_invisible(name: str) -> None:
    if not name_key(name):
        raise BadArgumentError("a name can't be made of invisible characters alone")


def clean_consent(text: str | None) -> str | None:
    """Return a note of consent under the same rules as a name. It may be longer, or absent."""
    cleaned = unicodedata.normalize("NFC", " ".join(checked_text("" if text is None else text, "consent").split()))
    if len(cleaned) > MAX_CONSENT_LENGTH or any(map(is_unprintable, cleaned)):
        raise BadArgumentError(f"consent must be plain text of at most {MAX_CONSENT_LENGTH} characters")
    return cleaned or None


def clean_expiry(expires: date | str | None) -> date | None:
    if isinstance(expires, str):
        try:
            expires = date.fromisoformat(expires.strip())
        except ValueError:
            raise BadArgumentError(f"write the expiry as YYYY-MM-DD, not {expires!r}") from None
    if not isinstance(expires, date | None):
        raise wrong_type("the expiry", "a date or YYYY-MM-DD", expires)
    if isinstance(expires, datetime):
        expires = expires.date()
    if expires is not None and expires < date.today():
        raise BadArgumentError(f"the expiry {expires} is past, so the person would be erased at once")
    return expires


def refuse_namesake(store: Store, name: str, own_name: str | None = None) -> None:
    """Refuse a new name that differs from another only in case or in invisible characters. A rename has `own_name`."""
    if others := [other for other in store.namesakes(name) if other not in (name, own_name)]:
        advice = "use that name" if own_name is None else "choose another name, or merge the two if they are one person"
        raise NameTakenError(f"{name!r} reads like {others[0]!r}, who is in the gallery; {advice}", "force")
