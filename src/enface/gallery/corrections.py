"""Corrections: listing a person's photos, removing a wrong one, and merging one person's two names."""

from dataclasses import dataclass, field, replace

from enface.errors import BadArgumentError, NoSuchPhotoError
from enface.gallery.enrolment import too_many_photos
from enface.geometry.pose import Pose
from enface.json_lines import PhotoLine
from enface.storage.records import CONSENT_SEPARATOR, MAX_PHOTOS, Person, StoredPerson, StoredPhoto, name_digest
from enface.support.arguments import checked_text


@dataclass(frozen=True)
class HeldPhoto:
    name: str
    photo: str  # its id
    pose: Pose
    jpeg: bytes = field(repr=False)  # the stored crop
    unchecked: bool = False  # true until it is known to show this person

    def as_json(self) -> PhotoLine:
        line = PhotoLine(name=self.name, photo=self.photo, pose=self.pose.as_json())
        return {**line, "unchecked": True} if self.unchecked else line


def held_photos(record: StoredPerson) -> list[HeldPhoto]:
    name = record.person.name
    return [HeldPhoto(name, each.id, each.face().pose, each.picture, not each.is_checked) for each in record.photos]


def photo_of(record: StoredPerson, photo_id: str) -> StoredPhoto:
    wanted = checked_text(photo_id, "a photo's id").strip().lower()
    if found := next((photo for photo in record.photos if photo.id == wanted), None):
        return found
    raise NoSuchPhotoError(f"{record.person.name} has no photo {wanted!r}", "photos")


def without_photo(record: StoredPerson, photo_id: str) -> StoredPerson:
    unwanted = photo_of(record, photo_id)
    if len(record.photos) == 1:
        raise BadArgumentError(f"this is {record.person.name}'s only photo; add another first, or forget the person")
    return record.with_photos([photo for photo in record.photos if photo != unwanted])


def merged(old: StoredPerson, into: StoredPerson) -> StoredPerson:
    """Return `into` with the photos of both, both consents, and the earlier expiry."""
    if old.person.name == into.person.name:
        raise BadArgumentError(f"{old.person.name} can't be merged into themselves")
    known = into.fingerprints
    moved = [photo for photo in old.photos if photo.fingerprint not in known]
    if len(known) + len(moved) > MAX_PHOTOS:
        raise too_many_photos(into.person.name)
    record = into.with_photos(into.photos + moved)
    people = (into.person, old.person)
    consent = CONSENT_SEPARATOR.join(dict.fromkeys(person.consent for person in people if person.consent))
    expires = min((person.expires for person in people if person.expires), default=None)
    person = Person(into.person.name, len(record.photos), consent or None, expires)
    return replace(
        record, person=person, former_names=into.former_names | old.former_names | {name_digest(old.person.name)}
    )
