"""Expiry: erasing those whose last day has passed, and refusing to bring them back without new consent."""

from datetime import date

from enface.errors import ExpiredError
from enface.storage.records import Lapse, Person
from enface.storage.store import Store


def erase_expired(store: Store) -> None:
    if store.exists() and store.has_expired():
        store.erase()


def refuse_expired(person: Person) -> None:
    if person.expired:
        raise ExpiredError(f"{person.name} expired on {person.expires}; enrol them again with new consent")


def refuse_return(store: Store, name: str, consent: str | None, expires: date | None) -> None:
    """Refuse someone who expired here, unless they come with new consent or a new date."""
    held = store.record(name)
    lapse = Lapse.of(held.person) if held and held.person.expired else store.lapse(name)
    if lapse and not lapse.is_renewed_by(consent, expires):
        raise ExpiredError(
            f"{name} expired on {lapse.expired}; enrolling them again takes new consent or a new date", "terms"
        )
