"""What every change to a person goes through: current landmarks, a name that is theirs alone, and valid consent."""

from datetime import date

from enface.engine import Engine
from enface.errors import ExpiredError, NameTakenError
from enface.faces.landmarks import MARKED
from enface.storage.records import Lapse, Person, Record
from enface.storage.store import Store

MAX_PHOTOS = 200


def remeasured(record: Record, engine: Engine) -> Record:
    """Return the record with the points that today's landmark network finds, or itself if it has them."""
    current = (engine.finder.read_landmarks.model, MARKED)
    if all(photo.landmark_model in current for photo in record.photos):
        return record
    photos = [
        photo if photo.landmark_model in current else photo.measured(engine.finder.remeasured(photo.face()).landmarks)
        for photo in record.photos
    ]
    return record.with_photos(photos)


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
        raise ExpiredError(f"{name} expired on {lapse.expired}; enrolling them again takes new --consent or --expires")


def refuse_namesake(store: Store, name: str, own_name: str | None = None) -> None:
    """Refuse a new name that differs from another only in case or in invisible characters."""
    if others := [other for other in store.namesakes(name) if other not in (name, own_name)]:
        raise NameTakenError(
            f"{name!r} reads like {others[0]!r}, who is in the gallery; use that name, or --force for another person"
        )
